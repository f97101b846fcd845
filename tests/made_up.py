"""Fleets made up at the level of features and labels, for tests of what learns from them."""

import numpy as np
import polars as pl

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.inputs import Inputs
from onwing.features.catalog import IN_FLIGHT, Feature

SYSTEM = "pump"


def made_up(sensors, y, flights):
    """Return a data set from each sensor's means, or its (means, variances), and one label for each flight.

    Rows are in order of aircraft, each with ``flights`` flights and one part that is never renewed.
    """
    rows = np.arange(len(y))
    keys = pl.DataFrame(
        {"aircraft_id": [f"A{row // flights:03d}" for row in rows], "flight_id": rows.astype(str)}
    )
    columns = {Feature(f"{SYSTEM} part age", "age", system=SYSTEM, position=""): rows % flights + 1.0}
    for name, values in sensors.items():
        pair = Feature.pair(name, IN_FLIGHT)
        columns |= zip(pair, values, strict=True) if isinstance(values, tuple) else {pair[0]: values}
    features = keys.hstack([pl.Series(f.feature, v, nan_to_null=True) for f, v in columns.items()])
    labels = keys.with_columns(position=pl.lit(""), horizon=20, observed=pl.Series(y), exposure=20.0)
    aircraft = keys.select(pl.col("aircraft_id").unique(), held_out=False)
    return Dataset.of(Inputs(list(columns), SYSTEM), features, labels, aircraft)


def wearing(seed, aircraft=40, flights=60):
    """A fleet in which one sensor's mean and another's variance raise a Poisson rate."""
    rng = np.random.default_rng(seed)
    wear = rng.random(aircraft * flights)

    def noise():
        return rng.normal(0, 0.1, len(wear))

    sensors = {
        "drifting": (wear + noise(), 1 + noise()),
        "roughening": (noise(), 1 + wear + noise()),
        "idle": (noise(), 1 + noise()),
    }
    return made_up(sensors, rng.poisson(2.5 * wear**5), flights)
