"""Report: the page, with each system's last good results and whatever has gone wrong since."""

import uuid
from datetime import UTC, datetime

import polars as pl

from onwing.alerts.journal import Journal
from onwing.fleet import Fleet
from onwing.report.content import gather
from onwing.report.page import render
from onwing.stages.work import Work
from onwing.store.files import clear_aside, write_text
from onwing.store.slot import GRACE_SECONDS


def variants(fleet: Fleet) -> list[str]:
    """The page says when it was written, so it is written every time."""
    return [uuid.uuid4().hex]


def build(work: Work) -> None:
    content = gather(work.fleet)
    verdicts = [
        {"stage": gate.stage, "system": gate.system} | verdict.model_dump(exclude={"finding", "samples"})
        for gate in content.gates
        for verdict in gate.verdicts
    ]
    work.add("gates", pl.DataFrame(verdicts, infer_schema_length=None))
    work.add("removal_rates", content.removal_rates)
    work.add("report", pl.DataFrame({"html": [render(work.fleet, content, datetime.now(UTC))]}))


def deliver(work: Work) -> None:
    # An export may be writing into this folder.
    clear_aside(work.fleet.output, older_than=GRACE_SECONDS)
    write_text(work.fleet.report, work.read("report").item())
    # Changes are told from one full run to the next, so that the morning's list has all of the day's.
    # This comes last, so that a run that stops on the way hides none from the next report.
    if not work.fleet.scoring_only:
        Journal(work.fleet.output).mark_as_seen()
