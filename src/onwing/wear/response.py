"""How sensors follow the operating conditions within flights, and their means with that taken out.

The response is a cubic, fitted to the differences between points of a part's successive flights.
Wear and the part's own level all but cancel in those, while the conditions of the day do not.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from onwing.features.points import mean_name
from onwing.learners.base import Floats, Integers
from onwing.stored import Array
from onwing.wear.conditions import Scale
from onwing.wear.envelope import RIDGE, Envelope
from onwing.wear.history import History

_DIFFERENCES = 6000
# A difference that misses the fit by so many times the median miss is left out of the next fit.
_WILD, _FITS = 20.0, 3
# A flight is unread if less than this share of its readings can be corrected.
_FEWEST_READINGS = 0.5
_MOST_GAIN = 2.0


@dataclass(frozen=True)
class Response:
    """For each of the ``sensors``: the cubic's ``slopes``, and its ``level`` in the usual conditions.

    ``growth`` is the share by which a departure grows for each unit that the conditions add to the
    reading: 0 if wear adds to the reading, and one over the level if it multiplies it.
    """

    envelope: Envelope
    sensors: list[str]
    slopes: Array
    level: Array
    growth: Array

    @classmethod
    def fit(cls, history: History, rows: Integers, conditions: list[str], sensors: list[str]) -> Self | None:
        """Return None unless the ``conditions`` vary within flights, and in enough successive ones."""
        points = history.points
        counts = np.bincount(points.flight, minlength=points.flights)
        later = history.successive(rows[counts[rows % points.flights] > 0]) % points.flights
        if not conditions or not sensors or not (counts[later] > 1).any():
            return None
        rng = np.random.default_rng(0)
        drawn = rng.choice(later, _DIFFERENCES)
        sample = points.at(np.append(drawn, drawn - 1), rng.random(2 * _DIFFERENCES))
        envelope = Envelope.fit(history, sample, conditions, history.sticking(rows, conditions))
        if envelope is None or len(later) < len(envelope.usual):
            return None

        terms, inside = envelope.apply(history, sample)
        fitter = _Fitter(terms)
        slopes, (level, growth) = np.empty((len(sensors), terms.shape[1])), np.empty((2, len(sensors)))
        stuck = history.stuck(sticking := history.sticking(rows, sensors))[points.flight[sample]]
        for place, sensor in enumerate(sensors):
            values = points.column(mean_name(sensor))[sample, None]
            usable = inside & Scale.fit(values).tame(values)[:, 0]
            usable &= ~stuck[:, sticking.index(sensor)] if sensor in sticking else True
            slopes[place], level[place], growth[place] = fitter.fit(np.where(usable, values[:, 0], np.nan))
        return cls(envelope, sensors, slopes, level, growth)

    def only(self, sensors: list[str]) -> Self | None:
        kept = [self.sensors.index(sensor) for sensor in sensors]
        own = {name: getattr(self, name)[kept] for name in ("slopes", "level", "growth")}
        return replace(self, sensors=sensors, **own) if sensors else None

    def means(self, history: History) -> Floats:
        """Return what each sensor's mean in each row's flight would have been in the usual conditions."""
        points = history.points
        terms, inside = self.envelope.apply(history, np.arange(len(points.flight)))
        share = points.share * inside
        whole = np.column_stack([points.total(share * term) for term in terms.T])
        means = np.empty((points.flights, len(self.sensors)), order="F")
        for place, (sensor, slopes) in enumerate(zip(self.sensors, self.slopes, strict=True)):
            off = points.column(mean_name(sensor)) - self.level[place]
            missing, lost = np.isnan(off), np.zeros(len(off))
            lost[missing] = np.einsum("ri,i->r", terms[missing], slopes)
            read = points.total(share * ~missing)
            read[read < _FEWEST_READINGS] = np.nan
            added = (np.einsum("ri,i->r", whole, slopes) - points.total(share * lost)) / read
            gain = np.clip(1 + self.growth[place] * added, 1 / _MOST_GAIN, _MOST_GAIN)
            means[:, place] = (
                self.level[place] + (points.total(share * np.nan_to_num(off)) / read - added) / gain
            )
        return np.tile(means, (len(history) // points.flights, 1))


class _Fitter:
    """Fits one sensor after another to points whose second half are from the flights before the first's."""

    def __init__(self, terms: Floats) -> None:
        self._terms, self._steps = terms, np.subtract(*np.split(terms, 2))
        self._gram = _gram(self._steps) + RIDGE * len(self._steps) * np.eye(terms.shape[1])

    def fit(self, values: Floats) -> tuple[Floats, float, float]:
        """Return the slopes, the level and the growth. A value is NaN where it may not be used."""
        steps, changes = self._steps, np.subtract(*np.split(values, 2))
        if not (used := ~np.isnan(changes)).any():
            return np.zeros(steps.shape[1]), 0.0, 0.0
        for _ in range(_FITS):
            along = np.einsum("ri,r->i", steps, np.where(used, changes, 0))
            slopes = np.linalg.solve(self._gram - _gram(steps[~used]), along)
            misses = np.abs(changes - np.einsum("ri,i->r", steps, slopes))
            used = misses <= _WILD * np.nanmedian(misses)

        added = np.einsum("ri,i->r", self._terms, slopes).reshape(2, -1)[:, used]
        left = values.reshape(2, -1)[:, used] - added
        level = float(left.mean())
        # Both of a pair depart alike, each times its own 1 + growth * added. The weights favour the pairs
        # that depart far and differ much in what is added, and share no noise with their difference.
        later, earlier = left - level
        weights = (later + earlier) * (added[0] - added[1])
        crossed = np.sum(weights * (earlier * added[0] - later * added[1]))
        growth = np.sum(weights * (later - earlier)) / crossed if crossed > 0 else 0.0
        return slopes, level, float(np.clip(growth * level, 0, 1) / level) if level else 0.0


def _gram(X: Floats) -> Floats:
    return np.einsum("ri,rj->ij", X, X)
