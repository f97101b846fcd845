"""NASA's N-CMAPSS turbofan files, as a fleet's input tables.

Only ``W`` and ``X_s`` become readings. Dev engines run to failure. So do test engines, whose
records are therefore cut at a set cycle, with ``Y`` there as the life that they have left.
There is no calendar, so cycle n starts on the nth day of 1970.
"""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from onwing.errors import InputError
from onwing.settings import NcmapssSource
from onwing.sources.base import NO_REJECTS, ROW, Batch, FileInput
from onwing.sources.cmapss import SYSTEM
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

    def part(
        table: str, engines: "_Engines", read: Callable[["_Engines"], Iterator[pl.DataFrame]]
    ) -> FileInput:
        def batches() -> Iterator[Batch]:
            with open_ncmapss(path) as engines.file:
                for frame in read(engines):
                    yield Batch(frame.drop(ROW), frame[ROW], NO_REJECTS, frame.height)

        return FileInput(table, f"{path.name} ({engines.split})", batches, path)

    dev, test = _Engines("dev", None), _Engines("test", source.test_cycles)
    inputs = [part("failures", dev, _Engines.failures)]
    readers = {"flights": _Engines.flights, "readings": _Engines.readings, "aircraft": _Engines.aircraft}
    inputs += [part(table, dev, read) for table, read in readers.items()]
    if has_test:
        readers["test_life"] = _Engines.remaining_life
        inputs += [part(table, test, read) for table, read in readers.items()]
    return inputs


class _Engines:
    """One split's engines, each up to its cycle ``until``. ``file`` is open while a table is read."""

    file: NcmapssFile

    def __init__(self, split: str, until: int | None) -> None:
        self.split, self._until = split, until

    @functools.cached_property
    def _cycles(self) -> pl.DataFrame:
        start = (pl.col("cycle") - 1) * LONGEST_CYCLE
        return (
            self.file.cycles(self.split)
            .filter(self._until is None or pl.col("cycle") <= self._until)
            .with_columns(
                (pl.col("first") + 1).alias(ROW),
                aircraft_id=pl.format("train-{}" if self.split == "dev" else "test-{}", "unit"),
                start=(start * _SECOND).cast(TIME),
                end=((start + pl.col("rows")) * _SECOND).cast(TIME),
            )
        )

    def _last_cycles(self) -> pl.DataFrame:
        return self._cycles.unique("unit", keep="last", maintain_order=True)

    def flights(self) -> Iterator[pl.DataFrame]:
        flight_id = pl.format("{}-{}", "aircraft_id", "cycle").alias("flight_id")
        yield self._cycles.select(ROW, "aircraft_id", flight_id, "start", "end")

    def readings(self) -> Iterator[pl.DataFrame]:
        for (aircraft,), cycles in self._cycles.group_by("aircraft_id", maintain_order=True):
            firsts, starts = cycles["first"].to_numpy(), cycles["start"].dt.epoch("us").to_numpy()
            for rows in self.file.chunks(firsts[0], firsts[-1] + cycles["rows"][-1]):
                places = np.arange(rows.start, rows.stop)
                own = np.searchsorted(firsts, places, side="right") - 1
                time = pl.Series("time", starts[own] + (places - firsts[own]) * _SECOND).cast(TIME)
                sensors = [
                    pl.Series(name, values)
                    for group in MEASURED
                    for name, values in zip(
                        self.file.names[group], self.file.read(group, self.split, rows).T, strict=True
                    )
                ]
                frame = pl.DataFrame([pl.Series(ROW, places + 1), time, *sensors])
                yield frame.insert_column(1, pl.lit(aircraft).alias("aircraft_id"))

    def failures(self) -> Iterator[pl.DataFrame]:
        last = self._last_cycles()
        for unit, cycle, left in zip(
            last["unit"], last["cycle"], self.file.remaining(self.split, last), strict=True
        ):
            if left != 0:
                raise InputError(
                    f"dev unit {unit} should run to failure, but Y_dev is {left:g} at its end, cycle {cycle}."
                )
        yield last.select(ROW, "aircraft_id", system=pl.lit(SYSTEM), time="end")

    def aircraft(self) -> Iterator[pl.DataFrame]:
        roles = {"held_out": self.split == "test", "run_to_failure": self.split == "dev"}
        yield self._last_cycles().select(ROW, "aircraft_id").with_columns(**roles)

    def remaining_life(self) -> Iterator[pl.DataFrame]:
        last = self._last_cycles()
        yield last.select(ROW, "aircraft_id", self.file.remaining(self.split, last))
