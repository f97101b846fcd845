"""What the report says, gathered from the store."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from onwing.advice.status import DOUBTFUL
from onwing.alerts.journal import Journal
from onwing.alerts.webhook import unsent
from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.graph import JOBS
from onwing.published import Tables
from onwing.report.cautions import cautions
from onwing.report.removal_rates import removal_rates
from onwing.verdict import Verdict

Row = dict[str, Any]


@dataclass
class System:
    """``problem`` says why its results, which are then the last good ones, are not current."""

    name: str
    problem: str | None
    facts: Row
    tables: Tables
    study_is_current: bool
    ata: str | None = None

    @property
    def is_scored(self) -> bool:
        return not (self.problem or self.facts["not_scored"])

    @property
    def policy(self) -> Row | None:
        policies = self.tables["policies"]
        return policies.row(0, named=True) if self.is_scored and policies.height else None


@dataclass
class Gate:
    stage: str
    system: str | None
    verdicts: list[Verdict]

    @property
    def failed(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.passed]


@dataclass
class Content:
    """``notices`` is what to know before trusting it."""

    tables: Tables
    systems: list[System]
    gates: list[Gate]
    notices: list[str]
    removal_rates: pl.DataFrame


def gather(fleet: Fleet) -> Content:
    """Return what there is to report. Only the tables behind the notices have been read."""
    freshness, of_systems = Freshness(fleet), Freshness.of_systems(fleet)
    tables = Tables(fleet, freshness, (*JOBS["fleet"], "worklist"), None)
    systems = [_system(fleet, name, own) for name, own in of_systems.items()]
    gates = _gates(fleet, "fleet", None, freshness) + [
        gate for name, own in of_systems.items() for gate in _gates(fleet, "system", name, own)
    ]
    notices = [*_notices(systems), *_undelivered(fleet, tables), *cautions(tables, fleet.settings)]
    return Content(tables, systems, gates, notices, removal_rates(tables, fleet.settings))


def _system(fleet: Fleet, name: str, freshness: Freshness) -> System:
    tables = Tables(fleet, freshness, (*JOBS["system"], *JOBS["compare"]), name)
    ata = fleet.settings.systems[name].ata if name in fleet.settings.systems else None
    problem, has_study = freshness.problem("forecast"), not freshness.problem("study")
    return System(name, problem, tables.snapshot.facts, tables, has_study, ata)


def _gates(fleet: Fleet, job: str, system: str | None, freshness: Freshness) -> list[Gate]:
    """Return the gates that passed on the current data, up to the first that did not."""
    gates = []
    for stage in JOBS[job]:
        last = fleet.slot(stage, system).failure() if freshness.problem(stage) else freshness.manifest(stage)
        if last and last.verdicts and not freshness.upstream_problem(stage):
            gates.append(Gate(stage, system, last.verdicts))
    return gates


def _notices(systems: list[System]) -> list[str]:
    notices = []
    for system in systems:
        if system.problem:
            notices.append(f"{system.name} has no current forecast. {system.problem}")
        elif reason := system.facts["not_scored"]:
            notices.append(f"{system.name} is not scored: {reason}.")
    parts = [system.tables["remaining_life"] for system in systems if not system.problem]
    if not systems:
        notices.append("There are no failure or removal records, so there is nothing to forecast.")
    elif not any(own.height for own in parts) and not notices:
        notices.append("No aircraft is in service, so there is nothing to forecast.")
    if doubtful := sum(own.filter(status=DOUBTFUL).height for own in parts):
        notices.append(
            f"For {doubtful:,} of the parts, readings that matter were stuck, missing or unlike any in "
            "training. Their forecasts err on the high side, and their lines say so."
        )
    return notices


def _undelivered(fleet: Fleet, tables: Tables) -> Iterator[str]:
    alerts = tables.scan("alerts").select("alert_id", "closed_at").collect()
    if fleet.as_of is None and (count := unsent(Journal(fleet.output), alerts, fleet.settings).height):
        yield (
            f"Open alerts that have not been delivered to the webhook: {count:,}. "
            "Whoever relies on it has not been told of them. Every run tries again."
        )
