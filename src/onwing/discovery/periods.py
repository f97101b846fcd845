"""Settings for equipment without flights, from how often it is read."""

import math

from onwing.discovery.findings import Findings
from onwing.discovery.steps import Step
from onwing.settings import Periods, microseconds

_HOUR, _DAY = microseconds("1h"), microseconds("1d")
# A failure counts at its period's end, so the shortest horizon should hold several periods.
PERIODS_PER_HORIZON = 5
# A step that is within this share of a round length is taken for that.
JITTER = 0.02
# Each divides a day, so that every day is cut alike.
_LENGTHS = ("1h", "2h", "3h", "4h", "6h", "8h", "12h", "1d")


def plan_periods(step: Step, findings: Findings) -> None:
    interval, shortest = _duration(step.length), min(findings.horizons)
    fitting = [name for name in _LENGTHS if microseconds(name) >= microseconds(interval)] or [interval]
    short_enough = [n for n in fitting if microseconds(n) * PERIODS_PER_HORIZON <= shortest * _HOUR]
    length = short_enough[-1] if short_enough else min(fitting[0], "7d", key=microseconds)
    findings.periods = Periods(length=length, interval=min(interval, length, key=microseconds))
    note = f"There are no flights, so running time is cut into periods of {length}."
    if step.is_sure:
        note += f" A reading is taken to stand for {findings.periods.interval} of running."
    else:
        findings.questions["interval"] = f'in the rows that were looked at, the shortest is "{interval}"'
    findings.notes.append(note)
    if not short_enough:
        stretch = microseconds(length) * PERIODS_PER_HORIZON / (shortest * _HOUR)
        findings.horizons = tuple(math.ceil(stretch * horizon) for horizon in findings.horizons)
        findings.notes.append(f"The readings are too sparse for horizons under {findings.horizons[0]} hours.")

    # Over whole days, the daily cycle of load and temperature cancels.
    span = round(math.ceil(min(findings.horizons) * _HOUR / _DAY) * _DAY / microseconds(length))
    findings.trailing, findings.code_windows = (math.ceil(span / 2), span), (1, span)
    findings.resolutions = (
        *(name for name in findings.resolutions[:-1] if microseconds(name) < microseconds(length)),
        findings.resolutions[-1],
    )


def _duration(step: float) -> str:
    """Write a time in the largest unit of which it is about a whole number."""
    for unit in "dhm":
        count = step / microseconds(f"1{unit}")
        if abs(count - round(count)) <= JITTER * count:
            return f"{round(count)}{unit}"
    return f"{max(1, round(step / 1e6))}s"
