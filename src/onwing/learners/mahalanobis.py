"""How unusual a (mean, variance) pair is: the paper's statistic T (equation 2), over its factor r."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numba import njit

from onwing.learners.base import Floats, flat

# The 95% point of chi-square with two degrees of freedom.
CONTROL_LIMIT = 5.991464547107979

# So many rows stay in the cache while each ellipse takes its turn.
_BLOCK = 64

Pairs = Sequence[tuple[int, int]]


class Ellipse(NamedTuple):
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


def fit_ellipses(X: Floats, weight: Floats, pairs: Pairs) -> list[Ellipse]:
    """Return an ellipse for each pair that has both its values in a weight of three rows or more."""
    fitted = _fit(*flat(X), weight, np.array(pairs, np.int64).reshape(-1, 2)).tolist()
    return [Ellipse(*pair, *numbers) for pair, numbers in zip(pairs, fitted, strict=True) if numbers[2] >= 0]


@njit(cache=True, nogil=True)
def _fit(X: Floats, row_step: int, column_step: int, weight: Floats, pairs: np.ndarray) -> Floats:
    fitted = np.empty((len(pairs), 5))
    fitted[:] = np.nan
    means, variances, weights = np.empty(len(weight)), np.empty(len(weight)), np.empty(len(weight))
    for pair in range(len(pairs)):
        known, mass, mean, variance = 0, 0.0, 0.0, 0.0
        for row in range(len(weight)):
            m = X[row * row_step + pairs[pair, 0] * column_step]
            v = X[row * row_step + pairs[pair, 1] * column_step]
            if m == m and v == v:
                means[known], variances[known], weights[known] = m, v, weight[row]
                # Summed about the first row, so that a constant has a spread of exactly zero.
                mass += weight[row]
                mean += weight[row] * (m - means[0])
                variance += weight[row] * (v - variances[0])
                known += 1
        if mass < 3:
            continue
        mean, variance = means[0] + mean / mass, variances[0] + variance / mass
        mm = mv = vv = 0.0
        for row in range(known):
            dm, dv, share = means[row] - mean, variances[row] - variance, weights[row] / (mass - 1)
            mm, mv, vv = mm + share * dm * dm, mv + share * dm * dv, vv + share * dv * dv
        a, slope = (1 / np.sqrt(mm), mv / mm) if mm > 0 else (0.0, 0.0)
        unexplained = vv - slope * mv
        b = 1 / np.sqrt(unexplained) if unexplained > 1e-10 * vv else 0.0
        own = fitted[pair]
        own[0], own[1], own[2], own[3], own[4] = mean, variance, a, b, -b * slope
    return fitted


def distances(X: Floats, ellipses: Sequence[Ellipse]) -> Floats:
    """Return each row's squared distance from each centre; NaN if either value is missing."""
    numbers = np.fromiter(chain.from_iterable(ellipses), np.float64).reshape(-1, len(Ellipse._fields))
    return _distances(*flat(X), len(X), numbers).T


@njit(cache=True, nogil=True)
def _distances(X: Floats, row_step: int, column_step: int, rows: int, ellipses: Floats) -> Floats:
    found = np.empty((len(ellipses), rows))
    for first in range(0, rows, _BLOCK):
        for index in range(len(ellipses)):
            own = ellipses[index]
            means, variances = int(own[0]) * column_step, int(own[1]) * column_step
            mean, variance, a, b, c = own[2], own[3], own[4], own[5], own[6]
            for row in range(first, min(first + _BLOCK, rows)):
                dm = X[np.uint64(row * row_step + means)] - mean
                dv = X[np.uint64(row * row_step + variances)] - variance
                along, across = a * dm, b * dv + c * dm
                found[index, np.uint64(row)] = along * along + across * across
    return found
