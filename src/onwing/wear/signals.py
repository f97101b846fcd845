"""The series that wear is looked for in: each sensor's mean and scatter in a flight, corrected."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from onwing.features.catalog import IN_FLIGHT, Feature
from onwing.learners.base import Floats, Integers, thinned
from onwing.wear.conditions import Conditions, Correction, Placed, Scale
from onwing.wear.history import History
from onwing.wear.response import Response

_FITTED_ROWS = 8000
# A mean is corrected within flights if that leaves at most this share of the noise that correcting by
# flight leaves, and can be done for at least this share as many pairs of successive flights.
_STEADIER, _AS_OFTEN = 0.9, 0.8


@dataclass(frozen=True)
class Signal:
    """``scatter`` is the standard deviation. If ``sticks``, a flight with none at all is taken as unread."""

    sensor: str
    statistic: Literal["mean", "scatter"]
    sticks: bool

    @property
    def name(self) -> str:
        return f"{self.sensor} {self.statistic}"


@dataclass(frozen=True)
class Signals:
    """Some signals, and what it takes to correct them for the operating conditions.

    The means of the ``response``'s sensors are corrected within flights, and all else by flight.
    """

    each: list[Signal]
    conditions: Conditions
    correction: Correction
    scale: Scale
    response: Response | None = None

    @classmethod
    def fit(
        cls,
        history: History,
        rows: Integers,
        sensors: list[str],
        named: list[str],
        fitted: Conditions,
        placed: Placed,
    ) -> Self:
        """Take some ``sensors``, given those ``named`` as conditions and the history as they place it."""
        sticking, each = set(history.sticking(rows, sensors)), []
        for sensor in sensors:
            each.append(Signal(sensor, "mean", sensor in sticking))
            if Feature.pair(sensor, IN_FLIGHT)[1].feature in history.values:
                each.append(Signal(sensor, "scatter", sensor in sticking))

        some = rows[thinned(len(rows), _FITTED_ROWS)]
        regimes, terms, unplaced = placed
        values = _read(history, each, unplaced)
        correction = Correction.fit(values[some], regimes[some], len(fitted.centres), terms[some])
        corrected = correction.apply(values[some], regimes[some], terms[some])

        if response := Response.fit(history, rows, list(dict.fromkeys(named)), sensors):
            later = history.successive(rows)
            later = later[thinned(len(later), _FITTED_ROWS)]
            means, within = _mean_columns(each, sensors), _within(history, each, response)
            after, before = (correction.apply(values[r], regimes[r], terms[r]) for r in (later, later - 1))
            better = _steadier(within[later] - within[later - 1], (after - before)[:, means])
            corrected[:, means[better]] = within[some][:, better]
            response = response.only(list(compress(sensors, better)))
        return cls(each, fitted, correction, Scale.fit(corrected), response)

    def only(self, kept: Integers) -> Self:
        each = [self.each[index] for index in kept]
        correction = Correction(*(values[kept] for values in vars(self.correction).values()))
        scale = Scale(*(values[kept] for values in vars(self.scale).values()))
        means = {signal.sensor for signal in each if signal.statistic == "mean"}
        response = self.response and self.response.only([s for s in self.response.sensors if s in means])
        return replace(self, each=each, correction=correction, scale=scale, response=response)

    def standard(self, history: History, placed: Placed | None = None) -> Floats:
        """Return the corrected signals in units of their spread. A wild value is pulled in."""
        regimes, terms, unplaced = placed or self.conditions.place(history)
        corrected = self.correction.apply(_read(history, self.each, unplaced), regimes, terms)
        if response := self.response:
            corrected[:, _mean_columns(self.each, response.sensors)] = _within(history, self.each, response)
        return np.asfortranarray(self.scale.apply(corrected, margin=1.0))

    def unplaced(self, history: History) -> NDArray[np.bool_]:
        """Mark the flights that are unlike training's, or in which a signal could not be corrected.

        A flight that is unlike the others as a whole is marked even if its readings can be corrected,
        since the learners take uncorrected features too.
        """
        unplaced = self.conditions.unplaced(history)
        if self.response:
            read = history.columns([Feature.pair(s, IN_FLIGHT)[0].feature for s in self.response.sensors])
            unplaced |= (np.isnan(self.response.means(history)) & ~np.isnan(read)).any(axis=1)
        return unplaced


def sensors_to_search(history: History, conditions: list[str]) -> list[str]:
    """Return every sensor that has a mean in flight, and is not among the ``conditions``."""
    means = (f.sensor for f in history.features if (f.kind, f.window) == ("mean", IN_FLIGHT))
    return [name for name in dict.fromkeys(means) if name and name not in conditions]


def _mean_columns(signals: list[Signal], sensors: list[str]) -> Integers:
    columns = {signal.sensor: column for column, signal in enumerate(signals) if signal.statistic == "mean"}
    return np.array([columns[sensor] for sensor in sensors], np.int64)


def _within(history: History, signals: list[Signal], response: Response) -> Floats:
    """Return the means of the response's sensors, corrected within flights."""
    sticks = [signals[column].sticks for column in _mean_columns(signals, response.sensors)]
    return np.where(history.stuck(response.sensors) & sticks, np.nan, response.means(history))


def _steadier(steps: Floats, rivals: Floats) -> NDArray[np.bool_]:
    """Mark the signals whose steps between flights are clearly smaller, and nearly as often known."""
    sizes = [Scale.fit(np.abs(own)).centre for own in (steps, rivals)]
    counts = [np.count_nonzero(~np.isnan(own), axis=0) for own in (steps, rivals)]
    return (sizes[0] < _STEADIER * sizes[1]) & (counts[0] >= _AS_OFTEN * counts[1])


def _read(history: History, signals: list[Signal], unplaced: NDArray[np.bool_]) -> Floats:
    """A flight in no known regime is unread: another regime's level would pass for wear or health."""
    values = np.empty((len(history), len(signals)), order="F")
    for signal, own in zip(signals, values.T, strict=True):
        mean, variance = (feature.feature for feature in Feature.pair(signal.sensor, IN_FLIGHT))
        variances = history.column(variance)
        own[:] = np.sqrt(variances) if signal.statistic == "scatter" else history.column(mean)
        own[unplaced | (variances == 0) if signal.sticks else unplaced] = np.nan
    return values
