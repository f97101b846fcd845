"""Turning columns into one-byte codes, once, so that the grower only counts.

A code below ``MISSING`` is a bin: bin b holds the values up to ``edges[b]``. ``OUTLIER`` is
added to the code of a value that is to be left out of its column's threshold search.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats

Codes = NDArray[np.uint8]

MISSING = 127
OUTLIER = 128
SLOTS = 256

_SAMPLE_ROWS_PER_BIN = 32


def bin_columns(X: Floats, bins: int = MISSING) -> Codes:
    """Bin each column at its quantiles.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
    bins : at most 127.

    Returns
    -------
    ndarray of shape (n_columns, n_rows)
    """
    columns = np.ascontiguousarray(X.T)
    stride = max(1, len(X) // (bins * _SAMPLE_ROWS_PER_BIN))
    return _encode(columns, np.sort(columns[:, ::stride], axis=1), bins)


@njit(cache=True, nogil=True)
def _encode(columns: Floats, ordered: Floats, bins: int) -> Codes:
    codes = np.empty(columns.shape, np.uint8)
    first_step = 1
    while 2 * first_step < bins:
        first_step *= 2
    edges = np.empty(2 * first_step)
    for column in range(len(columns)):
        known = 0
        for value in ordered[column]:
            known += value == value
        edges[:] = np.inf
        if known:
            # The first edge is the least value, so that a rare low value gets a bin of its own.
            for edge in range(bins - 1):
                edges[edge] = ordered[column, edge * known // (bins - 1)]
        for row in range(columns.shape[1]):
            value = columns[column, row]
            code, step = np.uint64(0), np.uint64(first_step)
            while step:
                code += step * np.uint64(edges[code + step - np.uint64(1)] < value)
                step >>= np.uint64(1)
            codes[column, row] = code if value == value else MISSING
    return codes
