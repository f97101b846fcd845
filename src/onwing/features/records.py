"""The features that come from records: parts' ages, recent fault codes and aircraft attributes."""

from collections.abc import Sequence

import polars as pl

from onwing.features.catalog import Columns, Feature, over_last
from onwing.sources.names import respell, spellings
from onwing.sources.tabular import ATTRIBUTE

MAX_LEVELS = 30


def part_features(
    flights: pl.DataFrame, systems: pl.DataFrame, renewals: pl.DataFrame, start_new: bool
) -> Columns:
    """Return each part's age in usage, and the flights since it was last renewed.

    Parameters
    ----------
    renewals : ``aircraft_id``, ``system``, ``position`` and ``sequence`` of every failure and removal.
        Each starts the age again, so that an age never depends on whether a repair came later.
    start_new : whether a part with no renewal on record was new at its aircraft's first flight.
    """
    columns: Columns = {}
    for system, position in systems.iter_rows():
        own = renewals.filter(system=system, position=position)
        first_flights = own.select("aircraft_id", sequence=pl.col("sequence") + 1, is_first=True).unique()
        is_first = pl.col("is_first").fill_null(False)
        opening = pl.col("sequence") == 1
        fitted_at = pl.when(is_first | (opening & start_new)).then(pl.col("usage").shift(fill_value=0.0))
        part = flights.join(
            first_flights, on=["aircraft_id", "sequence"], how="left", maintain_order="left"
        ).select(
            age=(pl.col("usage") - fitted_at.forward_fill().over("aircraft_id")).round(9),
            renewal=pl.col("sequence")
            - pl.when(is_first & ~opening).then(pl.col("sequence") - 1).forward_fill().over("aircraft_id"),
        )
        name = f"{system} at position {position}" if position else system
        for kind, label in (("age", "part age"), ("renewal", "flights since renewal")):
            columns[Feature(f"{name} {label}", kind, system=system, position=position)] = part[kind]
    return columns


def code_features(
    flights: pl.DataFrame, messages: pl.DataFrame, spans: Sequence[int], max_codes: int
) -> Columns:
    """Return how often each of the commonest fault codes came up in the last few flights."""
    counts = messages.drop_nulls("flight_id").group_by("code", "flight_id").len()
    totals = counts.group_by("code").agg(pl.col("len").sum()).sort("len", "code", descending=[True, False])
    columns: Columns = {}
    for code in sorted(totals["code"].head(max_codes)):
        each = flights.select("aircraft_id", "flight_id").join(
            counts.filter(code=code), on="flight_id", how="left", maintain_order="left"
        )
        for span in sorted(set(spans)):
            recent = pl.col("len").fill_null(0).rolling_sum(span, min_samples=1).over("aircraft_id")
            feature = Feature(
                f"code {code} count {over_last(span)}", "code", window=over_last(span), span=span
            )
            columns[feature] = each.select(recent).to_series()
    return columns


def attribute_features(flights: pl.DataFrame, aircraft: pl.DataFrame) -> Columns:
    """Return numeric attributes as they are, and a 0 or 1 for each common value of the others.

    A value that only one aircraft has would be that aircraft's id, and is left out.
    """
    rows = flights["aircraft_id"].replace_strict(aircraft["aircraft_id"], range(aircraft.height))
    columns: Columns = {}
    for column in sorted(aircraft, key=lambda series: series.name):
        if not column.name.startswith(ATTRIBUTE):
            continue
        name = f"aircraft {column.name.removeprefix(ATTRIBUTE)}"
        if column.dtype != pl.String:
            columns[Feature(name, "attribute")] = column.set(
                ~column.is_finite().fill_null(False), None
            ).gather(rows)
            continue
        column = respell(column, spellings(column)).rename("level")
        levels = column.drop_nulls().value_counts().filter(pl.col("count") > 1)
        for level in sorted(
            levels.sort("count", "level", descending=[True, False])["level"].head(MAX_LEVELS)
        ):
            columns[Feature(f"{name} is {level}", "attribute")] = (column == level).gather(rows)
    return columns
