"""Which of a sensor's values are measurements, and which only stand for "no value"."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from onwing.errors import SettingsError
from onwing.progress import log
from onwing.settings import Sensors
from onwing.sources.names import named_sensors, nearest, sensor_key

# Loggers write the largest 32-bit float for "no value", and its square would swamp any variance.
LARGEST_READING = 1e30


def check_sensor_names(sensors: Sensors, found: list[str], ignored: Iterable[str] = ()) -> None:
    """Refuse a setting for a sensor that was not read: mistyped, it would do nothing.

    ``ignored`` has the names that the readings had, and that were left out.
    """
    if not found:
        return
    left_out = set(map(sensor_key, ignored))
    for name in sensors.ignore:
        if sensor_key(name) not in left_out:
            problem = f"sensors.ignore names {name!r}, which is not in the readings."
            # With nothing like it, it is likelier a column that the exports no longer have.
            if close := nearest(name, found):
                raise SettingsError(f"{problem} Did you mean {close!r}? If not, take it off that list.")
            log.warning("%s", problem)
    named_sensors("sensors.units", units_in_use(sensors), found)
    for key in ("required", "ranges", "sentinels_of", "conditions"):
        for name in getattr(sensors, key):
            if _is_ignored(name, sensors):
                raise SettingsError(
                    f"sensors.ignore and sensors.{key} both name {name!r}; take it out of one."
                )
        if key != "required":
            named_sensors(f"sensors.{key}", getattr(sensors, key), found)
    try:
        named_sensors("sensors.required", sensors.required, found)
    except SettingsError as error:
        # The gate fails on it, and lists every sensor that is missing.
        log.warning("%s", error)


def units_in_use(sensors: Sensors) -> dict[str, str]:
    """Return ``sensors.units`` without those of ignored sensors, which ``init`` may have written."""
    return {name: unit for name, unit in sensors.units.items() if not _is_ignored(name, sensors)}


def _is_ignored(name: str, sensors: Sensors) -> bool:
    return sensor_key(name) in map(sensor_key, sensors.ignore)


def with_invalid_marked(readings: pl.DataFrame, sensors: Sensors) -> pl.DataFrame:
    """Return readings with NaN for sentinels and for values out of range. Nulls stay null."""
    return pl.DataFrame([_marked(c, sensors) if c.dtype.is_float() else c for c in readings])


def _marked(column: pl.Series, sensors: Sensors) -> pl.Series:
    key, precision = sensor_key(column.name), np.float32 if column.dtype == pl.Float32 else np.float64
    own = [
        value for name, given in sensors.sentinels_of.items() if sensor_key(name) == key for value in given
    ]
    # In the column's own precision, or a 32-bit 0.1 would be neither the sentinel 0.1 nor at most 0.1.
    with np.errstate(over="ignore"):
        sentinels = np.array([*sensors.sentinels, *own], precision)
        ranges = [np.array(r, precision) for name, r in sensors.ranges.items() if sensor_key(name) == key]

    def beyond(values: np.ndarray) -> np.ndarray:
        found = np.abs(values) >= LARGEST_READING
        for low, high in ranges:
            found |= (values < low) | (values > high)
        return found

    ends = np.array([column.min(), column.max()], precision)
    if not (beyond(ends).any() or ((ends[0] <= sentinels) & (sentinels <= ends[1])).any()):
        return column
    values = column.to_numpy()
    invalid = beyond(values) | np.isin(values, sentinels)
    return column.set(pl.Series(invalid), np.nan) if invalid.any() else column


def count_values(sensors: list[pl.Series]) -> tuple[dict[str, int], dict[str, int]]:
    """Count each marked sensor's valid values, and the invalid ones of those that have any."""
    # A sum is quicker to take than a count, and is NaN only if some value is.
    # Polars would read a name such as "^a$" as a pattern.
    invalid = {c.name: int(c.alias("").is_nan().sum()) for c in sensors if math.isnan(c.sum())}
    return {c.name: c.count() - invalid.get(c.name, 0) for c in sensors}, invalid
