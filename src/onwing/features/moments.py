"""Moments within flights and trailing across them.

They are kept wide, as ``count:SENSOR``, ``mean:SENSOR`` and ``variance:SENSOR``: a row per
sensor would repeat the keys for each, and be several times the size.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from onwing.features.kernels import Floats, Integers, merge_pieces, summarise_pieces
from onwing.parallel import thread_map
from onwing.settings import WHOLE_FLIGHT, microseconds
from onwing.tables.schema import TIME

KEYS = ("aircraft_id", "flight_id", "resolution", "window_start")
STATISTICS = ("count", "mean", "variance")
_LONG = {"sensor": pl.String(), "count": pl.Int64(), "mean": pl.Float64(), "variance": pl.Float64()}


def trailing_name(span: int) -> str:
    return f"{span} flights"


def sensors_of(moments: pl.DataFrame) -> list[str]:
    return [name.removeprefix("count:") for name in moments.columns if name.startswith("count:")]


def floats(column: pl.Series) -> Floats:
    """Return a column as the one kind of array that the kernels are compiled for. Null becomes NaN."""
    values = column.cast(pl.Float64).to_numpy()
    values.flags.writeable = False
    return values


def run_starts(ids: pl.Series) -> Integers:
    """Return the rows at which a sorted column takes a new value."""
    return ids.ne_missing(ids.shift()).arg_true().to_numpy().astype(np.int64)


def flight_moments(readings: pl.DataFrame, flights: pl.DataFrame, resolutions: Sequence[str]) -> pl.DataFrame:
    """Return the moments of every window that has a row of readings.

    Parameters
    ----------
    readings : ``aircraft_id``, ``flight_id``, ``time`` and the sensors, sorted by aircraft and time.
    flights : ``flight_id`` and ``start``, to which the windows are aligned.
    """
    times = readings["time"].dt.epoch("us").to_numpy()
    firsts = run_starts(readings["flight_id"])
    takeoffs = (
        readings["flight_id"]
        .gather(firsts)
        .replace_strict(flights["flight_id"], flights["start"].dt.epoch("us"))
    )
    takeoff = np.repeat(takeoffs.to_numpy(), np.diff(firsts, append=len(times)))

    keys, opens = [], []
    for resolution in resolutions:
        begins = (
            takeoff if resolution == WHOLE_FLIGHT else times - (times - takeoff) % microseconds(resolution)
        )
        is_new = np.diff(begins, prepend=0) != 0
        is_new[firsts] = True
        rows = np.flatnonzero(is_new)
        opens.append(rows)
        keys.append(
            readings.select("aircraft_id", "flight_id")[rows].with_columns(
                resolution=pl.lit(resolution), window_start=pl.Series(begins[rows]).cast(TIME)
            )
        )
    bounds = np.append(np.unique(np.concatenate(opens)), len(times))
    edges = [np.searchsorted(bounds, np.append(rows, len(times))) for rows in opens]
    return _merged(
        pl.concat(keys),
        [name for name in readings.columns if name not in ("aircraft_id", "flight_id", "time")],
        lambda sensor: summarise_pieces(floats(readings[sensor]), bounds),
        np.concatenate([edge[:-1] for edge in edges]),
        np.concatenate([edge[1:] for edge in edges]),
    )


def _merged(
    keys: pl.DataFrame, sensors: list[str], pieces: Callable[[str], Floats], starts: Integers, stops: Integers
) -> pl.DataFrame:
    def columns(sensor: str) -> list[pl.Series]:
        merged = merge_pieces(pieces(sensor), starts, stops)
        return [
            pl.Series(f"{name}:{sensor}", values, nan_to_null=True)
            for name, values in zip(STATISTICS, merged, strict=True)
        ]

    return keys.hstack([column for triple in thread_map(columns, sensors) for column in triple])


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
