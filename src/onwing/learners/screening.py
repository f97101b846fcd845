"""Choosing the inputs worth learning from, out of thousands."""

from collections.abc import Sequence

import numpy as np

from onwing.learners.base import Floats, Integers
from onwing.learners.binning import FIRST_BIN, Binned
from onwing.learners.splitting import column_gains, fill_histogram

SCREENING_BINS = 16
_LEAST_WEIGHT = 10.0


def screen(gains: Floats, inputs: Sequence[Sequence[int]], keep: int) -> list[int]:
    """Return, in their own order, the ``keep`` inputs whose columns have the highest ``gains``.

    An input is a column, or a (mean, variance) pair, which is kept whole.
    """
    each = gains.tolist()
    best = np.array([max(each[column] for column in columns) for columns in inputs])
    return sorted(np.argsort(-best, kind="stable")[:keep].tolist())


def steady_gains(binned: Binned, y: Floats, weight: Floats, halves: Integers) -> Floats:
    """Return what each column's best single split gains.

    It is judged in the one of the two ``halves`` of the groups where it gains less, so that a few
    aircraft cannot carry it.
    """
    columns, gradient = np.arange(len(binned.edges)), weight * (np.average(y, weights=weight) - y)
    histogram, found = np.empty((FIRST_BIN + binned.edges.shape[1], len(columns), 2)), []
    for half in np.unique(halves):
        rows = np.flatnonzero(halves == half)
        sums = fill_histogram(binned.codes, rows, columns, gradient, weight, histogram, None)
        found.append(column_gains(histogram, *sums, _LEAST_WEIGHT, 0.0, np.ones(len(histogram), bool)))
    return np.min([gains for gains in found if gains.any()] or found, axis=0)
