"""Sensors that a forecast leans on, and that gave nothing to go by in the last flight.

A model reads a stuck sensor's zero variance, or a silent one's missing value, as it reads any
other, and would often call the part healthy.
"""

import collections

import numpy as np
import polars as pl

from onwing.advice.sensors import SILENT, STUCK, Sensors
from onwing.evaluation.inputs import KEY_SHARE, Inputs
from onwing.evaluation.training import Trained


def key_sensors(models: list[Trained], inputs: Inputs) -> list[str]:
    sensors = set()
    for trained in models:
        contributions = trained.model.contributions()
        gains: dict[str, float] = collections.defaultdict(float)
        for column, gain in contributions.items():
            for sensor, share in inputs.sensors(trained.inputs[column]).items():
                gains[sensor] += share * gain
        sensors |= {
            sensor for sensor, gain in gains.items() if gain >= KEY_SHARE * sum(contributions.values())
        }
    return sorted(sensors)


def doubts(inputs: Inputs, sensors: list[str]) -> pl.Series:
    """Return, for every row of the history, what is wrong with those sensors' readings, or null."""
    rows, read = inputs.history.instances.height, Sensors(inputs.history)
    found, unrecorded = np.full(rows, "", object), np.full(rows, len(sensors) > 1)
    for sensor in sensors:
        unrecorded &= read.silent(sensor)
        found[read.silent(sensor)] += f", {sensor} {SILENT}"
        found[read.stuck(sensor)] += f", {sensor} {STUCK}"
    if sensors and inputs.wear:
        unplaced = inputs.wear.signals.unplaced(inputs.history)
        found[unplaced] += ", the operating conditions were unread or unlike any in training"
    found[unrecorded] = "the sensors that matter gave no readings"
    return pl.Series([text.removeprefix(", ") or None for text in found], dtype=pl.String)
