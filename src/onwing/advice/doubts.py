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

_UNPLACED = "the operating conditions were unread or unlike any in training"
_UNRECORDED = "the sensors that matter gave no readings"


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
    rows, read = len(inputs.history), Sensors(inputs.history)
    faults, unrecorded = dict[str, np.ndarray](), np.full(rows, len(sensors) > 1)
    for sensor in sensors:
        silent = read.silent(sensor)
        faults |= {f"{sensor} {SILENT}": silent, f"{sensor} {STUCK}": read.stuck(sensor)}
        unrecorded &= silent
    if sensors and inputs.wear:
        faults[_UNPLACED] = inputs.wear.signals.unplaced(inputs.history)
    found: dict[int, list[str]] = collections.defaultdict(list)
    for fault, marked in faults.items():
        for row in np.flatnonzero(marked).tolist():
            found[row].append(fault)
    texts = pl.Series([_UNRECORDED if unrecorded[row] else ", ".join(own) for row, own in found.items()])
    return pl.repeat(None, rows, dtype=pl.String, eager=True).scatter(list(found), texts.cast(pl.String))
