"""Moments: count, mean and variance of each sensor, within flights and trailing across them.

Each block of readings gives a shard of its windows and one of its whole flights. Trailing moments
come in blocks of their own, which ``features`` follows.
"""

import functools

import polars as pl

from onwing.checks.expectations import Expectation
from onwing.features.moments import flight_moments
from onwing.features.points import operating_points
from onwing.features.trailing import flight_units, reach, trailing_moments
from onwing.settings import WHOLE_FLIGHT
from onwing.stages.work import Work
from onwing.store.blocks import PLAN, assign_blocks
from onwing.store.manifest import Shard, fingerprint
from onwing.tables import TABLES


def build(work: Work) -> None:
    settings, flights = work.settings.moments, work.read("flights")
    blocks = [shard for shard in work.shards("readings") if shard.rows]
    # A block's name covers its flights' start times, to which the windows are aligned.
    shapes = settings.resolutions, work.settings.sensors.conditions
    origins = {fingerprint(shard.facts["block"], *shapes): shard for shard in blocks}
    largest = max((shard.rows * len(shard.facts["counts"]) for shard in blocks), default=0)
    work.each(
        {key: functools.partial(_add_within, shard, flights, key) for key, shard in origins.items()},
        largest=largest,
    )

    # A flight has at most four features for each sensor and resolution.
    width = 4 * work.read("sensors").height * (len(settings.resolutions) + len(settings.trailing))
    homes = [shard.facts["block"] for shard in blocks]
    units = flight_units(
        flights, work.read("reading_blocks"), homes, max(settings.trailing, default=1), width
    )
    plan = assign_blocks(units, work.earlier(PLAN).read("flight_blocks"))
    work.add("flight_blocks", plan, PLAN)
    if settings.trailing:
        _add_trailing(work, plan, flights)

    valid = int(work.read("sensors")["valid"].sum())
    for resolution in settings.resolutions:
        counted = sum(shard.facts.get("counted", {}).get(resolution, 0) for shard in work.shards("moments"))
        text = f"the windows of {resolution} count each of the {valid:,} valid readings once"
        work.expectations.append(Expectation("moments", text, str(counted), valid, valid))


def _add_within(shard: Shard, flights: pl.DataFrame, origin: str, work: Work) -> None:
    readings = work.as_stored("readings", shard).collect()
    moments = flight_moments(readings, flights, work.settings.moments.resolutions)
    is_whole = moments["resolution"] == WHOLE_FLIGHT
    for whole, part in ((False, moments.filter(~is_whole)), (True, moments.filter(is_whole))):
        if part.height:
            written = work.add("moments", part, origin, block=shard.facts["block"], whole=whole)
            written.facts["counted"] = _counted(work.scan("moments", written))
    if (points := operating_points(readings, work.settings.sensors.conditions)).height:
        work.add("operating_points", points, origin)


def _counted(shard: pl.LazyFrame) -> dict[str, int]:
    """Return the readings that the windows of each resolution count."""
    moments = shard.select("resolution", pl.col(pl.Int64)).collect()
    counts = sum(column.to_numpy() for column in moments.get_columns()[1:])
    totals = moments.select("resolution", count=pl.lit(counts, pl.Int64)).group_by("resolution").sum()
    return dict(sorted(totals.iter_rows()))


def _add_trailing(work: Work, plan: pl.DataFrame, flights: pl.DataFrame) -> None:
    spans = work.settings.moments.trailing
    whole = {shard.facts["block"]: shard for shard in work.shards("moments") if shard.facts["whole"]}

    @functools.lru_cache(maxsize=8)
    def whole_flights(block: str) -> pl.DataFrame:
        return work.scan("moments", whole[block]).collect()

    def add_block(block: str, own: pl.DataFrame, work: Work) -> None:
        rows = reach(own["place"], flights["sequence"], max(spans))
        needed = plan[rows].filter(pl.col("reading_block").is_in(list(whole)))
        parts = [
            whole_flights(home).join(wanted, on="flight_id", how="semi")
            for (home,), wanted in needed.partition_by("reading_block", as_dict=True).items()
        ]
        known = pl.concat([TABLES["moments"].empty(), *parts], how="diagonal")
        wanted = rows.is_in(own["place"].implode()).to_numpy()
        trailing = pl.concat(trailing_moments(known, flights[rows], span, wanted) for span in spans)
        work.add("moments", trailing, fingerprint(block, spans), block=block, whole=False)

    blocks = plan.partition_by("block", as_dict=True)
    parts = {
        fingerprint(block, spans): functools.partial(add_block, block, own)
        for (block,), own in blocks.items()
    }
    work.each(parts, "trailing shard")
