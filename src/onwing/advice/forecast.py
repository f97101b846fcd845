"""The latest forecast for each part in service."""

import numpy as np
import polars as pl

from onwing.advice.doubts import doubts, key_sensors
from onwing.advice.rules import NEW_PART, rule_ids, tree_of
from onwing.advice.status import DOUBTFUL, NOT_SCORED, RENEWED, SCORED
from onwing.evaluation.calibration import Estimate
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import Trained, champion, find
from onwing.learners.base import Integers
from onwing.tables.schema import PLACE


def parts_in_service(
    aircraft: pl.DataFrame,
    positions: pl.Series,
    flights: pl.DataFrame,
    renewals: pl.DataFrame,
    starting_ages: pl.DataFrame,
) -> pl.DataFrame:
    """Return each part with its aircraft's last flight, the flight after which it went on, and its age."""
    last = flights.unique("aircraft_id", keep="last").select(
        "aircraft_id", "flight_id", "sequence", as_of="end"
    )
    renewed = renewals.group_by(PLACE).agg(
        renewed_after=pl.col("sequence").max(),
        failed=pl.col("failed").filter(pl.col("sequence") == pl.col("sequence").max()).any(),
    )
    ages = (
        starting_ages.sort("known_at")
        .unique([*PLACE, "sequence"], keep="last")
        .select(*PLACE, renewed_after="sequence", starting_age=pl.col("age").fill_null(np.nan))
    )
    return (
        aircraft.filter(~pl.col("run_to_failure"))
        .select("aircraft_id")
        .join(positions.to_frame(), how="cross")
        .join(last, on="aircraft_id", how="left", validate="m:1")
        .join(renewed, on=PLACE, how="left", validate="1:1")
        .with_columns(pl.col("renewed_after").fill_null(0))
        .join(ages, on=[*PLACE, "renewed_after"], how="left", validate="1:1")
        .with_columns(pl.col("starting_age").fill_null(0))
        .sort(PLACE)
    )


def unscored(parts: pl.DataFrame, horizons: tuple[int, ...], reason: str) -> pl.DataFrame:
    rows = parts.select(*PLACE, "as_of").join(pl.DataFrame({"horizon": horizons}), how="cross")
    return rows.with_columns(status=pl.lit(NOT_SCORED), reason=pl.lit(reason))


def forecast(parts: pl.DataFrame, inputs: Inputs, trained: list[Trained], usage_unit: str) -> pl.DataFrame:
    """Forecast parts whose aircraft have flown, from the champion and with the tree's rule.

    A part that has not flown here is forecast by its age alone. One whose key sensors were silent or
    stuck gets the highest of the champion's estimate, that by age alone, and the champion's after
    the part's last flight with sound readings.
    """
    horizons = sorted({t.horizon for t in trained})
    sensors = key_sensors([champion(trained, horizon) for horizon in horizons], inputs)
    history = inputs.history.instances.with_columns(doubt=doubts(inputs, sensors)).with_row_index("row")
    sound = (
        history.filter(pl.col("doubt").is_null())
        .group_by(PLACE)
        .agg(sound_row=pl.max("row"), sound_sequence=pl.max("sequence"))
    )
    rows = inputs.history.rows_of(parts)
    parts = parts.with_columns(history["doubt"].gather(rows))
    parts = parts.join(sound, on=PLACE, how="left", maintain_order="left")
    has_sound = (parts["sound_sequence"] > parts["renewed_after"]).fill_null(False)
    last_sound = np.where(has_sound, parts["sound_row"].fill_null(0), rows)
    is_new, is_doubtful = parts["renewed_after"] == parts["sequence"], parts["doubt"].is_not_null()

    successor = pl.lit("; this is for the part that replaces it") + pl.Series(
        [_how_used(age, usage_unit) for age in parts["starting_age"]]
    )

    def estimate(model: Trained, at: Integers) -> np.ndarray:
        return np.array(model.estimate(inputs.take(at, model.inputs)))

    frames, floor = [], np.zeros((len(Estimate._fields), parts.height))
    for horizon in horizons:
        best, age, tree = (
            champion(trained, horizon),
            find(trained, horizon, "age"),
            find(trained, horizon, "ingpret"),
        )
        numbers = estimate(best, rows)
        cautious = np.maximum.reduce([numbers, estimate(age, rows), estimate(best, last_sound)])
        numbers = np.where(
            is_new,
            np.array(age.estimate(parts.select("starting_age").to_numpy())),
            np.where(is_doubtful, cautious, numbers),
        )
        # Each horizon has its own model, but a longer one holds every failure of a shorter.
        floor = np.maximum(floor, numbers)
        ids = rule_ids(tree_of(tree))
        leaves = tree_of(tree).apply(inputs.take(rows, tree.inputs))
        frames.append(
            parts.with_columns(
                *(pl.Series(name, values) for name, values in zip(Estimate._fields, floor, strict=True)),
                horizon=horizon,
                rule_id=pl.Series(
                    [NEW_PART if new else ids[leaf] for new, leaf in zip(is_new, leaves, strict=True)]
                ),
                status=pl.when(is_new)
                .then(pl.lit(RENEWED))
                .when(is_doubtful)
                .then(pl.lit(DOUBTFUL))
                .otherwise(pl.lit(SCORED)),
                reason=pl.when(is_new & pl.col("failed"))
                .then("it failed in or after the last flight" + successor)
                .when(is_new)
                .then("it was removed after the last flight" + successor)
                .otherwise("in the last flight, " + pl.col("doubt")),
            )
        )
    return pl.concat(frames)


def _how_used(age: float, usage_unit: str) -> str:
    if np.isnan(age):
        return ", whose age is unknown"
    return f", by its age of {age:,.0f} {usage_unit}" if age else ""
