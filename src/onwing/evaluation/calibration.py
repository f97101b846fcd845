"""From a model's prediction to a probability and an interval, by what followed on held-out aircraft.

For each count k, the chance of at least k failures is fitted as a rising function of the
prediction (isotonic regression). The probability and the interval are both read from that one
distribution, so they agree with each other, whichever learner made the prediction.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression

from onwing.learners.base import Floats, Integers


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
        mass = np.bincount(index, weight)
        curves = []
        for count in range(1, max(int(y.max()), 1) + 1):
            hits = np.bincount(index, weight * (y >= count))
            starts = isotonic_regression(hits / mass, weights=mass).blocks[:-1]
            sizes = np.add.reduceat(mass, starts)
            centres = np.add.reduceat(mass * levels, starts) / sizes
            # One more row at the overall rate keeps a block from claiming certainty.
            chances = (np.add.reduceat(hits, starts) + hits.sum() / mass.sum()) / (sizes + 1)
            curves.append((centres.tolist(), isotonic_regression(chances, weights=sizes).x.tolist()))
        return cls(curves, confidence)

    def estimate(self, predicted: Floats) -> Estimate:
        """Each end of the interval leaves out at most half of what the confidence allows."""
        at_least = np.minimum.accumulate([np.interp(predicted, *curve) for curve in self.curves])
        tail = (1 - self.confidence) / 2
        return Estimate(
            # An expected count cannot be below the chance of at least one.
            expected=np.maximum(predicted, at_least[0]),
            lower=np.sum(at_least >= 1 - tail, axis=0),
            upper=np.sum(at_least > tail, axis=0),
            probability=at_least[0],
        )
