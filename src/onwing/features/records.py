"""The features that come from records: parts' ages and aircraft attributes."""

import polars as pl

from onwing.features.catalog import Columns, Feature, at_position
from onwing.sources.cells import ATTRIBUTE
from onwing.sources.names import respell, spellings
from onwing.star import LEAD_IN

MAX_LEVELS = 30

_FLIGHT = ["aircraft_id", "sequence"]


def part_features(
    flights: pl.DataFrame,
    systems: pl.DataFrame,
    renewals: pl.DataFrame,
    starting_ages: pl.DataFrame,
    start_new: bool,
) -> Columns:
    """Return each part's age in usage, and the flights since it was last renewed.

    Parameters
    ----------
    renewals : every failure, removal and installation. Each starts the count again, so that an age
        never depends on whether a repair came later.
    starting_ages : what is added to that count, for a part that was not new.
    start_new : whether a part with no renewal on record was new at its aircraft's first flight.
    """
    clock = flights.select("aircraft_id", "sequence", "usage")
    renewals = _noticed(within_log(renewals, flights), flights)
    starting_ages = _noticed(starting_ages, flights).select(
        "aircraft_id",
        "system",
        "position",
        after="sequence",
        sequence="noticed",
        carried=pl.col("age").fill_null(float("nan")),
    )
    columns: Columns = {}
    for system, position in systems.select("system", "position").iter_rows():
        own = (
            renewals.filter(system=system, position=position)
            .group_by("aircraft_id", sequence="noticed")
            .agg(after=pl.col("sequence").max())
        )
        after = pl.col("after").cum_max().forward_fill().over("aircraft_id")
        part = (
            clock.join(own, on=_FLIGHT, how="left", maintain_order="left")
            .with_columns(after=after.fill_null(0) if start_new else after)
            .join(
                clock.rename({"sequence": "after", "usage": "fitted_at"}),
                on=["aircraft_id", "after"],
                how="left",
                maintain_order="left",
            )
            .join_asof(
                starting_ages.filter(system=system, position=position),
                on="sequence",
                by=["aircraft_id", "after"],
                check_sortedness=False,
            )
            .select(
                age=pl.when(pl.col("after").is_not_null())
                .then(pl.col("usage") - pl.col("fitted_at").fill_null(0) + pl.col("carried").fill_null(0))
                .round(9)
                .fill_nan(None),
                renewal=pl.when(pl.col("after") > 0).then(pl.col("sequence") - pl.col("after")),
            )
        )
        name = system + at_position(position)
        for kind, label in (("age", "part age"), ("renewal", "flights since renewal")):
            columns[Feature(f"{name} {label}", kind, system=system, position=position)] = part[kind]
    return columns


def within_log(records: pl.DataFrame, flights: pl.DataFrame) -> pl.DataFrame:
    first = flights.group_by("aircraft_id").agg(first_start=pl.col("start").min())
    return records.join(first, on="aircraft_id").filter(pl.col("time") >= pl.col("first_start") - LEAD_IN)


def _noticed(renewals: pl.DataFrame, flights: pl.DataFrame) -> pl.DataFrame:
    """Add ``noticed``: the sequence of the first later flight by whose end the renewal had been filed.

    An aircraft's last flight is forecast from and never learnt from, so it knows of all filed since.
    """
    ends = flights.select("aircraft_id", "end", filed_by="sequence")
    last = flights.group_by("aircraft_id").agg(last=pl.col("sequence").max())
    return (
        renewals.join(last, on="aircraft_id")
        .sort("known_at")
        .join_asof(
            ends,
            left_on="known_at",
            right_on="end",
            by="aircraft_id",
            strategy="forward",
            check_sortedness=False,
        )
        .with_columns(noticed=pl.max_horizontal(pl.col("sequence") + 1, pl.coalesce("filed_by", "last")))
    )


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
