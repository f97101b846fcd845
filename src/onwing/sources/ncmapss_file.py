"""The layout of NASA's N-CMAPSS files, and the checks that a file keeps to it.

A file is HDF5. Each group of columns has a dataset for the ``dev`` engines, one for the ``test``
engines and, but for ``Y``, one of names. Rows are a second apart and have no time. A unit's rows
are together, and units come in any order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import polars as pl

from onwing.errors import InputError
from onwing.sources.base import BATCH_VALUES
from onwing.sources.names import sensor_key
from onwing.sources.naming import decoding, naming

SUFFIXES = (".h5", ".hdf5")
SPLITS = ("dev", "test")
# Conditions and measurable sensors. The rest are virtual sensors, hidden health, and unit and cycle.
MEASURED = ("W", "X_s")
NAMED = (*MEASURED, "X_v", "T", "A")
# The attribute that marks a file as written by onwing's simulator, and says how.
SIMULATION_ATTRIBUTE = "onwing_simulation"
LONGEST_CYCLE = 86_400


def is_hdf5(path: Path) -> bool:
    """Go by the name too, so that a damaged file is reported as what it was meant to be."""
    return path.suffix.lower() in SUFFIXES or h5py.is_hdf5(path)


@contextmanager
def open_ncmapss(path: Path) -> Iterator["NcmapssFile"]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    with naming(path):
        if not h5py.is_hdf5(path):
            raise InputError("it is not an HDF5 file, or its start is missing.")
        try:
            with h5py.File(path, "r") as file:
                yield NcmapssFile(file)
        except OSError as error:
            if "truncated file" not in str(error):
                raise
            raise InputError(
                f"it is truncated, at {path.stat().st_size:,} bytes. Download or copy it again."
            ) from None


class NcmapssFile:
    """An open file whose datasets are all there, and agree in shape.

    Attributes
    ----------
    names : each group's columns.
    rows : how many each split has.
    simulated : whether onwing's simulator wrote it.
    """

    @decoding("it is damaged")
    def __init__(self, file: h5py.File) -> None:
        self._file, self.simulated = file, SIMULATION_ATTRIBUTE in file.attrs
        wanted = [f"{group}_{split}" for split in SPLITS for group in (*NAMED, "Y")]
        wanted += [f"{group}_var" for group in NAMED]
        if missing := [name for name in wanted if not isinstance(file.get(name), h5py.Dataset)]:
            raise InputError(f"it lacks these datasets of an N-CMAPSS file: {', '.join(missing)}.")
        self.names = {group: self._names(f"{group}_var") for group in NAMED}
        if missing := [name for name in ("unit", "cycle") if name not in self.names["A"]]:
            raise InputError(f"A_var does not name {' or '.join(map(repr, missing))}.")
        taken = {sensor_key("aircraft_id"), sensor_key("time")}
        for group, names in self.names.items():
            for name in names:
                if not name or sensor_key(name) in taken:
                    raise InputError(f"{group}_var has the name {name!r}, which is blank or already taken.")
                taken.add(sensor_key(name))
        self.rows = {split: self._count(split) for split in SPLITS}
        if not self.rows["dev"]:
            raise InputError("it has no dev rows.")

    def _names(self, dataset: str) -> list[str]:
        if not h5py.check_string_dtype(self._file[dataset].dtype):
            raise InputError(f"{dataset} should hold names, and holds {self._file[dataset].dtype}.")
        return [name.decode().strip() for name in np.ravel(self._file[dataset][()])]

    def _count(self, split: str) -> int:
        lengths = {}
        for group in (*NAMED, "Y"):
            dataset = self._file[name := f"{group}_{split}"]
            width = 1 if group == "Y" else len(self.names[group])
            if dataset.dtype.kind not in "fiu" or dataset.ndim != 2 or dataset.shape[1] != width:
                raise InputError(
                    f"{name} should hold numbers, {width} a row, and holds {dataset.dtype} "
                    f"of shape {dataset.shape}."
                )
            lengths[name] = len(dataset)
        if len(set(lengths.values())) > 1:
            counts = ", ".join(f"{name} has {rows:,}" for name, rows in lengths.items())
            raise InputError(f"its datasets should have the same number of rows, but {counts}.")
        return lengths[f"A_{split}"]

    def chunks(self, start: int, stop: int) -> Iterator[slice]:
        step = BATCH_VALUES // sum(len(self.names[group]) for group in MEASURED)
        return (slice(first, min(first + step, stop)) for first in range(start, stop, step))

    @decoding("it is damaged")
    def read(self, group: str, split: str, rows: slice) -> np.ndarray:
        """Return values of shape (n_rows, n_columns). HDF5 reads what was never written as zeros."""
        values = np.asarray(self._file[f"{group}_{split}"][rows], np.float64)
        if group in MEASURED and not (written := values.any(axis=1)).all():
            raise InputError(
                f"row {rows.start + written.argmin() + 1:,} of {group}_{split} is all zeros, "
                "as in a file that was not written or downloaded to its end."
            )
        return values

    def cycles(self, split: str) -> pl.DataFrame:
        """Return each ``unit`` and ``cycle`` in the file's order, with its ``first`` row and its ``rows``.

        A unit's cycles must run 1, 2, 3 and so on, or age would be wrong.
        """
        columns = [self.names["A"].index(name) for name in ("unit", "cycle")]
        found, last = [np.empty((0, 3))], np.full((1, 2), np.nan)
        for rows in self.chunks(0, self.rows[split]):
            keys = self.read("A", split, rows)[:, columns]
            firsts = np.flatnonzero((keys != np.vstack([last, keys[:-1]])).any(axis=1))
            found.append(np.column_stack([keys[firsts], rows.start + firsts]))
            last = keys[-1:]
        cycles = pl.DataFrame(np.vstack(found), ["unit", "cycle", "first"], orient="row").with_columns(
            rows=pl.col("first").shift(-1, fill_value=self.rows[split]) - pl.col("first"),
            due=pl.int_range(1, pl.len() + 1).over("unit"),
        )
        unit = pl.col("unit")
        for wrong, problem in (
            (~unit.is_between(0, 1e9) | (unit % 1 != 0), "and a unit should be a whole number"),
            (~unit.is_first_distinct() & (unit != unit.shift()), "apart from that unit's other rows"),
            (pl.col("cycle") != pl.col("due"), "where cycle {due} is due"),
            (pl.col("rows") > LONGEST_CYCLE, "which lasts over a day at one row a second"),
        ):
            for row in cycles.filter(wrong).iter_rows(named=True):
                raise InputError(
                    f"row {row['first'] + 1:,.0f} of A_{split} is cycle {row['cycle']:g} "
                    f"of unit {row['unit']:g}, {problem.format(**row)}."
                )
        return cycles.drop("due").cast(pl.Int64)

    def remaining(self, split: str, cycles: pl.DataFrame) -> pl.Series:
        """Return ``Y`` at the first row of each of some cycles."""
        values = [self.read("Y", split, slice(first, first + 1)).item() for first in cycles["first"]]
        return pl.Series("remaining", values, pl.Float64)
