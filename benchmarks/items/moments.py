"""Count, mean and variance of every sensor at five resolutions, from one Parquet file."""

from functools import partial
from pathlib import Path

import polars as pl
from answers import same_table
from harness import Clock, Comparison, Peer, cached
from recorded import TAXI, Recorded

VALUES = {"small": 12_000_000, "large": 120_000_000}
# No flight lasts a week, so a window of that length is the whole flight.
MINUTES = {"1m": 1, "5m": 5, "15m": 15, "1h": 60, "flight": 7 * 24 * 60}
KEY = ["flight_id", "resolution", "window_start"]


def comparisons(size: str, seed: int, scratch: Path):
    fleet = Recorded(VALUES[size], seed)
    folder = cached(scratch / f"moments-{fleet.name}", partial(write, fleet))
    same = partial(same_table, key=KEY)
    peers = [
        Peer("DuckDB", partial(with_duckdb, folder, fleet.sensors), 4, same),
        Peer("Polars", partial(with_polars, folder, fleet.sensors), 4, same),
        Peer("only reading the file, with Polars", partial(only_reading, folder), 1 / 3, all_counted),
    ]
    yield Comparison("Moments at five resolutions", fleet.describe(), partial(ours, folder), peers)


def write(fleet: Recorded, folder: Path) -> None:
    import pyarrow.parquet as pq

    # The recorders run for as long as in the other items, and all of it counts as flight.
    taxi = pl.duration(seconds=TAXI)
    flights = fleet.flights().with_columns(pl.col("start") - taxi, pl.col("end") + taxi)
    flights.write_parquet(folder / "flights.parquet")
    pq.write_table(pl.concat(fleet.readings()).to_arrow(), folder / "readings.parquet")


def ours(folder: Path, clock: Clock) -> pl.DataFrame:
    from onwing.features.moments import flight_moments

    def work() -> pl.DataFrame:
        readings, flights = (pl.read_parquet(folder / f"{name}.parquet") for name in ("readings", "flights"))
        return flight_moments(readings, flights, list(MINUTES))

    return clock(work)


def with_duckdb(folder: Path, sensors: list[str], clock: Clock) -> pl.DataFrame:
    import duckdb

    moments = ", ".join(
        f'count({s}) AS "count:{s}", avg({s}) AS "mean:{s}", var_samp({s}) AS "variance:{s}"' for s in sensors
    )
    queries = [
        f"""SELECT aircraft_id, flight_id, '{name}' AS resolution,
                make_timestamptz(epoch_us(time) - (epoch_us(time) - epoch_us(start)) % {minutes * 60_000_000})
                    AS window_start,
                {moments}
            FROM readings GROUP BY ALL"""
        for name, minutes in MINUTES.items()
    ]
    files = {name: str(folder / f"{name}.parquet") for name in ("readings", "flights")}
    database = duckdb.connect().execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def work(queries: list[str] = queries) -> pl.DataFrame:
        # Reading the file once, into a table, is faster than reading it for each query.
        database.execute(
            """CREATE OR REPLACE TABLE readings AS
            FROM read_parquet($readings) r JOIN read_parquet($flights) f USING (aircraft_id, flight_id)""",
            files,
        )
        return pl.concat(pl.DataFrame(database.sql(query).to_arrow_table()) for query in queries)

    return clock(work, warm_up=partial(work, queries[-1:]))


def with_polars(folder: Path, sensors: list[str], clock: Clock) -> pl.DataFrame:
    values, since = pl.col(sensors), (pl.col("time") - pl.col("start")).dt.total_microseconds()
    moments = [
        values.count().name.prefix("count:"),
        values.mean().name.prefix("mean:"),
        values.var().name.prefix("variance:"),
    ]

    def work(resolutions: dict[str, int] = MINUTES) -> pl.DataFrame:
        flights = pl.scan_parquet(folder / "flights.parquet").select("flight_id", "start")
        readings = pl.scan_parquet(folder / "readings.parquet").join(flights, on="flight_id").collect()
        return pl.concat(
            readings.lazy()
            .group_by(
                "aircraft_id",
                "flight_id",
                window_start=pl.col("time") - pl.duration(microseconds=since % (minutes * 60_000_000)),
            )
            .agg(moments)
            .with_columns(resolution=pl.lit(name))
            .collect()
            for name, minutes in resolutions.items()
        )

    return clock(work, warm_up=partial(work, {"1h": 60}))


def only_reading(folder: Path, clock: Clock) -> int:
    readings = clock(partial(pl.read_parquet, folder / "readings.parquet"))
    return sum(readings.select(pl.col(pl.Float64).count()).row(0))


def all_counted(moments: pl.DataFrame, values: int) -> str:
    counted = sum(moments.select(pl.col("^count:.*$").sum()).row(0))
    assert counted == values * len(MINUTES), (counted, values)
    return f"{values:,} values in both"
