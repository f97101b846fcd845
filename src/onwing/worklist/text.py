"""The worklist in words, for the terminal and the report."""

from typing import Any

import polars as pl

from onwing.advice.actions import ACTIONS, ALERTS, WATCH
from onwing.backtest.alerts import chance_column
from onwing.settings import Settings
from onwing.worklist import DISCLAIMER
from onwing.worklist.changes import BETTER, CLEARED, NEW, WORSE

# The terminal shows so many lines, and gives the evidence for those that are alerts.
SHOWN = 10

Row = dict[str, Any]


def chance(probability: float) -> str:
    """Write a probability as a percentage that never claims certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def life_left(usage: float, cap: float | None) -> str:
    """Write a remaining life. The models do not count beyond the cap."""
    return f"{usage:,.0f}" + " or more" * (cap is not None and round(usage) >= round(cap))


def life_interval(life: Row, cap: float | None) -> str:
    return " to ".join(dict.fromkeys(life_left(life[end], cap) for end in ("lower", "upper")))


def life_in_words(life: Row | None, cap: float | None) -> str:
    return f"{life_left(life['remaining'], cap)}, interval {life_interval(life, cap)}" if life else "unknown"


def part_name(line: Row) -> str:
    return f"{line['aircraft_id']}  {line['system']} {line['position']}".strip()


def in_short(lines: pl.DataFrame, settings: Settings) -> list[str]:
    """Return the counts of actions and changes, the most urgent lines, and those that have cleared."""
    if lines.is_empty():
        return []
    text = [f"Worklist{' (simulated data)' * settings.simulated}: {_counted(lines['action'], ACTIONS)}."]
    if lines["was"].count():
        changes = _counted(lines["change"], (NEW, WORSE, BETTER, CLEARED))
        text.append(f"Since the last run: {changes or 'no change'}.")
    urgent = lines.filter(pl.col("action").is_in([*ALERTS, WATCH]))
    for line in urgent.head(SHOWN).iter_rows(named=True):
        text += _line(line, settings)
    if urgent.height > SHOWN:
        text.append(f"  and {urgent.height - SHOWN:,} more")
    for line in lines.filter(change=CLEARED).head(SHOWN).iter_rows(named=True):
        text.append(f"  {CLEARED:8} {part_name(line)}  [was {line['was']}: {line['cause']}]")
        text.append(f"{'':11}{line['reason']}")
    return [*text, DISCLAIMER]


def _counted(values: pl.Series, order: tuple[str, ...]) -> str:
    return ", ".join(f"{count:,} {name}" for name in order if (count := (values == name).sum()))


def _line(line: Row, settings: Settings) -> list[str]:
    unit = settings.usage_unit
    # The date of a part with no usage left to fly is its last flight's, and so moves on as it flies.
    due = "  due now" if line["due_in"] == 0 else f"  due {line['due']}" if line["due"] else ""
    change = f"  [{line['change']}: {line['cause']}]" if line["change"] and line["was"] else ""
    details = [line["reason"]]
    if line["remaining"] is not None:
        chances = (f"{chance(line[chance_column(h)])} within {h}" for h in settings.labels.horizons)
        age = "" if line["data_age"] is None else f"; data {line['data_age']:g} days old"
        details.append(
            f"{', '.join(chances)} {unit}; life left {life_in_words(line, settings.labels.life_cap)}{age}"
        )
    if line["rule"] and line["action"] in ALERTS:
        gives = f"{chance(line['rule_probability'])} within {line['horizon']}"
        stance = "" if line["rule_agrees"] else ", and DISAGREES with the champion"
        details.append(f"rule {line['rule_id']} gives {gives}{stance}: {line['rule']}")
        details += [f"driven by {line['drivers']}"] * bool(line["drivers"])
    return [
        f"  {line['action']:8} {part_name(line)}{due}{change}",
        *(f"{'':11}{detail}" for detail in details),
    ]
