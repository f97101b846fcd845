"""The worklist as the page shows it, and what it adds up to for each aircraft and system."""

from urllib.parse import urlencode

import polars as pl

from onwing.advice.actions import ACTIONS, ALERTS, INSPECT, NOT_SCORED, OK, REPLACE, WATCH
from onwing.backtest.alerts import chance_column
from onwing.report.content import Content, Row
from onwing.settings import Settings
from onwing.tables import TABLES
from onwing.worklist import PART
from onwing.worklist.changes import CLEARED

# The state of a line that was ok, in a system whose results have since gone out of date.
UNSURE = "out of date"
# An aircraft is in the first of these states that any of its parts is in, so nothing unknown passes for ok.
STATES = (REPLACE, INSPECT, WATCH, NOT_SCORED, UNSURE, OK)
# The lines that are in the HTML itself: so many alerts, and other lines that need attention up to so many.
MOST_ALERTS, MOST_LINES = 500, 100


def address(**names: object) -> str:
    """Return what follows ``#`` in a link. It holds names, not numbers, so a bookmark outlasts the file."""
    return urlencode({key: name for key, name in names.items() if name != ""})


def lines_of(content: Content, settings: Settings) -> pl.DataFrame:
    """Return the worklist, with each line's ``state`` and what else the page marks."""
    action, stale = pl.col("action"), [system.name for system in content.systems if system.problem]
    is_stale = pl.col("system").is_in(stale) & (action != NOT_SCORED)
    state = pl.when(is_stale & (action == OK)).then(pl.lit(UNSURE)).otherwise(action)
    # The data's age is rounded to a tenth of a day, so this is the earliest that the present can be.
    present = pl.col("as_of") + pl.duration(seconds=((pl.col("data_age") - 0.05) * 86_400).cast(pl.Int64))
    lines = content.tables["worklist"].join(_expected(content), on=PART, how="left", maintain_order="left")
    return lines.with_columns(
        state=state,
        is_stale=is_stale,
        is_late=present.dt.convert_time_zone(settings.source.timezone).dt.date() > pl.col("due"),
        # In a first run every line is new, which tells nothing.
        change=pl.when(pl.col("was").count() > 0).then("change"),
        needs_attention=(state != OK) | pl.col("change").eq_missing(CLEARED),
    )


def _expected(content: Content) -> pl.DataFrame:
    """Put each part's expected failures in words, with their intervals."""
    current = (system.tables["forecast"] for system in content.systems if not system.problem)
    forecasts = pl.concat([TABLES["forecast"].empty(), *current]).drop_nulls("expected").sort("horizon")
    interval = pl.concat_str(
        "lower", pl.when(pl.col("upper") > pl.col("lower")).then("upper"), separator=" to ", ignore_nulls=True
    )
    words = pl.format("{} (interval {}) within {}", pl.col("expected").round(2), interval, "horizon")
    return forecasts.group_by(PART).agg(expected=words.str.join(", "))


def written_out(lines: pl.DataFrame) -> list[int]:
    """Return the numbers of the lines that can be read without scripts."""
    wanted = lines.with_row_index().filter("needs_attention").head(MOST_ALERTS)
    return wanted.filter(pl.col("action").is_in(ALERTS) | (pl.int_range(pl.len()) < MOST_LINES))[
        "index"
    ].to_list()


def sort_keys(line: Row, horizons: list[int]) -> list[object]:
    """Return what each of the worklist's columns sorts a line by."""
    return [
        ACTIONS.index(line["action"]),
        line["aircraft_id"],
        f"{line['system']} {line['position']}".strip(),
        line["due"].toordinal() if line["due"] else _rounded(line["due_in"], 1),
        *(_rounded(line.get(chance_column(horizon)), 4) for horizon in horizons),
        _rounded(line["remaining"], 1),
        line["change"],
        line["data_age"],
    ]


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else round(number, digits)


def counted(lines: pl.DataFrame, by: str) -> dict[str, Row]:
    """Return the number of lines in each state, for each value of a column."""
    counts = lines.group_by(by).agg((pl.col("state") == state).sum().alias(state) for state in STATES)
    return counts.rows_by_key(by, named=True, unique=True)


def fleet_of(content: Content, lines: pl.DataFrame) -> list[Row]:
    """Return each aircraft, in the order of its table. ``state`` is None if it has no lines."""
    flown = (
        content.tables["flights"]
        .group_by("aircraft_id")
        .agg(flights=pl.len(), usage=pl.max("usage"), first=pl.min("start"), last=pl.max("end"))
    )
    advised = lines.group_by("aircraft_id").agg(
        pl.min("due"), rank=pl.col("state").cast(pl.Enum(STATES)).to_physical().min()
    )
    fleet = content.tables["aircraft"].select("aircraft_id", "run_to_failure")
    for more in (flown, advised):
        fleet = fleet.join(more, on="aircraft_id", how="left", maintain_order="left")
    counts = counted(lines, "aircraft_id")
    return [
        own
        | {
            "state": None if own["rank"] is None else STATES[own["rank"]],
            "rank": len(STATES) if own["rank"] is None else own["rank"],
            "counts": counts.get(own["aircraft_id"], {}),
        }
        for own in fleet.iter_rows(named=True)
    ]
