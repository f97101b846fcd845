"""How often the readings are taken, whatever their order and however they are split among files."""

import contextlib
import itertools
from dataclasses import dataclass

import polars as pl

from onwing.discovery.candidates import MOST_FILES, printable, times_of
from onwing.discovery.columns import Match, long_names
from onwing.errors import InputError
from onwing.sources.base import BATCH_VALUES
from onwing.sources.columns import match_header
from onwing.sources.names import respell, spellings
from onwing.sources.paths import aircraft_named
from onwing.sources.texts import read_text

MOST_ROWS = 1_000_000
# Rows that were dealt among files look sparse, and may look regular, in any one file.
_FEWEST_FILES = 4
# Of neighbours in time, the share with one in each half of the rows read: 0 if sorted, 0.5 if shuffled.
_MOST_MINGLED = 0.1


@dataclass(frozen=True)
class Step:
    """The time between readings, in microseconds: the median if it ``is_sure``, and else the shortest."""

    length: float
    is_sure: bool


def sampling_step(match: Match) -> Step | None:
    """Measure from one time to the next of an aircraft, or of one of its sensors if readings are long.

    The rows left unread may lie between those that were read. That is taken not to be so if the later half
    of the rows read does not lie between those of the earlier half.
    """
    if "time" not in match.columns or "aircraft_id" in match.undecided:
        return None
    rows, is_whole = _first_readings(match)
    if rows.is_empty():
        return None
    series, late = ["aircraft", "sensor"], pl.col("late")
    steps = (
        rows.with_columns(late=pl.int_range(pl.len()) >= pl.len() // 2)
        .drop_nulls("time")
        .sort(*series, "time", "late")
        .unique([*series, "time"], keep="first", maintain_order=True)
        .select(
            length=pl.col("time").diff().dt.total_microseconds().over(series),
            mingled=(late != late.shift()).over(series),
        )
        .drop_nulls()
    )
    if steps.is_empty():
        return None
    median, shortest, mingled = steps.select(
        pl.median("length"), pl.min("length").alias("shortest"), pl.mean("mingled")
    ).row(0)
    # Where one sensor follows another, those that are still to come may be read more often.
    sensors = rows["sensor"].drop_nulls()
    has_all = sensors.is_empty() or sensors.n_unique() == sensors.head(len(sensors) // 2).n_unique() > 1
    is_sure = is_whole or (mingled <= _MOST_MINGLED and has_all)
    return Step(median if is_sure else shortest, is_sure)


def _first_readings(match: Match) -> tuple[pl.DataFrame, bool]:
    """Return the ``aircraft``, ``sensor`` and ``time`` of the first files' first rows, and if that is all."""
    candidate = match.candidate
    room = min(MOST_ROWS, BATCH_VALUES // candidate.rows.width)
    share = room // min(len(candidate.parts), _FEWEST_FILES)
    frames, whole = [], 0
    for number, first_rows in enumerate(candidate.parts[:MOST_FILES]):
        if not (most := min(share, room)):
            break
        # A run will say what is wrong with a file.
        with contextlib.suppress(InputError):
            if (rows := first_rows(most)).height:
                frames.append(_keys(match, number, rows))
            room, whole = room - rows.height, whole + (rows.height < most)
    typed = []
    # Only several files together may show the order of day and month.
    for _, alike in itertools.groupby(frames, lambda frame: frame.schema):
        rows = pl.concat(alike)
        form = candidate.date_formats.get(match.columns["time"])
        times = times_of(rows["time"], rows.get_column("day", default=None), form)
        typed.append(pl.DataFrame([rows["aircraft"], rows["sensor"], times]))
    if not typed:
        return pl.DataFrame(), False
    rows = pl.concat(typed)
    rows = rows.with_columns(respell(rows["aircraft"], spellings(rows["aircraft"])))
    return rows, whole == len(candidate.parts)


def _keys(match: Match, number: int, rows: pl.DataFrame) -> pl.DataFrame:
    """Pick from the rows of a candidate's part the cells that say whose reading each is, and when."""
    wanted = {
        "aircraft": match.columns.get("aircraft_id"),
        "sensor": long_names(match.unused).get("sensor"),
        "time": match.columns["time"],
        "day": match.days.get("time"),
    }
    required = {ours: theirs for ours, theirs in wanted.items() if theirs}
    names = match_header(rows.columns, required, {}, "")
    cells = {ours: printable(rows[theirs].alias(ours)) for theirs, ours in names.items() if ours in required}
    texts = {ours: read_text(cells.pop(ours)) for ours in ("aircraft", "sensor") if ours in cells}
    rule = match.keys.get("aircraft_from")
    aircraft = aircraft_named(match.candidate.files[number], rule) if rule else None
    absent = {"aircraft": pl.lit(aircraft, pl.String), "sensor": pl.lit(None, pl.String)}
    return pl.DataFrame(cells).with_columns(**(absent | texts))
