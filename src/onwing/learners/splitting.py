"""Histograms of a loss's gradients, and the best split that each offers."""

import numpy as np
from numba import njit

from onwing.learners.base import Floats, Integers
from onwing.learners.binning import MISSING, OUTLIER, SLOTS, Codes

GRADIENT, HESSIAN, ROWS = range(3)


@njit(cache=True, nogil=True)
def fill_histogram(
    codes: Codes, rows: Integers, gradient: Floats, hessian: Floats, histogram: Floats
) -> None:
    """Sum one column's rows into ``histogram``, of shape (SLOTS, 3). The derivatives are those rows' own."""
    histogram[:] = 0.0
    for index in range(len(rows)):
        code = codes[np.uint64(rows[index])]
        histogram[code, GRADIENT] += gradient[index]
        histogram[code, HESSIAN] += hessian[index]
        histogram[code, ROWS] += 1.0


@njit(cache=True, nogil=True)
def _gain(left: float, left_weight: float, total: float, weight: float, least: float) -> float:
    if left_weight < least or weight - left_weight < least:
        return 0.0
    return (left * weight - total * left_weight) ** 2 / (left_weight * (weight - left_weight) * weight)


@njit(cache=True, nogil=True)
def best_split(histogram: Floats, least: float) -> tuple[float, int, bool]:
    """Find one column's best split that leaves a weight of at least ``least`` on each side.

    Outliers have no say in the threshold, but the gain is then measured on every row.

    Returns
    -------
    The fall in twice the loss (0 if there is no split), the last bin that goes left, and whether
    missing values do. Where none is missing, they would follow the heavier side.
    """
    total = weight = stray = stray_weight = 0.0
    for code in range(OUTLIER):
        total += histogram[code, GRADIENT]
        weight += histogram[code, HESSIAN]
        stray += histogram[code + OUTLIER, GRADIENT]
        stray_weight += histogram[code + OUTLIER, HESSIAN]
    any_missing = histogram[MISSING, ROWS] > 0
    missing, missing_weight = histogram[MISSING, GRADIENT], histogram[MISSING, HESSIAN]

    best, best_bin, missing_left = 0.0, -1, False
    left = left_weight = 0.0
    for code in range(MISSING):
        if histogram[code, ROWS] > 0:
            left += histogram[code, GRADIENT]
            left_weight += histogram[code, HESSIAN]
            gain = _gain(left, left_weight, total, weight, least)
            if gain > best:
                best, best_bin, missing_left = gain, code, False
            if any_missing:
                gain = _gain(left + missing, left_weight + missing_weight, total, weight, least)
                if gain > best:
                    best, best_bin, missing_left = gain, code, True

    left, left_weight = (missing, missing_weight) if missing_left else (0.0, 0.0)
    for code in range(best_bin + 1):
        left += histogram[code, GRADIENT] + histogram[code + OUTLIER, GRADIENT]
        left_weight += histogram[code, HESSIAN] + histogram[code + OUTLIER, HESSIAN]
    total, weight = total + stray, weight + stray_weight
    if not any_missing:
        missing_left = 2 * left_weight > weight
    return _gain(left, left_weight, total, weight, least), best_bin, missing_left


@njit(cache=True, nogil=True)
def column_gains(codes: Codes, gradient: Floats, hessian: Floats, least: float) -> Floats:
    """Return what the best single split on each column gains."""
    gains, rows, histogram = np.empty(len(codes)), np.arange(codes.shape[1]), np.empty((SLOTS, 3))
    for column in range(len(codes)):
        fill_histogram(codes[column], rows, gradient, hessian, histogram)
        gains[column] = best_split(histogram, least)[0]
    return gains
