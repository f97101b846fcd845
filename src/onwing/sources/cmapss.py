"""NASA's C-MAPSS turbofan files, as a fleet's input tables.

A file has no header, and 26 numbers a line: unit, cycle, 3 operating settings and 21 sensors.
Training engines run to failure. Test engines stop early, and line k of the RUL file is the
life that test engine k has left. There is no calendar, so cycle n is given the nth hour of 1970.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from onwing.errors import InputError
from onwing.settings import CmapssSource
from onwing.sources.base import BATCH_VALUES, NO_REJECTS, ROW, Batch, FileInput
from onwing.sources.naming import naming
from onwing.tables.schema import TIME

SYSTEM = "engine"
# The symbols of Saxena, Goebel, Simon and Eklund (2008), in the files' order.
SENSORS = (
    *("altitude", "Mach", "TRA", "T2", "T24", "T30", "T50", "P2", "P15", "P30", "Nf", "Nc", "epr"),
    *("Ps30", "phi", "NRf", "NRc", "BPR", "farB", "htBleed", "Nf_dmd", "PCNfR_dmd", "W31", "W32"),
)
UNITS = {
    name: unit
    for unit, names in {
        "°R": ("T2", "T24", "T30", "T50"),
        "psia": ("P2", "P15", "P30", "Ps30"),
        "rpm": ("Nf", "Nc", "NRf", "NRc"),
        "pps/psi": ("phi",),
        "lbm/s": ("W31", "W32"),
    }.items()
    for name in names
}
_COLUMNS = ("unit", "cycle", *SENSORS)
_HOUR = 3_600_000_000


def is_cmapss(path: Path) -> bool:
    """Say whether a file's first line that is not blank is 26 numbers."""
    with path.open("rb") as file:
        first = file.read(4096).removeprefix(b"\xef\xbb\xbf").strip().split(b"\n")[0].split(b"\r")[0].split()
    return len(first) == len(_COLUMNS) and all(re.fullmatch(rb"[-+.\deE]+", cell) for cell in first)


def frames_input(table: str, name: str, read: Callable[[], Iterator[pl.DataFrame]], path: Path) -> FileInput:
    """Make an input of frames that are typed already, and have each row's number in ``row``."""

    def batches() -> Iterator[Batch]:
        with naming(path):
            for frame in read():
                yield Batch(frame.drop(ROW), frame[ROW], NO_REJECTS, frame.height)

    return FileInput(table, name, batches, path)


def cmapss_inputs(folder: Path, source: CmapssSource) -> list[FileInput]:
    def part(table: str, path: Path, read: Callable[[], Iterator[pl.DataFrame]]) -> FileInput:
        if not path.is_file():
            raise InputError(f"{path} does not exist.")

        return frames_input(table, path.name, read, path)

    train = _Engines(folder / source.train, "train")
    test = _Engines(folder / source.test, "test") if source.test else None
    inputs = [part("failures", train.path, train.failures)]
    for engines in filter(None, (train, test)):
        readers = {"flights": engines.flights, "readings": engines.readings, "aircraft": engines.aircraft}
        inputs += [part(table, engines.path, read) for table, read in readers.items()]
    if test and source.remaining_life:
        path = folder / source.remaining_life
        inputs.append(part("test_life", path, functools.partial(test.remaining_life, path)))
    return inputs


def _numbers(path: Path, columns: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    """Yield the lines of a file of numbers separated by spaces, with their line numbers."""
    with path.open(encoding="utf-8-sig") as file:
        first = 1
        while lines := list(itertools.islice(file, BATCH_VALUES // len(columns))):
            cells = pl.Series("cells", lines).str.extract_all(r"\S+")
            frame = cells.to_frame().with_row_index(ROW, first).filter(pl.col("cells").list.len() > 0)
            first += len(lines)
            values = frame["cells"].cast(pl.List(pl.Float64), strict=False)
            bad = (values.list.len() != len(columns)) | (values.list.drop_nulls().list.len() != len(columns))
            if bad.any():
                number, found = frame.filter(bad).row(0)
                wanted = "one number" if len(columns) == 1 else f"{len(columns)} numbers separated by spaces"
                raise InputError(f"line {number} should be {wanted}, and is {' '.join(found)[:200]!r}.")
            yield frame.select(ROW, *(values.list.get(i).rename(name) for i, name in enumerate(columns)))


class _Engines:
    def __init__(self, path: Path, role: str) -> None:
        self.path, self._role = path, role
        self._aircraft_id = pl.format(f"{role}-{{}}", pl.col("unit").cast(pl.Int64)).alias("aircraft_id")

    @functools.cached_property
    def _cycles(self) -> pl.DataFrame:
        """Each engine's cycles, once each. They must run 1, 2, 3 and so on, or age would be wrong."""
        frames = [
            frame.select(ROW, "unit", "cycle", content=frame.drop(ROW).hash_rows())
            for frame in _numbers(self.path, _COLUMNS)
        ]
        if not sum(map(len, frames)):
            raise InputError("it is empty.")
        cycles = (
            pl.concat(frames).sort("unit", "cycle", ROW).unique("content", keep="first", maintain_order=True)
        )
        due = pl.int_range(1, pl.len() + 1).over("unit")
        whole = pl.col("unit").is_between(0, 1e9) & (pl.col("unit") % 1 == 0)
        wrong = cycles.with_columns(due=due).filter((pl.col("cycle") != pl.col("due")) | ~whole)
        if wrong.height:
            row = wrong.row(0, named=True)
            raise InputError(
                f"line {row[ROW]} is cycle {row['cycle']:g} of unit {row['unit']:g}, "
                f"where cycle {row['due']} is due."
            )
        return cycles.cast({"unit": pl.Int64, "cycle": pl.Int64})

    @staticmethod
    def _hour(offset: int) -> pl.Expr:
        return ((pl.col("cycle").cast(pl.Int64) + offset) * _HOUR).cast(TIME)

    def _last_cycles(self) -> pl.DataFrame:
        return self._cycles.unique("unit", keep="last", maintain_order=True)

    def flights(self) -> Iterator[pl.DataFrame]:
        flight_id = pl.format("{}-{}", self._aircraft_id, "cycle")
        yield self._cycles.select(
            ROW, self._aircraft_id, flight_id=flight_id, start=self._hour(-1), end=self._hour(0)
        )

    def readings(self) -> Iterator[pl.DataFrame]:
        for frame in _numbers(self.path, _COLUMNS):
            yield frame.select(ROW, self._aircraft_id, self._hour(-1).alias("time"), *SENSORS)

    def failures(self) -> Iterator[pl.DataFrame]:
        yield self._last_cycles().select(ROW, self._aircraft_id, system=pl.lit(SYSTEM), time=self._hour(0))

    def aircraft(self) -> Iterator[pl.DataFrame]:
        yield self._last_cycles().select(
            ROW, self._aircraft_id, held_out=self._role == "test", run_to_failure=self._role == "train"
        )

    def remaining_life(self, path: Path) -> Iterator[pl.DataFrame]:
        lives = [life for frame in _numbers(path, ("remaining",)) for life in frame["remaining"]]
        units = self._last_cycles()["unit"].to_list()
        if len(units) != len(lives):
            raise InputError(f"it has {len(lives)} lines, but {self.path.name} has {len(units)} engines.")
        if units != list(range(1, len(lives) + 1)):
            raise InputError(
                f"its lines match engines only if {self.path.name}'s are numbered 1 to {len(lives)}."
            )
        yield pl.DataFrame({ROW: units, "unit": units, "remaining": lives}).select(
            ROW, self._aircraft_id, "remaining"
        )
