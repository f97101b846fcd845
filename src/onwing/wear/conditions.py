"""Taking out of a signal what the operating conditions put in, flight by flight.

Conditions that fall into a few tight clusters are regimes, and each regime has its own level and
spread. What is left is fitted with a quadratic in the conditions.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from onwing.features.catalog import IN_FLIGHT
from onwing.learners.base import Floats, Integers, thinned
from onwing.stored import Array
from onwing.wear.history import History

MAX_REGIMES = 12
# Clusters are regimes if merging any two costs this many times more than every merge within them.
REGIME_GAP = 6.0
_CLUSTERED_ROWS = 400
_MAX_TELLING = 64
# In a long history, conditions are fitted on so many runs of so many successive flights.
_RUNS, _RUN = 400, 40
# A condition cannot be corrected for if it lies outside its training range by this share of that range.
_BEYOND = 0.25
# The quadratic has the products of only so many conditions.
_MAX_CROSSED = 6


@dataclass(frozen=True)
class Scale:
    """Puts columns in units of their spread about their centre, within the range that was seen."""

    centre: Array
    spread: Array
    low: Array
    high: Array

    @classmethod
    def fit(cls, X: Floats) -> Self:
        ordered, known = np.sort(X, axis=0), np.count_nonzero(~np.isnan(X), axis=0)
        low, centre, high = (
            np.nan_to_num(ordered[(share * np.maximum(known - 1, 0)).astype(int), np.arange(X.shape[1])])
            for share in (0.002, 0.5, 0.998)
        )
        within = np.nan_to_num(np.clip(X, low, high) - centre)
        spread = np.sqrt((within**2).sum(axis=0) / np.maximum(known, 1))
        return cls(centre, np.where(spread > 0, spread, 1.0), low, high)

    def apply(self, X: Floats, margin: float = 0.0) -> Floats:
        """``margin`` widens the range, by that share of it on each side."""
        room = margin * (self.high - self.low)
        return (np.clip(X, self.low - room, self.high + room) - self.centre) / self.spread

    def tame(self, X: Floats) -> NDArray[np.bool_]:
        """Mark the values that are known, and not well outside the range."""
        room = _BEYOND * (self.high - self.low) + 1e-6 * np.abs(self.high)
        return np.maximum(self.low - X, X - self.high) <= room


def find_regimes(conditions: Floats, groups: Integers) -> Floats:
    """Return the regimes' centres, of shape (n_regimes, n_conditions): one, if there are no clear ones.

    Clusters that an aircraft seldom leaves tell of the aircraft, or of its wear, and are no regimes.
    """
    complete = np.flatnonzero(~np.isnan(conditions).any(axis=1))
    one = np.zeros((1, conditions.shape[1]))
    if len(complete) <= 2 * MAX_REGIMES or not conditions.shape[1]:
        return one
    points = conditions[complete[thinned(len(complete), _CLUSTERED_ROWS)]]
    merges = hierarchy.ward(points)
    costs = merges[::-1, 2][:MAX_REGIMES] + 1e-3 * merges[-1, 2]
    clear = np.flatnonzero(costs[:-1] > REGIME_GAP * costs[1:])
    if not len(clear):
        return one
    found = hierarchy.fcluster(merges, clear[-1] + 2, "maxclust")
    centres = np.array([points[found == regime].mean(axis=0) for regime in np.unique(found)])
    regimes, own = nearest(conditions[complete], centres), groups[complete]
    changes = np.count_nonzero((regimes[1:] != regimes[:-1]) & (own[1:] == own[:-1]))
    return centres if changes > 0.1 * len(complete) else one


def nearest(conditions: Floats, centres: Floats) -> Integers:
    """Return each row's regime, by the conditions that it has."""
    if len(centres) == 1:
        return np.zeros(len(conditions), np.int64)
    return _distances(conditions, centres).argmin(axis=0)


def _distances(conditions: Floats, centres: Floats) -> Floats:
    """Return squared distances of shape (n_regimes, n_rows), over the conditions that each row has."""
    return np.array([np.nansum((conditions - centre) ** 2, axis=1) for centre in centres])


class Placed(NamedTuple):
    """Each row's regime, its terms of the quadratic, and whether it is unlike the flights of training."""

    regimes: Integers
    terms: Floats
    unplaced: NDArray[np.bool_]


