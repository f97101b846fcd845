"""The readings of a database as a feed, of which a run reads the recent days and those that have changed."""

import dataclasses
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import polars as pl

from onwing.databases.pieces import AIRCRAFT, DAY, PIECE, Pieces
from onwing.databases.relations import Relation, login_for
from onwing.databases.sessions import session
from onwing.progress import log
from onwing.settings import Settings, microseconds
from onwing.sources.base import NO_REJECTS, ROW, Batch, Feed
from onwing.sources.cells import time_reader
from onwing.sources.tabular import type_cells
from onwing.store.manifest import fingerprint


@dataclasses.dataclass(frozen=True)
class _Readings:
    """``pieces`` is the survey, with each piece's ``name``, ``stamp`` and ``date``."""

    split: Pieces
    pieces: pl.DataFrame
    date_order: str | None


def database_feed(folder: Path, settings: Settings) -> Feed:
    """Return the readings in pieces, each the rows of one aircraft on one day."""
    return Feed(functools.partial(_stamps, folder, settings), functools.partial(_read, folder, settings))


@contextmanager
def _surveyed(folder: Path, settings: Settings) -> Iterator[_Readings]:
    login = login_for(folder, settings.source, settings.source.tables["readings"])
    with session() as own, own.using(login, "source.readings") as database:
        yield own.once("readings", lambda: _survey(Relation.find(database, "readings", settings), settings))


def _survey(relation: Relation, settings: Settings) -> _Readings:
    how, where = settings.source, settings.source.tables["readings"]
    # Every day is evidence of the order of day and month, whichever days are read.
    times = time_reader("readings", where, how)
    split = Pieces(relation, where, times.form)
    pieces = split.survey()
    if split.dated.holds_times:
        dates = pieces[DAY].str.to_date("%Y-%m-%d", strict=False)
    else:
        dates = times.read([pieces["time"]])[0].dt.date()
    shape = fingerprint(
        [dataclasses.astuple(column) for column in relation.columns.values()], times.dates.order
    )
    names = [f"{aircraft!r} on {day}" for aircraft, day in pieces.select(AIRCRAFT, DAY).iter_rows()]
    stamp = pl.format("{} {} {}", pl.lit(shape[:8]), "rows", "checksum")
    pieces = pieces.with_columns(name=pl.Series(names, dtype=pl.String), stamp=stamp, date=dates)
    return _Readings(split, pieces, times.dates.order)


def _stamps(folder: Path, settings: Settings, before: dict[str, str]) -> dict[str, str]:
    """A stamp is the piece's checksum, and after it a ``+`` that comes and goes to have it read again."""
    with _surveyed(folder, settings) as readings:
        pieces = readings.pieces
    if pieces.is_empty():
        return {"no rows": "none"}
    earlier = pl.col("name").replace_strict(before, default=None, return_dtype=pl.String)
    pieces = pieces.with_columns(earlier=earlier)
    same = pl.col("earlier").str.strip_suffix("+").eq_missing(pl.col("stamp"))
    watermark = pl.col("date").filter(pl.col("earlier").is_not_null()).max()
    # A run that finds nothing new has nothing to look back from.
    again = _is_recent(watermark, settings) & ~same.all()
    flipped = pl.when(pl.col("earlier") == pl.col("stamp")).then(pl.col("stamp") + "+").otherwise("stamp")
    stamp = pl.when(~same).then("stamp").when(again).then(flipped).otherwise("earlier")
    return dict(pieces.select("name", stamp).iter_rows())


def _is_recent(watermark: pl.Expr, settings: Settings) -> pl.Expr:
    look_back = timedelta(microseconds=microseconds(settings.source.look_back))
    return (pl.col("date").cast(pl.Datetime) > watermark.cast(pl.Datetime) - look_back).fill_null(False)


def _read(folder: Path, settings: Settings, names: list[str]) -> Iterator[Batch]:
    with _surveyed(folder, settings) as readings:
        wanted = readings.pieces.filter(pl.col("name").is_in(pl.Series(names, dtype=pl.String).implode()))
        if wanted.is_empty():
            return
        log.info("  reading %d of %d aircraft-days", wanted.height, readings.pieces.height)
        relation, where = readings.split.relation, settings.source.tables["readings"]
        if not where.date_format and not settings.source.date_format:
            where = where.model_copy(update={"date_order": readings.date_order})
        recent = readings.pieces.filter(_is_recent(pl.col("date").max(), settings))[DAY]
        frames = readings.split.rows(wanted, wanted.height == readings.pieces.height, recent)
        cells = (_batch(relation.checked(frame), wanted["name"], relation.unread) for frame in frames)
        yield from type_cells(cells, "readings", where, settings.source, settings.sensors.ignore)


def _batch(frame: pl.DataFrame, names: pl.Series, unread: tuple[str, ...]) -> Batch:
    numbers = pl.int_range(1, frame.height + 1, eager=True)
    sources = pl.DataFrame({ROW: numbers, "source": names.gather(frame[PIECE])})
    return Batch(frame.drop(PIECE), numbers, NO_REJECTS, frame.height, sources=sources, ignored=unread)
