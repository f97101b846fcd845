"""Moments within flights and trailing across them.

They are kept wide, as ``count:SENSOR``, ``mean:SENSOR`` and ``variance:SENSOR``: a row per
sensor would repeat the keys for each, and be several times the size.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from onwing.features.kernels import Floats, Integers, add_to_pieces, merge_pieces, open_windows
from onwing.parallel import thread_map
from onwing.settings import WHOLE_FLIGHT, microseconds
from onwing.store.buffers import chunks
from onwing.tables.schema import TIME

KEYS = ("aircraft_id", "flight_id", "resolution", "window_start")
STATISTICS = ("count", "mean", "variance")
_STRIDE = 32
_LONG = {"sensor": pl.String(), "count": pl.Int64(), "mean": pl.Float64(), "variance": pl.Float64()}


def trailing_name(span: int) -> str:
    return f"{span} flights"


def sensors_of(moments: pl.DataFrame) -> list[str]:
    return [name.removeprefix("mean:") for name in moments.columns if name.startswith("mean:")]


def floats(column: pl.Series) -> Floats:
    """Return a column as the one kind of array that the kernels are compiled for. Null becomes NaN."""
    values = column.cast(pl.Float64).to_numpy()
    values.flags.writeable = False
    return values


def run_starts(ids: pl.Series) -> Integers:
    """Return the rows at which a sorted column takes a new value."""
    # Text is slow to compare, so it is first compared a stride apart.
    firsts = np.arange(0, len(ids), _STRIDE)
    differs = ids.gather(firsts).ne_missing(ids.gather(np.minimum(firsts + _STRIDE, len(ids) - 1)))
    rows = (firsts[differs.to_numpy(), None] + np.arange(1, _STRIDE + 1)).ravel()
    rows = rows[rows < len(ids)]
    return np.append(firsts[:1], rows[ids.gather(rows).ne_missing(ids.gather(rows - 1)).to_numpy()])


def flight_moments(readings: pl.DataFrame, flights: pl.DataFrame, resolutions: Sequence[str]) -> pl.DataFrame:
    """Return the moments of every window that has a row of readings.

    Parameters
    ----------
    readings : ``aircraft_id``, ``flight_id``, ``time`` and the sensors, sorted by aircraft and time.
    flights : ``flight_id`` and ``start``, to which the windows are aligned.
    """
    times = readings["time"].dt.epoch("us").to_numpy()
    firsts = run_starts(readings["flight_id"])
    flown = readings.select("aircraft_id", "flight_id")[firsts]
    takeoffs = (
        flown["flight_id"].replace_strict(flights["flight_id"], flights["start"].dt.epoch("us")).to_numpy()
    )

    opens, begins = zip(
        *(
            (firsts, takeoffs)
            if resolution == WHOLE_FLIGHT
            else open_windows(times, np.append(firsts, len(times)), takeoffs, microseconds(resolution))
            for resolution in resolutions
        ),
        strict=True,
    )
    keys = flown[np.searchsorted(firsts, np.concatenate(opens), side="right") - 1].with_columns(
        resolution=pl.Series(resolutions).gather(np.repeat(np.arange(len(opens)), list(map(len, opens)))),
        window_start=pl.Series(np.concatenate(begins)).cast(TIME),
    )
    # A stable sort only merges what is in order already.
    bounds = np.sort(np.concatenate([*opens, [len(times)]]), kind="stable")
    bounds = bounds[np.diff(bounds, prepend=-1) > 0]
    edges = [np.searchsorted(bounds, np.append(rows, len(times))) for rows in opens]
    starts, stops = (
        np.concatenate([edge[:-1] for edge in edges]),
        np.concatenate([edge[1:] for edge in edges]),
    )
    values = readings.drop("aircraft_id", "flight_id", "time").to_arrow()

    def columns(sensor: str) -> list[pl.Series]:
        merged = merge_pieces(_pieces(values[sensor], bounds), starts, stops)
        return [
            pl.Series(f"{name}:{sensor}", column, nan_to_null=True)
            for name, column in zip(STATISTICS, merged, strict=True)
        ]

    return keys.hstack([column for triple in thread_map(columns, values.column_names) for column in triple])


def _pieces(column: pa.ChunkedArray, bounds: Integers) -> Floats:
    pieces = np.zeros((len(bounds) - 1, 4))
    for chunk in chunks(column):
        add_to_pieces(pieces, bounds, *chunk)
    return pieces


def to_long(moments: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each window and sensor that has a valid reading."""
    frames = [
        moments.select(
            *KEYS, sensor=pl.lit(sensor), **{name: moments[f"{name}:{sensor}"] for name in STATISTICS}
        ).filter(pl.col("count") > 0)
        for sensor in sensors_of(moments)
    ]
    empty = moments.select(KEYS).clear().hstack(pl.DataFrame(schema=_LONG))
    return pl.concat([empty, *frames])
