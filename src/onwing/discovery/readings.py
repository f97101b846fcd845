"""What the first rows of the readings show: the sensors, and how often they are read."""

import polars as pl

from onwing.discovery.candidates import ENOUGH
from onwing.discovery.columns import Match, long_names
from onwing.discovery.findings import Findings
from onwing.discovery.periods import JITTER, plan_periods
from onwing.discovery.steps import sampling_step
from onwing.discovery.words import OUTCOME, columns_named
from onwing.settings import WHOLE_FLIGHT, microseconds
from onwing.simulate.design import UNITS as SIMULATED_UNITS
from onwing.sources.long import is_unit
from onwing.sources.names import is_condition, is_identifier
from onwing.sources.numbers import NumberReader, is_blank, looks_like_numbers

# A window needs this many readings for its variance to say anything.
READINGS_PER_WINDOW = 4


def look_at_readings(match: Match, findings: Findings) -> None:
    sensors = _sensors(match)
    (outcomes,) = columns_named([OUTCOME], list(sensors))
    for name, cells in sensors.items():
        spelled = " ".join(name.split())
        if len(cells) and not looks_like_numbers(cells.head(ENOUGH)):
            findings.ignore.append(spelled)
            findings.notes.append(f"The readings' column {name!r} does not hold numbers, and is ignored.")
        elif name in outcomes:
            findings.ignore.append(spelled)
            findings.notes.append(f"The readings' column {name!r} is named like an outcome, and is ignored.")
        elif is_identifier(name):
            findings.notes.append(f"The readings' column {name!r} is named like an id, and is not a sensor.")
        elif any(NumberReader(mark).read([cells])[0].is_finite().any() for mark in ".,"):
            findings.required.append(spelled)
    findings.conditions = [name for name in findings.required if is_condition(name)]
    findings.units = {name: unit for name, unit in _units(match).items() if name in findings.required}
    if findings.simulated:
        findings.units = {name: unit for name, unit in SIMULATED_UNITS.items() if name in sensors}
    step = sampling_step(match)
    if step and step.is_sure:
        finest = READINGS_PER_WINDOW * step.length * (1 - JITTER)
        findings.resolutions = tuple(
            name for name in findings.resolutions if name == WHOLE_FLIGHT or microseconds(name) >= finest
        )
    if step and findings.tables.is_vacant("flights"):
        plan_periods(step, findings)


def _sensors(match: Match) -> dict[str, pl.Series]:
    """Return the filled cells of each column, or of each sensor of long readings."""
    candidate, long = match.candidate, long_names(match.unused)
    if not long:
        return {name: candidate.filled[name] for name in match.unused}
    own = {ours: candidate.rows[theirs] for ours, theirs in long.items()}
    rows = pl.DataFrame({"sensor": own["sensor"].cast(pl.String), "value": own["value"]})
    rows = rows.filter(~is_blank(rows["sensor"]) & ~is_blank(rows["value"])).sort(
        "sensor", maintain_order=True
    )
    return {group["sensor"][0]: group["value"] for group in rows.partition_by("sensor")}


def _units(match: Match) -> dict[str, str]:
    """Return the unit that long readings give each sensor."""
    long, rows = long_names(match.unused), match.candidate.rows
    if not (long and (units := list(filter(is_unit, match.unused)))):
        return {}
    pairs = pl.DataFrame({"sensor": rows[long["sensor"]], "unit": rows[units[0]]}).cast(pl.String)
    pairs = pairs.filter(~is_blank(pairs["unit"])).drop_nulls().unique().sort(pl.all())
    return {" ".join(sensor.split()): unit.strip() for sensor, unit in pairs.iter_rows()}
