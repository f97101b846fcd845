"""Garmin's avionics logs: the flights that they show, and the readings of those flights."""

import dataclasses
import functools
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl

from onwing.errors import InputError
from onwing.progress import log
from onwing.settings import Settings, Source, TableSource
from onwing.sources.base import ROW, Batch, FileInput
from onwing.sources.cells import with_flight_ids
from onwing.sources.garmin_columns import SPEEDS
from onwing.sources.garmin_file import Log, is_log, open_log
from onwing.sources.names import plain
from onwing.sources.naming import naming
from onwing.sources.numbers import NumberReader
from onwing.sources.paths import is_own, list_files, locate, source_names
from onwing.sources.tabular import type_cells

# Faster than taxiing, and slower than all but the lightest aircraft fly. In knots.
FLYING_SPEED = 40
# A shorter run is an abandoned take-off, and a shorter stop is part of a flight.
SHORTEST = timedelta(minutes=2)
LONGEST_SILENCE = timedelta(minutes=15)
# Among many logs, one whose flight was lost would stay below the share of rejects that fails the gate.
MOST_UNPLACED, _STRAY_ROWS = 0.1, 10


def garmin_inputs(folder: Path, settings: Settings, taken: list[Path]) -> list[FileInput]:
    """List the logs. ``taken`` has the files of the other tables, which may lie among them."""
    if not (garmin := settings.source.garmin):
        return []
    root, others = locate(folder, garmin.path), {path.resolve() for path in taken}
    fleet = folder.resolve()
    files = [p for p in list_files(root) if not (p.resolve() in others or is_own(p.resolve(), fleet))]
    inputs = []
    for path, name in zip(files, source_names(root, files), strict=True):
        aircraft = garmin.aircraft or next(iter(name.split("/")[1:-1]), None)
        inputs.append(FileInput("readings", name, functools.partial(_read, path, aircraft, settings), path))
    return inputs


def _read(path: Path, aircraft: str | None, settings: Settings) -> Iterator[Batch]:
    with naming(path):
        if not is_log(path):
            log.warning("%s is no Garmin log, and is not read.", path)
        elif opened := open_log(path):
            if aircraft is None:
                raise InputError(
                    "it is in no aircraft's subfolder. Move it to one, or set aircraft under [source.garmin]."
                )
            yield in_flight(opened, aircraft, settings.source, settings.sensors.ignore)


def in_flight(opened: Log, aircraft: str, how: Source, ignore: tuple[str, ...] = ()) -> Batch:
    """Type a log, and keep the rows from each take-off to its landing."""
    cells = opened.cells
    # The speeds are read apart, since they may be ignored as sensors, or be in a row without a time.
    texts = [c.str.replace(",", ".") for c in cells.frame if plain(c.name) in map(plain, SPEEDS)]
    speed = pl.DataFrame([cells.numbers.alias(ROW), *NumberReader(".").read(texts)]).select(
        ROW, fast=pl.max_horizontal(pl.lit(None, pl.Float64), pl.exclude(ROW)) >= FLYING_SPEED
    )
    frame = cells.frame.with_columns(aircraft_id=pl.lit(aircraft))
    where = TableSource(path=".", date_order=opened.date_order or how.date_order, decimal=how.decimal)
    # A date_format is for the other tables.
    how = how.model_copy(update={"date_format": None})
    (typed,) = type_cells([dataclasses.replace(cells, frame=frame)], "readings", where, how, ignore)

    clock = typed.frame.select("time", row=typed.numbers).join(speed, on=ROW, maintain_order="left")
    unplaced = typed.rejects.join(speed.filter("fast"), on=ROW).join(clock, on=ROW, how="anti").sort(ROW)
    if unplaced.height > max(_STRAY_ROWS, MOST_UNPLACED * speed.filter("fast").height):
        raise InputError(
            f"{unplaced.height:,} rows at flying speed have no time, so its flights cannot be told. "
            f"In row {unplaced[ROW][0]}, {unplaced['reason'][0].split(';')[0]}."
        )
    flights = _flights(clock)
    flying = pl.any_horizontal(
        False,
        *(pl.col("time").is_between(start, end, "left") for start, end in flights["start", "end"].rows()),
    )
    kept = clock.with_columns(flying=flying)["flying"]
    # A row that cannot be read on the ground, as before the GPS fix, is no loss.
    on_ground = speed.filter(
        ~pl.col("fast").fill_null(False), ~pl.col(ROW).is_in(typed.numbers.filter(kept).implode())
    )
    return dataclasses.replace(
        typed,
        frame=pl.DataFrame([c for c in typed.frame.filter(kept) if c.count()]),
        numbers=typed.numbers.filter(kept),
        rejects=typed.rejects.join(on_ground, on=ROW, how="anti"),
        flights=with_flight_ids(flights.with_columns(aircraft_id=pl.lit(aircraft))),
    )


def _flights(clock: pl.DataFrame) -> pl.DataFrame:
    """Return the ``start``, ``end`` and first ``row`` of each flight, given which rows are ``fast``.

    Where that is unknown, the aircraft has not stopped.
    """
    time = pl.col("time")
    stopped = (time.diff() > SHORTEST) & (pl.col("slow_so_far").diff() > 0)
    return (
        clock.sort("time", ROW)
        .with_columns(slow_so_far=pl.col("fast").eq_missing(False).cum_sum())
        .filter("fast")
        .group_by(flight=(stopped | (time.diff() > LONGEST_SILENCE)).fill_null(False).cum_sum())
        .agg(pl.col(ROW).min(), start=time.min(), end=time.max() + timedelta(seconds=1))
        .filter(pl.col("end") - pl.col("start") >= SHORTEST)
        .select("start", "end", ROW)
        .sort("start")
    )
