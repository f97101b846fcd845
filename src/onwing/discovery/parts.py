"""What the records show of the parts: their positions, and the reasons for their removal."""

import collections

import polars as pl

from onwing.discovery.findings import Findings
from onwing.parts.proposals import propose_positions, reasons_found
from onwing.sources.names import respell, spellings
from onwing.sources.texts import read_text


def look_at_reasons(findings: Findings) -> None:
    """Sort the removals' reasons by their words. Which of them are failures is left to the user."""
    removals = findings.tables.chosen.get("removals")
    if removals and "reason" in removals.columns:
        for found in reasons_found(removals.candidate.rows[removals.columns["reason"]]):
            findings.reasons.setdefault(found.key or "unknown", []).append(found.reason)


def look_at_positions(findings: Findings) -> None:
    """Give each position of a system the sensors that are named after it."""
    frames = [
        pl.DataFrame(
            [read_text(match.candidate.rows[match.columns[n]].alias(n)) for n in ("system", "position")]
        )
        for table, match in findings.tables.chosen.items()
        if table in ("failures", "removals") and {"system", "position"} <= match.columns.keys()
    ]
    if not frames:
        return
    records = pl.DataFrame([respell(column, spellings(column)) for column in pl.concat(frames).drop_nulls()])
    positions = collections.defaultdict(set)
    for system, position in records.sort("system").iter_rows():
        positions[system].add(position)
    for system, own in positions.items():
        if proposed := propose_positions(own, findings.required):
            findings.positions[system] = proposed
            pairs = ", ".join(
                f"{position}: {next(iter(own.values()))!r}" for position, own in proposed.items()
            )
            findings.notes.append(
                f"The positions of {system} are given sensors by their names, such as {pairs}."
            )
