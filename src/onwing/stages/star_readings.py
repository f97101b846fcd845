"""Giving readings their flights, in blocks of whole flights. A block whose input is as it was is kept.

A shard that ``extract`` has left as a block would be is published without being copied.
"""

import functools

import duckdb
import polars as pl

from onwing.sources.names import sensor_key
from onwing.sources.validity import count_values
from onwing.stages.work import Work
from onwing.star import query
from onwing.star.clocks import reading_counts
from onwing.star.readings import KEYS, cut_out, finished_homes, in_order, spell_units
from onwing.store.blocks import PLAN, assign_blocks, is_small
from onwing.store.manifest import Shard, fingerprint
from onwing.tables import TABLES


def add_readings(work: Work, database: duckdb.DuckDBPyConnection) -> None:
    """Add ``readings`` and the tables that count them. The database holds the flights and aircraft."""
    sensors = work.read("input_sensors")["sensor"].to_list()
    numbers = {sensor_key(name): number for number, name in enumerate(sensors)}
    shards = work.shards("input_readings")
    # A shard's rows count as changed when one of its sensors comes to be spelled otherwise.
    spelled = [[sensors[numbers[sensor_key(name)]] for name in shard.facts["valid"]] for shard in shards]
    homes = pl.DataFrame(
        [(shard.file, home, int(fingerprint(spelled[home])[:15], 16)) for home, shard in enumerate(shards)],
        schema={"shard": pl.String, "home": pl.Int64, "spelling": pl.Int64},
        orient="row",
    )
    stretches = work.read("input_stretches").join(homes, on="shard", validate="m:1")
    database.register("stretches", stretches.with_columns(pl.col("content") + pl.col("spelling")))
    for name in ("heard", "spells"):
        database.execute(f"CREATE TABLE {name} AS {query(name)}")
    pieces = database.sql(query("pieces")).pl()

    sizes = {
        home: shard.rows for home, shard in enumerate(shards) if list(shard.facts["valid"]) == spelled[home]
    }
    finished = finished_homes(pieces, sizes)
    apart = [home for home in finished if not is_small(sizes[home] * (len(KEYS) + len(spelled[home])))]
    units = spell_units(pieces, len(KEYS) + len(sensors))
    plan = assign_blocks(units, work.earlier(PLAN).read("reading_blocks"), apart)
    work.add("reading_blocks", plan, PLAN)

    planned = pieces.join(plan.select("spell", "block"), on="spell").sort("spell", "home", "offset")
    pieces_of = planned.partition_by("block", as_dict=True)

    def add_block(block: str, spells: pl.DataFrame, work: Work) -> None:
        home = spells["home"][0]
        if finished.get(home) == spells.height and (spells["home"] == home).all():
            _adopt_block(work, block, shards[home], pieces_of[block,])
        else:
            _add_block(work, block, spells, pieces_of[block,], shards, sensors, numbers)

    blocks = {block: spells for (block,), spells in plan.partition_by("block", as_dict=True).items()}
    largest = max((int(spells["size"].sum()) for spells in blocks.values()), default=0)
    work.each(
        {name: functools.partial(add_block, name, own) for name, own in blocks.items()}, largest=largest
    )

    counts = _totals(work, "counts", TABLES["sensors"].schema)
    work.add("sensors", counts)
    times = _totals(work, "times", dict(list(TABLES["reading_counts"].schema.items())[:3]))
    recordings = database.sql(query("recordings")).pl().filter(work.settings.source.check_clocks)
    work.add("reading_counts", reading_counts(work.read("flights"), times, recordings))


def _totals(work: Work, fact: str, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    rows = [row for shard in work.shards("readings") for row in shard.facts[fact]]
    name = next(iter(schema))
    return pl.DataFrame(rows, schema=schema, orient="row").group_by(name).sum().sort(name)


def _adopt_block(work: Work, block: str, shard: Shard, pieces: pl.DataFrame) -> None:
    times = pieces.group_by("aircraft_id", maintain_order=True).agg(pl.sum("rows"), outside=0)
    counts = _counts(shard.facts["valid"], shard.facts["invalid"])
    work.adopt("readings", "input_readings", shard, block, block=block, counts=counts, times=times.rows())


def _counts(valid: dict[str, int], invalid: dict[str, int]) -> list[tuple[str, int, int]]:
    return [(sensor, count, invalid.get(sensor, 0)) for sensor, count in valid.items()]


def _add_block(
    work: Work,
    block: str,
    spells: pl.DataFrame,
    pieces: pl.DataFrame,
    shards: list[Shard],
    sensors: list[str],
    numbers: dict[str, int],
) -> None:
    frames = []
    for (home,), own in pieces.partition_by("home", as_dict=True).items():
        rows = work.scan("input_readings", shards[home]).drop("aircraft_id", "flight_id")
        # Outside flights, only the times are counted.
        frame, spell = cut_out(rows if own["flight_id"].count() else rows.select("time"), own)
        frame.columns = ["time", *(str(numbers[sensor_key(name)]) for name in frame.columns[1:])]
        frames.append(frame.insert_column(0, pl.Series("spell", spell)))
    readings = in_order(frames)
    places = spells["spell"].search_sorted(readings["spell"])
    keys = spells.select("aircraft_id", "flight_id")[places].hstack([readings["time"]])
    is_flown = pl.col("flight_id").is_not_null()
    is_new = pl.col("time").ne_missing(pl.col("time").shift()) | (places.diff().fill_null(1) != 0)
    times = (
        keys.filter(is_new)
        .group_by("aircraft_id", maintain_order=True)
        .agg(inside=is_flown.sum(), outside=(~is_flown).sum())
    )
    if keys["flight_id"].has_nulls():
        readings, keys = readings.filter(keys["flight_id"].is_not_null()), keys.filter(is_flown)

    found = sorted(readings.get_columns()[2:], key=lambda column: int(column.name))
    columns = [values.rename(sensors[int(values.name)]) for values in found if values.count()]
    counts = _counts(*count_values(columns))
    work.add("readings", keys.hstack(columns), block, block=block, counts=counts, times=times.rows())