@dataclass(frozen=True)
class Conditions:
    """How a flight's conditions are read.

    Attributes
    ----------
    telling, telling_scale, centres : the features that tell regimes apart, and the regimes' centres in them.
    continuous, scale, usual : the features of the quadratic, which also takes the flight's length,
        and their mean in each regime.
    """

    telling: list[str]
    telling_scale: Scale
    centres: Array
    continuous: list[str]
    scale: Scale
    usual: Array

    @classmethod
    def fit(cls, history: History, rows: Integers, groups: Integers, sensors: list[str]) -> Self:
        """If no ``sensors`` are named as conditions, regimes are looked for in all of them."""
        in_flight = [f for f in history.features if f.window == IN_FLIGHT and f.sensor]
        means, variances = (
            [f.feature for f in in_flight if f.kind == kind and f.sensor in sensors]
            for kind in ("mean", "variance")
        )
        telling = means or [f.feature for f in in_flight if f.kind == "mean"][:_MAX_TELLING]
        if history.is_long:
            runs = np.arange(len(rows)) // _RUN
            kept = np.isin(runs, thinned(runs[-1] + 1, _RUNS))
            rows, groups = rows[kept], groups[kept]
        told = np.ascontiguousarray(history.columns(telling, rows))
        continuous = _continuous(history, means + variances)[rows]
        telling_scale, scale = Scale.fit(told), Scale.fit(continuous)
        told, continuous = telling_scale.apply(told), np.nan_to_num(scale.apply(continuous))
        centres = find_regimes(told, groups)
        regimes = nearest(told, centres)
        usual = np.array([continuous[regimes == regime].mean(axis=0) for regime in range(len(centres))])
        if len(centres) == 1:
            telling, telling_scale, centres = [], Scale.fit(told[:, :0]), centres[:, :0]
        return cls(telling, telling_scale, centres, means + variances, scale, usual)

    def apply(self, history: History) -> tuple[Integers, Floats]:
        """Return each row's regime, and its terms of the quadratic. A missing condition is taken as usual."""
        regimes = nearest(self.telling_scale.apply(history.columns(self.telling)), self.centres)
        off = list(
            np.nan_to_num(self.scale.apply(_continuous(history, self.continuous)) - self.usual[regimes]).T
        )
        products = [a * b for a, b in combinations(off[:_MAX_CROSSED], 2)]
        return regimes, np.array([np.ones(len(regimes)), *off, *(a * a for a in off), *products]).T

    def place(self, history: History) -> Placed:
        return Placed(*self.apply(history), self.unplaced(history))

    def unplaced(self, history: History) -> NDArray[np.bool_]:
        """Mark the flights whose named conditions are far from every regime, or too few to tell which.

        Without regimes, mark those where one lies well outside what training saw.
        Sensors that tell the regimes themselves are not judged so, since wear moves them too.
        """
        if len(self.centres) == 1 or not self.continuous:
            means = {f.feature for f in history.features if f.kind == "mean"}
            named = 1 + np.flatnonzero([name in means for name in self.continuous])
            values = _continuous(history, self.continuous)
            return np.any((~self.scale.tame(values) & ~np.isnan(values))[:, named], axis=1)
        told = (history.columns(self.telling) - self.telling_scale.centre) / self.telling_scale.spread
        near = _distances(told, self.centres) < (pdist(self.centres).min() / 2) ** 2
        return near.sum(axis=0) != 1


def _continuous(history: History, names: list[str]) -> Floats:
    """Taxi and climb take a fixed time, so their share of a flight goes with one over its length."""
    return np.column_stack([1 / np.maximum(history.hours, 0.1), history.columns(names)])


def solve(X: Floats, Y: Floats, ridge: float) -> Floats:
    """Return ridge regression's coefficients. BLAS is avoided: its rounding depends on its threads."""
    gram = np.einsum("ri,rj->ij", X, X) + ridge * np.eye(X.shape[1])
    return np.linalg.solve(gram, np.einsum("ri,r...->i...", X, Y))


@dataclass(frozen=True)
class Correction:
    """For each signal: its ``level`` and relative ``gain`` in each regime, and the quadratic's ``slopes``.

    ``centre`` is the level that corrected values are given: the commonest regime's.
    """

    level: Array
    gain: Array
    slopes: Array
    centre: Array

    @classmethod
    def fit(cls, signals: Floats, regimes: Integers, count: int, terms: Floats) -> Self:
        level, spread = np.zeros((2, count, signals.shape[1]))
        for regime in np.unique(regimes):
            scale = Scale.fit(signals[regimes == regime])
            level[regime], spread[regime] = scale.centre, scale.spread * (scale.high > scale.low)
        commonest = np.bincount(regimes).argmax()
        typical = spread[commonest]
        gain = np.divide(typical, spread, out=np.ones_like(spread), where=(spread > 0) & (typical > 0))
        within = (signals - level[regimes]) * gain[regimes]
        scale = Scale.fit(within)
        slopes = solve(terms, np.nan_to_num(np.clip(within, scale.low, scale.high)), 1.0)
        return cls(level.T, gain.T, slopes.T, level[commonest])

    def apply(self, signals: Floats, regimes: Integers, terms: Floats) -> Floats:
        """Return what the signals would have been in the commonest regime's usual conditions."""
        corrected = np.empty(signals.shape, order="F")
        for column, values in enumerate(signals.T):
            within = (values - self.level[column][regimes]) * self.gain[column][regimes]
            for term, slope in zip(terms.T, self.slopes[column], strict=True):
                within -= slope * term
            corrected[:, column] = within + self.centre[column]
        return corrected
