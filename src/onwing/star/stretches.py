"""Stretches: runs of readings that lie together in a shard, which index it.

A stretch is from one source and one aircraft, within one UTC day, in order, and with no long pause. It
is also within one flight or stop, as far as ``extract`` knew. Its ``content`` hashes its rows, so the
stages after ``extract`` see a change without reading them.
"""

import numpy as np
import polars as pl
from numba import njit

from onwing.star.clocks import LONGEST_PAUSE
from onwing.store.blocks import hashed
from onwing.store.buffers import chunks, is_known
from onwing.store.manifest import fingerprint

DAY = 86_400_000_000
# 2**64 over the golden ratio.
_ODD = np.uint64(0x9E3779B97F4A7C15)


def in_runs(readings: pl.DataFrame, sources: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """Bring the rows of each source and aircraft together, in order. ``sources`` has each row's source."""
    keys = pl.DataFrame({"source": sources, "written": readings["aircraft_id"], "time": readings["time"]})
    turns = _turns(readings, sources)
    runs = keys[np.flatnonzero(turns)].drop("time")
    if runs.n_unique() == runs.height and (turns[1:] | (np.diff(_times(readings)) >= 0)).all():
        return readings, sources
    order = keys.select(pl.arg_sort_by("written", "source", "time", maintain_order=True)).to_series()
    return readings[order], sources.gather(order)


def stretches_of(readings: pl.DataFrame, sources: pl.Series, spells: np.ndarray) -> pl.DataFrame:
    """Return the stretches of readings that are :func:`in_runs`, given each row's flight or stop."""
    times, opens = _times(readings), _turns(readings, sources)
    steps = np.diff(times)
    opens[1:] |= (steps > LONGEST_PAUSE * 1_000_000) | (np.diff(times // DAY) != 0) | (np.diff(spells) != 0)
    offsets = np.flatnonzero(opens)
    rows = np.diff(offsets, append=readings.height)
    names = int(fingerprint(readings.columns)[:15], 16)
    return pl.DataFrame(
        {
            "source": sources.gather(offsets),
            "written": readings["aircraft_id"].gather(offsets),
            "first": readings["time"].gather(offsets),
            "last": readings["time"].gather(offsets + rows - 1),
            "offset": offsets,
            "rows": rows,
            "times": np.add.reduceat(opens | np.append(True, steps != 0), offsets, dtype=np.int64),
            "content": np.add.reduceat(_row_hashes(readings), offsets) ^ names,
            "width": readings.width,
        }
    )


def _row_hashes(readings: pl.DataFrame) -> np.ndarray:
    """Do what :func:`hashed` does, in a third of its time."""
    hashes = hashed(readings.select("aircraft_id", "time")).to_numpy(writable=True)
    for number, column in enumerate(readings.drop("aircraft_id", "time").to_arrow().columns):
        for first, values, known, skipped in chunks(column):
            _stir(hashes[first:].view(np.uint64), number, values, known, skipped)
    return hashes


@njit(cache=True, nogil=True)
def _stir(hashes: np.ndarray, column: int, values: np.ndarray, known: np.ndarray, skipped: int) -> None:
    """Each step can be undone, so a change to one value always changes its row's hash."""
    salt = np.uint64(column + 1) * _ODD
    for row in range(np.uint64(len(values))):
        if is_known(known, row + np.uint64(skipped)):
            mixed = (hashes[row] + salt) ^ np.float64(values[row]).view(np.uint64)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * _ODD
            hashes[row] = (mixed ^ (mixed >> np.uint64(29))) * _ODD


def _times(readings: pl.DataFrame) -> np.ndarray:
    return readings["time"].dt.epoch("us").to_numpy()


def _turns(readings: pl.DataFrame, sources: pl.Series) -> np.ndarray:
    """Mark the rows at which the source or the aircraft changes."""
    turns = np.zeros(readings.height, bool)
    for column in (sources, readings["aircraft_id"]):
        lengths = column.rle().struct[0].to_numpy()
        turns[lengths.cumsum() - lengths] = True
    return turns


def rows_of(stretches: pl.DataFrame) -> pl.Series:
    """Return the numbers of the rows that some stretches of one shard cover."""
    rows = pl.int_ranges("offset", pl.col("offset") + pl.col("rows"))
    return stretches.select(rows.explode(empty_as_null=False)).to_series()
