"""Star schema: facts and dimensions as of a time, with the usage clock."""

from datetime import UTC, datetime

import duckdb
import polars as pl

from onwing.checks.expectations import Expectation
from onwing.progress import counting
from onwing.settings import microseconds
from onwing.sources.base import BATCH_VALUES
from onwing.stages.work import Work
from onwing.star import query
from onwing.star.clocks import LONGEST_PAUSE, reading_counts
from onwing.star.readings import KEYS, join_flights, plan_shards
from onwing.store.manifest import fingerprint
from onwing.tables import TABLES

_IN_ORDER = (
    "flights",
    "aircraft",
    "dates",
    "events",
    "repairs",
    "failures",
    "removals",
    "systems",
    "messages",
)


def build(work: Work) -> None:
    inputs = ("flights", "aircraft", "failures", "removals", "messages", "readings")
    with work.database(*(f"input_{name}" for name in inputs)) as database:
        variables = {
            "as_of": work.fleet.as_of or datetime.max.replace(tzinfo=UTC),
            "usage_unit": work.settings.usage_unit,
            "repair_window": microseconds(work.settings.parts.repair_window),
            "longest_pause": LONGEST_PAUSE,
        }
        for name, value in variables.items():
            database.execute(f"SET VARIABLE {name} = ?", [value])
        for name in _IN_ORDER:
            database.execute(f"CREATE TABLE {name} AS {query(name)}")
            if name in work.output:
                work.add(name, database.sql(f"FROM {name}").pl())

        sizes, recordings = (database.sql(query(name)).pl() for name in ("flight_sizes", "recordings"))
        work.add("reading_counts", reading_counts(work.read("flights"), sizes, recordings))

        width = len(KEYS) + work.read("input_sensors").height
        plan = list(plan_shards(sizes, BATCH_VALUES // width))
        for flights in counting(plan, "shard"):
            _add_readings(work, database, flights)

    counts = [row for shard in work.shards("readings") for row in shard.facts["counts"]]
    sensors = pl.DataFrame(counts, schema=TABLES["sensors"].schema, orient="row")
    work.add("sensors", sensors.group_by("sensor").sum().sort("sensor"))
    work.output_facts["systems"] = work.read("systems")["system"].unique(maintain_order=True).to_list()
    work.expectations.append(
        Expectation(
            "sensors",
            "some valid readings fall within flights (if none do, check the time zones)",
            "sum(valid)",
            low=1,
        )
    )


def _add_readings(work: Work, database: duckdb.DuckDBPyConnection, flights: pl.DataFrame) -> None:
    spans = flights.group_by("aircraft_id").agg(
        pl.col("start").min().dt.epoch("us"), pl.col("end").max().dt.epoch("us")
    )
    wanted = {aircraft: (start, end) for aircraft, start, end in spans.iter_rows()}
    shards = [
        shard
        for shard in work.shards("input_readings")
        if any(
            aircraft in wanted and first < wanted[aircraft][1] and last >= wanted[aircraft][0]
            for aircraft, (first, last) in shard.facts["aircraft"].items()
        )
    ]
    origin = fingerprint([shard.file for shard in shards], flights.write_csv())
    if work.reuse(origin):
        return

    (first, start), (last, end) = (
        flights.select("aircraft_id", "start").row(0),
        flights.select("aircraft_id", "end").row(-1),
    )
    aircraft, time = pl.col("aircraft_id"), pl.col("time")
    within = aircraft.is_between(pl.lit(first), pl.lit(last))
    within &= ((aircraft != first) | (time >= start)) & ((aircraft != last) | (time < end))
    pieces = [work.scan("input_readings", shard).filter(within).collect() for shard in shards]
    readings = join_flights(database, pl.concat(pieces, how="diagonal_relaxed"))

    columns, counts = [readings[name] for name in KEYS], []
    for sensor in readings.columns[len(KEYS) :]:
        # Polars would read a name such as "^a$" as a pattern.
        values = readings[sensor].rename("values")
        invalid = int(values.is_nan().sum())
        if values.count():
            columns.append((values.fill_nan(None) if invalid else values).rename(sensor))
            counts.append((sensor, values.count() - invalid, invalid))
    work.add("readings", pl.DataFrame(columns), origin, counts=counts)
