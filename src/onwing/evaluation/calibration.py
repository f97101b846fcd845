"""From a model's prediction to a probability and an interval, by what followed on held-out aircraft.

For each count k, the chance of at least k failures is fitted as a rising function of the
prediction: a blend of an isotonic fit, which can take any shape, and a logistic one, which is
steadier on few failures. The expected count, the probability and the interval are all read from
that one distribution, so they agree with each other, whichever learner made the prediction.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit

from onwing.learners.base import Floats, Integers

_KNOTS = 65
# With this many failures the two fits count alike. With more, the isotonic one counts more.
_EVEN_FAILURES = 100


class Estimate(NamedTuple):
    expected: Floats
    lower: Integers
    upper: Integers
    probability: Floats


@dataclass(frozen=True)
class Calibration:
    """``curves[k - 1]`` holds the predictions and the chances of at least k, to interpolate between."""

    curves: list[tuple[list[float], list[float]]]
    confidence: float

    @classmethod
    def fit(cls, predicted: Floats, y: Floats, weight: Floats, confidence: float) -> Self:
        """Fit to predictions for aircraft that the model was not trained on."""
        levels, index = np.unique(predicted, return_inverse=True)
        mass, rate = np.bincount(index, weight).astype(float), np.average(y, weights=weight)
        curves = []
        for count in range(1, max(int(y.max()), 1) + 1):
            hits = np.bincount(index, weight * (y >= count)).astype(float)
            centres, steps = _isotonic(levels, hits, mass)
            knots = np.unique([*centres, *np.quantile(levels, np.linspace(0, 1, _KNOTS))])
            # Rows are in flown order, so each failure marks one run of them.
            failures = np.count_nonzero(np.diff(1 * (y >= count), prepend=0) == 1)
            smooth = _EVEN_FAILURES / (_EVEN_FAILURES + failures)
            chances = (1 - smooth) * np.interp(knots, centres, steps)
            chances += smooth * _logistic(levels, hits, mass, rate, knots)
            curves.append((knots.tolist(), isotonic_regression(chances).x.tolist()))
        return cls(curves, confidence)

    def estimate(self, predicted: Floats) -> Estimate:
        """Each end of the interval leaves out at most half of what the confidence allows."""
        at_least = np.minimum.accumulate([np.interp(predicted, *curve) for curve in self.curves])
        tail = (1 - self.confidence) / 2
        return Estimate(
            expected=at_least.sum(axis=0),
            lower=np.sum(at_least >= 1 - tail, axis=0),
            upper=np.sum(at_least > tail, axis=0),
            probability=at_least[0],
        )


def _isotonic(levels: Floats, hits: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return each step's mean prediction and its chance."""
    starts = isotonic_regression(hits / mass, weights=mass).blocks[:-1]
    sizes = np.add.reduceat(mass, starts)
    # One more row at the overall rate keeps a step from claiming certainty.
    chances = (np.add.reduceat(hits, starts) + hits.sum() / mass.sum()) / (sizes + 1)
    return np.add.reduceat(mass * levels, starts) / sizes, isotonic_regression(chances, weights=sizes).x


def _logistic(levels: Floats, hits: Floats, mass: Floats, rate: float, knots: Floats) -> Floats:
    """Return a smooth curve's chances at the knots. Its slopes lean to those of a sound prediction."""

    def terms(predicted: Floats) -> Floats:
        return np.array([np.ones(len(predicted)), np.log(predicted + 0.1 * rate + 1e-9), predicted]).T

    X, prior, pull = terms(levels), np.array([0.0, 1.0, 2.0]), np.array([1e-3, 30, 30])

    def loss(slopes: Floats) -> tuple[float, Floats]:
        odds, off = np.einsum("ri,i->r", X, slopes), slopes - prior
        value = np.sum(mass * np.logaddexp(0, odds) - hits * odds) + np.sum(pull * off**2) / 2
        return value, np.einsum("ri,r->i", X, mass * expit(odds) - hits) + pull * off

    return expit(np.einsum("ri,i->r", terms(knots), minimize(loss, prior, jac=True, method="L-BFGS-B").x))
