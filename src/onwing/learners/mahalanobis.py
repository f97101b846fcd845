"""How unusual a (mean, variance) pair is: the paper's statistic T (equation 2), over its factor r."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onwing.learners.base import Floats

# The 95% point of chi-square with two degrees of freedom.
CONTROL_LIMIT = 5.991464547107979


@dataclass(frozen=True)
class Ellipse:
    """A pair's centre and covariance, the latter as the Cholesky factor of its inverse.

    The squared Mahalanobis distance is ``(a * dm) ** 2 + (b * dv + c * dm) ** 2``, where ``dm``
    and ``dv`` are the departures from the centre. If the covariance is singular, a direction in
    which the pair never varied adds nothing.
    """

    mean_column: int
    variance_column: int
    mean: float
    variance: float
    a: float
    b: float
    c: float

    @classmethod
    def fit(cls, X: Floats, mean_column: int, variance_column: int) -> Self | None:
        """Return None if fewer than three rows have both values."""
        means, variances = X[:, mean_column], X[:, variance_column]
        known = ~np.isnan(means + variances)
        if (count := np.count_nonzero(known)) < 3:
            return None
        (mean, dm), (variance, dv) = _centred(means[known]), _centred(variances[known])
        # Not BLAS's dot product, whose rounding depends on its number of threads.
        mm, mv, vv = (float(np.sum(u * v)) / (count - 1) for u, v in ((dm, dm), (dm, dv), (dv, dv)))
        a, slope = (mm**-0.5, mv / mm) if mm > 0 else (0.0, 0.0)
        unexplained = vv - slope * mv
        b = unexplained**-0.5 if unexplained > 1e-10 * vv else 0.0
        return cls(mean_column, variance_column, mean, variance, a, b, -b * slope)

    def distance(self, X: Floats) -> Floats:
        """Return each row's squared distance from the centre; NaN if either value is missing."""
        dm, dv = X[:, self.mean_column] - self.mean, X[:, self.variance_column] - self.variance
        along, across = self.a * dm, self.b * dv + self.c * dm
        return along * along + across * across


def _centred(values: Floats) -> tuple[float, Floats]:
    """Centre about the first value, then the mean, so that a constant comes out as exactly zero."""
    shifted = values - values[0]
    offset = shifted.mean()
    return float(values[0] + offset), shifted - offset
