"""Features: what was known about each aircraft at the end of each flight."""

import collections
import functools

import polars as pl

from onwing.checks.expectations import Expectation
from onwing.errors import InputError
from onwing.features.catalog import Columns, Feature, from_table, to_table
from onwing.features.codes import code_features
from onwing.features.records import attribute_features, part_features
from onwing.features.sensors import plainest_first, sensor_features
from onwing.labels.counts import renewals
from onwing.stages.work import Work
from onwing.store.blocks import hashed, name_of
from onwing.store.manifest import fingerprint


def build(work: Work) -> None:
    settings, flights = work.settings, work.read("flights")
    renewed = renewals(work.read("failures"), work.read("removals"), work.read("installations"))
    systems, ages = work.read("systems"), work.read("starting_ages")
    parts = _known(part_features(flights, systems, renewed, ages, settings.parts.start_new))
    codes = code_features(flights, work.read("messages"), settings.features)
    others = _known(codes | attribute_features(flights, work.read("aircraft")))
    _add_blocks(work, flights, parts, others)

    catalog = [*parts, *plainest_first(from_table(work.read("block_features").unique())), *others]
    _refuse_namesakes(catalog)
    work.add("feature_catalog", to_table(catalog))
    rows = sum(shard.rows for shard in work.shards("features"))
    work.expectations.append(
        Expectation("features", "it has one row for each flight", str(rows), flights.height, flights.height)
    )


def _add_blocks(work: Work, flights: pl.DataFrame, parts: Columns, others: Columns) -> None:
    """Add the features in blocks. One is kept unless its moments, or its features from records, changed."""
    records = parts | others
    _refuse_namesakes(list(records))
    ages, codes = _named(parts), _named(others)
    keys = hashed(flights.select("flight_id").hstack([*ages, *codes]))
    moments = collections.defaultdict(list)
    for shard in work.shards("moments"):
        moments[shard.facts["block"]].append(shard)
    names = fingerprint([feature.feature for feature in records], work.settings.moments)

    def add(block: str, own: pl.DataFrame, origin: str, part: Work) -> None:
        rows, homes = own["place"], own["reading_block"].unique(maintain_order=True)
        shards = [shard for name in (*homes, block) for shard in moments.get(name, ())]
        windows = (work.scan("moments", shard).select(pl.exclude(pl.Int64)).collect() for shard in shards)
        sensors = _known(sensor_features(windows, flights[rows], work.settings.moments))
        _refuse_namesakes([*records, *sensors])
        before, after = ([own.gather(rows).cast(pl.Float64) for own in each] for each in (ages, codes))
        frame = flights[rows].select("aircraft_id", "flight_id").hstack([*before, *sensors.values(), *after])
        part.add("features", frame, origin)
        part.add("block_features", to_table(list(sensors)), origin)

    plan, blocks = work.read("flight_blocks").with_row_index("place"), {}
    for (block,), own in plan.partition_by("block", as_dict=True).items():
        origin = fingerprint(block, names, name_of(keys.gather(own["place"])))
        blocks[origin] = functools.partial(add, block, own, origin)
    work.each(blocks)


def _known(columns: Columns) -> Columns:
    """Leave out what is null throughout, such as the variance of a sensor that is read once a flight."""
    return {feature: column for feature, column in columns.items() if column.count()}


def _named(columns: Columns) -> list[pl.Series]:
    return [column.rename(feature.feature) for feature, column in columns.items()]


def _refuse_namesakes(features: list[Feature]) -> None:
    for name, count in collections.Counter(feature.feature.lower() for feature in features).most_common(1):
        if count > 1:
            raise InputError(
                f"Two features would both be named {name!r}; rename the sensor, system or attribute."
            )
