"""NASA's N-CMAPSS turbofan files, as a fleet's input tables.

Only ``W`` and ``X_s`` become readings. Dev engines run to failure. So do test engines, whose
records are therefore cut at a set cycle, with ``Y`` there as the life that they have left.
There is no calendar, so cycle n starts on the nth day of 1970.
"""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from onwing.errors import InputError
from onwing.settings import NcmapssSource
from onwing.sources.base import ROW, FileInput
from onwing.sources.cmapss import SYSTEM, frames_input
from onwing.sources.ncmapss_file import LONGEST_CYCLE, MEASURED, NcmapssFile, open_ncmapss
from onwing.tables.schema import TIME

UNITS = {
    name: unit
    for unit, names in {
        "ft": ("alt",),
        "%": ("TRA",),
        "°R": ("T2", "T24", "T30", "T48", "T50"),
        "psia": ("P15", "P2", "P21", "P24", "Ps30", "P40", "P50"),
        "rpm": ("Nf", "Nc"),
        "pps": ("Wf",),
    }.items()
    for name in names
}
_SECOND = 1_000_000


def ncmapss_inputs(folder: Path, source: NcmapssSource) -> list[FileInput]:
    path = folder / source.path
    with open_ncmapss(path) as file:
        has_test = file.rows["test"] > 0

    inputs = []
    for split, until in (("dev", None), ("test", source.test_cycles))[: 1 + has_test]:
        engines = _Engines(path, split, until)
        readers = {"flights": engines.flights, "readings": engines.readings, "aircraft": engines.aircraft}
        readers |= {"failures": engines.failures} if split == "dev" else {"test_life": engines.remaining_life}
        inputs += [
            frames_input(table, f"{path.name} ({split})", read, path) for table, read in readers.items()
        ]
    return inputs


class _Engines:
    """One split's engines, each up to its cycle ``until``."""

    def __init__(self, path: Path, split: str, until: int | None) -> None:
        self._path, self.split, self._until = path, split, until

    @functools.cached_property
    def _cycles(self) -> pl.DataFrame:
        with open_ncmapss(self._path) as file:
            cycles = file.cycles(self.split)
        start = (pl.col("cycle") - 1) * LONGEST_CYCLE
        return cycles.filter(self._until is None or pl.col("cycle") <= self._until).with_columns(
            (pl.col("first") + 1).alias(ROW),
            aircraft_id=pl.format("train-{}" if self.split == "dev" else "test-{}", "unit"),
            start=(start * _SECOND).cast(TIME),
            end=((start + pl.col("rows")) * _SECOND).cast(TIME),
        )

    def _last_cycles(self) -> pl.DataFrame:
        return self._cycles.unique("unit", keep="last", maintain_order=True)

    def flights(self) -> Iterator[pl.DataFrame]:
        flight_id = pl.format("{}-{}", "aircraft_id", "cycle").alias("flight_id")
        yield self._cycles.select(ROW, "aircraft_id", flight_id, "start", "end")

    def readings(self) -> Iterator[pl.DataFrame]:
        with open_ncmapss(self._path) as file:
            for (aircraft,), cycles in self._cycles.group_by("aircraft_id", maintain_order=True):
                for rows in file.chunks(cycles["first"][0], cycles["first"][-1] + cycles["rows"][-1]):
                    frame = self._readings(file, cycles, rows)
                    yield frame.insert_column(1, pl.lit(aircraft).alias("aircraft_id"))

    def _readings(self, file: NcmapssFile, cycles: pl.DataFrame, rows: slice) -> pl.DataFrame:
        firsts, starts = cycles["first"].to_numpy(), cycles["start"].dt.epoch("us").to_numpy()
        places = np.arange(rows.start, rows.stop)
        own = np.searchsorted(firsts, places, side="right") - 1
        time = pl.Series("time", starts[own] + (places - firsts[own]) * _SECOND).cast(TIME)
        sensors = [
            pl.Series(name, values)
            for group in MEASURED
            for name, values in zip(file.names[group], file.read(group, self.split, rows).T, strict=True)
        ]
        return pl.DataFrame([pl.Series(ROW, places + 1), time, *sensors])

    def failures(self) -> Iterator[pl.DataFrame]:
        last = self._with_remaining()
        for unit, cycle, left in last.select("unit", "cycle", "remaining").iter_rows():
            if left != 0:
                raise InputError(
                    f"dev unit {unit} should run to failure, but Y_dev is {left:g} at its end, cycle {cycle}."
                )
        yield last.select(ROW, "aircraft_id", system=pl.lit(SYSTEM), time="end")

    def _with_remaining(self) -> pl.DataFrame:
        last = self._last_cycles()
        with open_ncmapss(self._path) as file:
            return last.with_columns(file.remaining(self.split, last))

    def aircraft(self) -> Iterator[pl.DataFrame]:
        roles = {"held_out": self.split == "test", "run_to_failure": self.split == "dev"}
        yield self._last_cycles().select(ROW, "aircraft_id").with_columns(**roles)

    def remaining_life(self) -> Iterator[pl.DataFrame]:
        yield self._with_remaining().select(ROW, "aircraft_id", "remaining")
