"""Operating points: each flight's readings, grouped by how alike their operating conditions were.

A point is tight in the conditions, so a smooth function's mean over it follows from their means
and covariances. That lets a model correct sensors as if reading by reading, from a few rows a
flight. Nothing is fitted, and a flight's points depend on its own readings alone.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from onwing.features.kernels import Floats, Integers
from onwing.features.moments import floats, run_starts
from onwing.sources.names import sensor_key
from onwing.star.readings import KEYS
from onwing.tables import TABLES

# A flight is halved so many times, which gives it up to 16 points.
HALVINGS = 4
# Only the first so many conditions shape the points.
MAX_CONDITIONS = 6
# A spike lies so many ranges outside its flight's range, which leaves out this share at each end.
_SPIKE, _TAIL = 3.0, 0.02
# A condition that is recorded less often than other sensors is interpolated over gaps up to this long.
_GAP_SECONDS = 30
# The readings in which a sensor is valid stand for their point if their mean conditions are this
# near to its own, in standard deviations over the flight.
_NEAR = 0.03


def mean_name(sensor: str) -> str:
    return f"mean:{sensor}"


def covariance_name(first: str, second: str) -> str:
    return f"covariance:{first}:{second}"


def operating_points(readings: pl.DataFrame, conditions: Sequence[str]) -> pl.DataFrame:
    """Return the rows of ``operating_points``. A reading with an unknown condition is in none.

    Parameters
    ----------
    readings : ``aircraft_id``, ``flight_id``, ``time`` and the sensors, in whole flights, each in order.
    conditions : as ``sensors.conditions`` spells them.
    """
    sensors = {sensor_key(name): name for name in readings.columns if name not in KEYS}
    keys = list(dict.fromkeys(map(sensor_key, conditions)))[:MAX_CONDITIONS]
    if not keys or not sensors.keys() >= set(keys) or readings.is_empty():
        return TABLES["operating_points"].empty()
    names, firsts = [sensors[key] for key in keys], run_starts(readings["flight_id"])
    flights = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=readings.height))
    times = readings["time"].dt.epoch("us").to_numpy()
    values = np.array([_bridged(_despiked(readings[name], flights), times, flights) for name in names])
    rows = np.flatnonzero(~np.isnan(values).any(axis=0))
    if not len(rows):
        return TABLES["operating_points"].empty()

    values, points = values.take(rows, axis=1), _numbered(flights[rows])
    _, off = _centred(values, points)
    spread = np.sqrt(_means(off**2, points))
    standard = off / np.where(spread > 0, spread, 1.0).take(points, axis=1)
    for _ in range(HALVINGS):
        _, off = _centred(standard, points)
        widest = _means(off**2, points).argmax(axis=0)
        points = _numbered(2 * points + (off[widest[points], np.arange(len(rows))] > 0))

    centres, off = _centred(values, points)
    columns = {mean_name(name): centre for name, centre in zip(names, centres, strict=True)}
    for a, b in combinations_with_replacement(range(len(names)), 2):
        columns[covariance_name(names[a], names[b])] = _means(off[[a]] * off[[b]], points)[0]
    _, off = _centred(standard, points)
    for sensor in (name for name in sensors.values() if name not in names):
        columns[mean_name(sensor)] = _sensor_means(floats(readings[sensor])[rows], points, off)
    return (
        readings.select("aircraft_id", "flight_id")[rows[_members(points)]]
        .with_columns(point=pl.int_range(1, pl.len() + 1).over("flight_id"), count=np.bincount(points))
        .hstack([pl.Series(name, column, nan_to_null=True) for name, column in columns.items()])
    )


def _despiked(values: pl.Series, flights: Integers) -> Floats:
    """Leave out a condition's spikes, beside which the rest of its flight would seem steady."""
    frame = pl.DataFrame({"value": floats(values), "flight": flights}, nan_to_null=True)
    low, high = (pl.col("value").quantile(share).over("flight") for share in (_TAIL, 1 - _TAIL))
    room = _SPIKE * (high - low)
    return floats(
        frame.select(pl.when(pl.col("value").is_between(low - room, high + room)).then("value"))[:, 0]
    )


def _bridged(values: Floats, times: Integers, flights: Integers) -> Floats:
    """Fill the short gaps within a flight, along a straight line."""
    missing = np.isnan(values)
    known, gaps = np.flatnonzero(~missing), np.flatnonzero(missing)
    following = np.searchsorted(known, gaps)
    inside = (following > 0) & (following < len(known))
    gaps, before, after = gaps[inside], known[following[inside] - 1], known[following[inside]]
    length = times[after] - times[before]
    line = values[before] + (values[after] - values[before]) * (times[gaps] - times[before]) / length.clip(1)
    filled = values.copy()
    filled[gaps] = np.where(
        (flights[before] == flights[after]) & (length <= 1e6 * _GAP_SECONDS), line, np.nan
    )
    return filled


def _numbered(labels: Integers) -> Integers:
    """Number the labels that occur 0, 1, 2 and so on, in their order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _members(points: Integers) -> Integers:
    """Return each point's last reading."""
    members = np.empty(points.max() + 1, np.int64)
    members[points] = np.arange(len(points))
    return members


def _means(values: Floats, points: Integers) -> Floats:
    """Take an array of shape (n_series, n_readings) to one of shape (n_series, n_points)."""
    return np.array([np.bincount(points, series) for series in values]) / np.bincount(points)


def _centred(values: Floats, points: Integers) -> tuple[Floats, Floats]:
    """Return each point's means, and the values less them: exactly 0 where they do not vary."""
    pivots = values[:, _members(points)]
    off = values - pivots.take(points, axis=1)
    means = _means(off, points)
    return pivots + means, off - means.take(points, axis=1)


def _sensor_means(values: Floats, points: Integers, off: Floats) -> Floats:
    """``off`` is how far each reading's standardised conditions are from its point's."""
    valid = ~np.isnan(values)
    if valid.all():
        return _means(values[None], points)[0]
    totals = _means(np.vstack([valid, np.where(valid, values, 0), off * valid]), points)
    stands = (totals[0] > 0) & (np.abs(totals[2:]) <= _NEAR * totals[0]).all(axis=0)
    return np.divide(totals[1], totals[0], out=np.full(len(stands), np.nan), where=stands)
