"""The features that come from fault messages."""

from dataclasses import replace

import polars as pl

from onwing.features.catalog import Columns, Feature, at_position, over_last
from onwing.features.records import within_log
from onwing.settings import Features
from onwing.sources.names import respell, spellings


def code_features(flights: pl.DataFrame, messages: pl.DataFrame, settings: Features) -> Columns:
    """Describe the fault messages of each position apart, and those that have none."""
    positions = respell(messages["position"], spellings(messages["position"]))
    return {
        replace(feature, feature=feature.feature + at_position(position), position=position or None): column
        for position in positions.unique().sort()
        for feature, column in _of_codes(flights, messages.filter(positions == position), settings).items()
    }


def _of_codes(flights: pl.DataFrame, messages: pl.DataFrame, settings: Features) -> Columns:
    """Return, for each of the commonest fault codes, how often it came of late and how long ago."""
    messages = _with_usage(within_log(messages, flights).drop_nulls("flight_id"), flights)
    # Numbers are far quicker than ids to join and group on, which is done for every code.
    clock = flights.select("flight_id", "usage", aircraft=pl.col("aircraft_id").rle_id()).with_row_index()
    messages = messages.join(clock.select("flight_id", "index"), on="flight_id")
    counts = messages.group_by("code", "index").agg(pl.len(), pl.col("came_at").max())
    totals = counts.group_by("code").agg(pl.col("len").sum()).sort("len", "code", descending=[True, False])
    columns: Columns = {}
    for code in sorted(totals["code"].head(settings.max_codes)):
        each = clock.drop("flight_id").join(
            counts.filter(code=code), on="index", how="left", maintain_order="left"
        )
        for span in sorted(set(settings.code_windows)):
            recent = pl.col("len").fill_null(0).rolling_sum(span, min_samples=1).over("aircraft")
            feature = Feature(
                f"code {code} count {over_last(span)}", "code", window=over_last(span), span=span
            )
            columns[feature] = each.select(recent).to_series()
        since = pl.col("usage") - pl.col("came_at").cum_max().forward_fill().over("aircraft")
        # Left to grow, it would tell aircraft and dates apart.
        since = pl.min_horizontal(since.round(9), settings.code_memory)
        columns[Feature(f"usage since code {code}", "since")] = each.select(since).to_series()
    return columns


def _with_usage(messages: pl.DataFrame, flights: pl.DataFrame) -> pl.DataFrame:
    """Add ``came_at``, the usage at each message's time. Within a flight, usage grows evenly."""
    clock = flights.select(
        "aircraft_id",
        "start",
        "end",
        "usage",
        used=pl.col("usage").diff().fill_null(pl.col("usage")).over("aircraft_id"),
    )
    still_to_fly, length = (
        (pl.col("end") - pl.col(name)).dt.total_microseconds() for name in ("time", "start")
    )
    came_at = pl.col("usage") - pl.col("used") * (still_to_fly / length).clip(0)
    return (
        messages.sort("time")
        .join_asof(
            clock,
            left_on="time",
            right_on="start",
            by="aircraft_id",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .with_columns(came_at=came_at.fill_null(0))
    )
