"""Moments that trail across flights, and which flights' readings they depend on."""

import math

import numpy as np
import polars as pl
import pyarrow as pa

from onwing.features.moments import STATISTICS, sensors_of, trailing_name
from onwing.features.trailing_kernel import trail
from onwing.parallel import thread_map
from onwing.store.blocks import hashed

# Of fewer flights, most of the time is Python's, and threads would only wait for each other.
_FEW_FLIGHTS = 20_000
# Made by Polars, since PyArrow imports pandas to convert a Python number.
_ZEROS = {zero.type: zero for zero in (pl.Series([number]).to_arrow()[0] for number in (0, 0.0))}


def trailing_moments(
    whole_flights: pl.DataFrame, flights: pl.DataFrame, span: int, wanted: np.ndarray
) -> pl.DataFrame:
    """Return, for each wanted flight, the moments of all readings in its aircraft's last ``span`` flights.

    Parameters
    ----------
    whole_flights : the moments at the resolution ``flight``.
    flights : those that the windows reach, sorted by aircraft and sequence.
    wanted : a mask over ``flights``.
    """
    rows = _rows_of(flights["flight_id"], whole_flights["flight_id"])
    sequence = flights["sequence"].to_numpy()
    bounds = np.append(np.flatnonzero(np.diff(sequence, prepend=-1) != 1), flights.height)

    sensors = sensors_of(whole_flights)
    # Arrow's pool reuses memory. Fresh pages from the system would cost as much as the arithmetic.
    shape = len(sensors), len(STATISTICS), flights.height
    room: np.ndarray = np.ndarray(shape, np.float64, pa.allocate_buffer(8 * math.prod(shape)))

    def columns(index: int) -> list[pl.Series]:
        names = [f"{statistic}:{sensors[index]}" for statistic in STATISTICS]
        counts, means, variances = (_filled(whole_flights.get_column(name)) for name in names)
        trailing = room[index, 0].view(np.int64), room[index, 1], room[index, 2]
        trail((counts, means, variances), rows, bounds, span, trailing)
        return [
            pl.Series(name, values, nan_to_null=True) for name, values in zip(names, trailing, strict=True)
        ]

    firsts = np.arange(1, flights.height + 1) - np.minimum(sequence, span)
    keys = flights.select(
        "aircraft_id",
        "flight_id",
        resolution=pl.lit(trailing_name(span)),
        window_start=flights["start"].gather(firsts.clip(0)),
    )
    triples = (thread_map if flights.height > _FEW_FLIGHTS else map)(columns, range(len(sensors)))
    moments = keys.hstack([column for triple in triples for column in triple])
    return moments if wanted.all() else moments.filter(wanted)


def _filled(column: pl.Series) -> np.ndarray:
    """Return a column with 0 for null."""
    # Polars would start a query for this, which takes longer than the filling.
    values = column.to_arrow()
    return np.from_dlpack(values.fill_null(_ZEROS[values.type]) if values.null_count else values)


def _rows_of(ids: pl.Series, among: pl.Series) -> np.ndarray:
    """Return each id's row among others, or -1."""
    if ids.equals(among):
        return np.arange(len(ids))
    found = ids.to_frame().join(
        among.to_frame().with_row_index(), on=ids.name, how="left", maintain_order="left"
    )
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def flight_units(
    flights: pl.DataFrame, reading_blocks: pl.DataFrame, homes: list[str], span: int, width: int
) -> pl.DataFrame:
    """Return the flights as units for :func:`~onwing.store.blocks.assign_blocks`.

    A flight's key covers it and the ``span - 1`` flights before it. ``homes`` lists the blocks of readings.
    """
    read = reading_blocks.select("flight_id", readings="key", reading_block="block")
    units = flights.join(read, on="flight_id", how="left", maintain_order="left")
    own = hashed(units.select("aircraft_id", "flight_id", "start", "end", "readings")).to_numpy()
    totals, places = np.append(0, own.cumsum()), np.arange(units.height)
    recent = totals[places + 1] - totals[places + 1 - np.minimum(units["sequence"].to_numpy(), span)]
    home = pl.col("reading_block").replace_strict(
        homes, range(len(homes)), default=None, return_dtype=pl.Int64
    )
    return units.select(
        "flight_id",
        "reading_block",
        place=pl.Series(places),
        key=hashed(pl.DataFrame({"own": own, "recent": recent})),
        size=pl.lit(width, pl.Int64),
        home=home.forward_fill().fill_null(0),
    )


def reach(places: pl.Series, sequence: pl.Series, span: int) -> pl.Series:
    """Return some rows of the flights dimension, in order, with the ``span - 1`` flights before each."""
    stops = places.to_numpy() + 1
    starts = stops - np.minimum(sequence.gather(places).to_numpy(), span)
    size = len(sequence) + 1
    depth = (np.bincount(starts, minlength=size) - np.bincount(stops, minlength=size)).cumsum()
    return pl.Series(np.flatnonzero(depth))
