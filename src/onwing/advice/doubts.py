"""Sensors that a forecast leans on, and that gave nothing to go by in the last flight.

A model reads a stuck sensor's zero variance, or a silent one's missing value, as it reads any
other, and would often call the part healthy.
"""

import collections

import numpy as np
import polars as pl

from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import Trained
from onwing.features.catalog import IN_FLIGHT, Feature

# A model leans on a sensor that accounts for this share of what it learnt.
KEY_SHARE = 0.05
# A sensor is stuck if it does not vary, and across the fleet's flights that is rarer than this.
STUCK_SHARE = 0.1
# Where a flight gives one reading, fewer flights than this can repeat a value by chance.
STUCK_FLIGHTS = 10


def key_sensors(models: list[Trained], inputs: Inputs) -> list[str]:
    sensors = set()
    for trained in models:
        gains: dict[str | None, float] = collections.defaultdict(float)
        for column, gain in trained.model.contributions().items():
            gains[inputs.features[trained.inputs[column]].sensor] += gain
        sensors |= {
            sensor for sensor, gain in gains.items() if sensor and gain >= KEY_SHARE * sum(gains.values())
        }
    return sorted(sensors)


def doubts(features: pl.DataFrame, inputs: Inputs, sensors: list[str]) -> pl.Series:
    """Return, for every flight, what is wrong with those sensors' readings, or null."""
    found = [pl.lit(None, pl.String)]
    unrecorded = pl.repeat(len(sensors) > 1, features.height, eager=True)
    for sensor in sensors:
        silent = features[Feature.pair(sensor, IN_FLIGHT)[0].feature].is_null()
        unrecorded &= silent
        found.append(pl.when(silent).then(pl.lit(f"{sensor} has no readings")))
        variances = [
            f
            for f in inputs.features.values()
            if (f.sensor, f.kind) == (sensor, "variance")
            and (f.window == IN_FLIGHT or f.span >= STUCK_FLIGHTS)
        ]
        if variances:
            flat = features[min(variances, key=lambda f: f.span).feature] == 0
            if np.mean(flat.drop_nulls().to_numpy()) < STUCK_SHARE:
                found.append(pl.when(flat).then(pl.lit(f"{sensor} is stuck")))
    joined = pl.concat_str(found, separator=", ", ignore_nulls=True).replace("", None)
    doubt = pl.when(unrecorded).then(pl.lit("the sensors that matter gave no readings")).otherwise(joined)
    return features.select("flight_id").with_columns(doubt=doubt)["doubt"]
