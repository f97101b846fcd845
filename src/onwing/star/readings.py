"""The readings fact: sorted by aircraft and time, in shards that hold whole flights."""

from collections.abc import Iterator

import duckdb
import polars as pl

from onwing.star import query

KEYS = ("aircraft_id", "flight_id", "time")


def plan_shards(sizes: pl.DataFrame, rows_per_shard: int) -> Iterator[pl.DataFrame]:
    """Cut the flights into runs of about so many readings.

    An aircraft is split only if it fills a shard by itself, so that one aircraft's new flights
    leave most other shards as they were.
    """
    totals = sizes.select(pl.col("readings").sum().over("aircraft_id")).to_series()
    first, held, last_aircraft = 0, 0, None
    for index, (aircraft, readings, total) in enumerate(
        zip(sizes["aircraft_id"], sizes["readings"], totals, strict=True)
    ):
        if held and held + (readings if aircraft == last_aircraft else total) > rows_per_shard:
            yield sizes[first:index]
            first, held = index, 0
        held, last_aircraft = held + readings, aircraft
    if held:
        yield sizes[first:]


def join_flights(database: duckdb.DuckDBPyConnection, readings: pl.DataFrame) -> pl.DataFrame:
    """Give readings their flight, in order. Those on the ground go, and exact duplicates count once."""
    database.register("reading_keys", readings.select("aircraft_id", "time").with_row_index("row"))
    found = database.sql(query("readings")).pl()
    rows = found["row"]
    if len(rows) < readings.height or not rows.is_sorted():
        readings = readings[rows]
    sensors = sorted(set(readings.columns) - set(KEYS))
    # Sensors go by number here, since Polars reads some names, such as "*", as patterns.
    frame = pl.DataFrame(
        [readings["aircraft_id"], found["flight_id"], readings["time"]]
        + [readings[name].rename(str(index)) for index, name in enumerate(sensors)]
    )
    repeats = (pl.col("time") == pl.col("time").shift()) & (
        pl.col("flight_id") == pl.col("flight_id").shift()
    )
    if frame.select(repeats.any()).item():
        frame = frame.unique().sort("aircraft_id", "time", *frame.columns[len(KEYS) :])
    frame.columns = [*KEYS, *sensors]
    return frame
