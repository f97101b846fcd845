"""Readings that say nothing, or that are unlike any that a system's models were trained on.

These keep a part from being called ok, whether or not the champion leans on that sensor.
"""

import numpy as np
import polars as pl

from onwing.advice.sensors import SILENT, STUCK, Sensors
from onwing.advice.wording import Wording, number
from onwing.evaluation.dataset import Dataset
from onwing.features.catalog import IN_FLIGHT, Feature
from onwing.learners.base import Integers
from onwing.tables import TABLES

# A flight's mean is unfamiliar if it lies outside the training range by this share of that range.
MARGIN = 0.1
SENSORS_NAMED = 3


def trained_ranges(data: Dataset) -> pl.DataFrame:
    """Return each sensor's range in the flights whose outcome is known, which the latest few are not."""
    settled = data.places[data.weight[max(data.y)] == 1]
    read = Sensors(data.history)
    columns = ((sensor, read.means(sensor)[settled]) for sensor in read.names)
    rows = [(sensor, np.nanmin(own), np.nanmax(own)) for sensor, own in columns if not np.isnan(own).all()]
    return pl.DataFrame(rows, TABLES["trained_ranges"].empty().drop("system").schema, orient="row")


def warnings(wording: Wording, rows: Integers, ranges: pl.DataFrame) -> list[str | None]:
    """Say what is wrong with the readings in each of some rows, which are their aircraft's last."""
    history = wording.inputs.history
    read, found = Sensors(history), [list[str]() for _ in rows]
    firsts = rows + 1 - history.instances["sequence"].to_numpy()[rows]
    limits = ranges.select("sensor", "low", "high").rows_by_key("sensor", unique=True)
    for sensor in read.names:
        means, unit = read.means(sensor), wording.unit(Feature.pair(sensor, IN_FLIGHT)[0].feature)
        values = means[rows]
        for place in np.flatnonzero(np.isnan(values)):
            earlier = means[firsts[place] : rows[place]]
            # One that this aircraft seldom had is not missed.
            if 2 * np.count_nonzero(~np.isnan(earlier)) > len(earlier):
                found[place].append(f"{sensor} {SILENT}")
        for place in np.flatnonzero(read.stuck(sensor, rows)):
            found[place].append(f"{sensor} {STUCK}")
        if sensor in limits:
            low, high = limits[sensor]
            margin = MARGIN * (high - low) + 1e-9 * max(abs(low), abs(high))
            for place in np.flatnonzero((values < low - margin) | (values > high + margin)):
                found[place].append(
                    f"{sensor} reads {number(values[place])}{unit}, "
                    f"outside the {number(low)} to {number(high)} trained on"
                )
    return [_listed(problems) for problems in found]


def _listed(problems: list[str]) -> str | None:
    more = len(problems) - SENSORS_NAMED
    return ", ".join([*problems[:SENSORS_NAMED], *[f"and {more} more like that"] * (more > 0)]) or None
