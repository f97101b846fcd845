"""The series that wear is looked for in: each sensor's mean and scatter in a flight, corrected."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from onwing.features.catalog import IN_FLIGHT, STUCK_SHARE, Feature
from onwing.learners.base import Floats, Integers, thinned
from onwing.wear.conditions import Conditions, Correction, Scale
from onwing.wear.history import History

_FITTED_ROWS = 8000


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
    """Some signals, and what it takes to correct them for the operating conditions."""

    each: list[Signal]
    conditions: Conditions
    correction: Correction
    scale: Scale

    @classmethod
    def fit(cls, history: History, rows: Integers, groups: Integers, conditions: list[str]) -> Self:
        """Take every sensor that is not among the ``conditions``."""
        each = []
        in_flight = {
            (f.sensor, f.kind): place for place, f in enumerate(history.features) if f.window == IN_FLIGHT
        }
        for (sensor, kind), place in in_flight.items():
            if sensor and kind == "mean" and sensor not in conditions:
                place = in_flight.get((sensor, "variance"), -1)
                variances = history.X[rows, place] if place >= 0 else np.empty(0)
                sticks = bool(np.sum(variances == 0) < STUCK_SHARE * np.sum(variances >= 0))
                each += [Signal(sensor, "mean", sticks), *[Signal(sensor, "scatter", sticks)] * (place >= 0)]

        fitted = Conditions.fit(history, rows, groups, conditions)
        some = rows[thinned(len(rows), _FITTED_ROWS)]
        regimes, terms = fitted.apply(history)
        values, regimes, terms = _read(history, each, fitted)[some], regimes[some], terms[some]
        correction = Correction.fit(values, regimes, len(fitted.centres), terms)
        return cls(each, fitted, correction, Scale.fit(correction.apply(values, regimes, terms)))

    def only(self, kept: Integers) -> Self:
        correction = Correction(*(values[kept] for values in vars(self.correction).values()))
        scale = Scale(*(values[kept] for values in vars(self.scale).values()))
        return replace(self, each=[self.each[index] for index in kept], correction=correction, scale=scale)

    def standard(self, history: History) -> Floats:
        """Return the corrected signals in units of their spread. A wild value is pulled in."""
        values = _read(history, self.each, self.conditions)
        corrected = self.correction.apply(values, *self.conditions.apply(history))
        return np.asfortranarray(self.scale.apply(corrected, margin=1.0))


def _read(history: History, signals: list[Signal], conditions: Conditions) -> Floats:
    """A flight in no known regime is unread: another regime's level would pass for wear or health."""
    means, variances = (
        history.columns([Feature.pair(signal.sensor, IN_FLIGHT)[kind].feature for signal in signals])
        for kind in range(2)
    )
    for column, signal in enumerate(signals):
        if signal.statistic == "scatter":
            means[:, column] = np.sqrt(variances[:, column])
        if signal.sticks:
            means[variances[:, column] == 0, column] = np.nan
    means[conditions.unplaced(history)] = np.nan
    return means
