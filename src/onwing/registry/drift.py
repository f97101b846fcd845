"""Whether the readings that a model takes have moved since it was trained.

An aircraft's flights are much alike, so the aircraft is the unit: one part that wears is no drift.
"""

import numpy as np
import polars as pl
from scipy import special

from onwing.features.catalog import IN_FLIGHT
from onwing.registry.basis import has_readings
from onwing.wear.history import History

# Each aircraft is judged by its latest new flights, if it has enough.
FEWEST_FLIGHTS, LATEST_FLIGHTS, FEWEST_AIRCRAFT = 5, 20, 3
# In shares of the trained flights. For a normal reading, it is three quarters of a standard deviation.
LEAST_SHIFT = 0.2
FALSE_ALARMS = 0.01


def drift(history: History, is_known: pl.Series, inputs: list[str]) -> str | None:
    """Name the reading that has drifted most, if any has.

    It must have moved from all the known flights, and also from the latest of them, so that a
    step that has been trained on since is not reported again.
    """
    sensors = {feature.sensor for feature in history.features if feature.feature in set(inputs)} - {None}
    rows = history.instances.with_row_index("row").with_columns(known=is_known)
    rows = rows.filter(has_readings(history))
    recency = pl.col("sequence").rank("dense", descending=True).over("aircraft_id", "known")
    rows = rows.with_columns(latest=recency <= LATEST_FLIGHTS)
    rows = rows.filter(
        pl.col("sequence").filter(~pl.col("known")).n_unique().over("aircraft_id") >= FEWEST_FLIGHTS
    )
    if rows["aircraft_id"].n_unique() < FEWEST_AIRCRAFT:
        return None

    known, series = is_known.to_numpy(), {}
    for feature in history.features:
        if feature.sensor in sensors and feature.window == IN_FLIGHT and feature.kind in ("mean", "variance"):
            values = history.values[feature.feature]
            series[f"{feature.feature} has drifted"] = _percentiles(values, values[known])
            if feature.kind == "mean":
                series[f"{feature.sensor} has fallen silent, or come back"] = np.isnan(values) * 1.0
    shifts = {
        name: _shift(rows.with_columns(value=pl.Series(values[rows["row"]], nan_to_null=True)), len(series))
        for name, values in series.items()
    }
    most = max(shifts, key=shifts.__getitem__, default=None)
    return most if most and shifts[most] >= LEAST_SHIFT else None


def _percentiles(values: np.ndarray, trained: np.ndarray) -> np.ndarray:
    trained = np.sort(trained[~np.isnan(trained)])
    below = np.searchsorted(trained, values, "left") + np.searchsorted(trained, values, "right")
    return np.where(np.isnan(values), np.nan, below / (2 * max(len(trained), 1)))


def _shift(rows: pl.DataFrame, tests: int) -> float:
    """Return the lesser of the two mean shifts, or 0 if the aircraft do not agree on it."""
    value, known, latest = pl.col("value"), pl.col("known"), pl.col("latest")
    each = rows.group_by("aircraft_id", maintain_order=True).agg(
        new=value.filter(~known & latest).mean(),
        whole=value.filter(known).mean(),
        last=value.filter(known & latest).mean(),
    )
    # An aircraft that has joined is set beside the others.
    each = each.with_columns(pl.col("whole", "last").fill_null(strategy="mean")).drop_nulls()
    if each.height < FEWEST_AIRCRAFT:
        return 0.0
    whole, last = ((each["new"] - each[name]).to_numpy() for name in ("whole", "last"))
    needed = special.stdtrit(each.height - 1, 1 - FALSE_ALARMS / (2 * tests))
    if abs(whole.mean()) * np.sqrt(each.height) <= needed * whole.std(ddof=1):
        return 0.0
    return float(min(abs(whole.mean()), np.sign(whole.mean()) * last.mean()))
