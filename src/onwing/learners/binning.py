"""Turning columns into one-byte codes, once, so that the grower only counts.

Bins' edges are round numbers. They are the trees' thresholds, so a printed rule is the model
itself and not a rounding of it.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats, flat, thinned

Codes = NDArray[np.uint8]

MISSING, OUTLIER, FIRST_BIN = 0, 1, 2
BINS = 64

SAMPLE_ROWS = 8192
# Values are encoded a block at a time: first into one of so many stretches of bins, and then within it.
_BLOCK, _STRETCHES = 64, 16
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
# Columns are sorted in batches of so many values, which stay in the cache.
_SORTED_AT_ONCE = 2**16


class Binned(NamedTuple):
    """Columns as codes.

    Attributes
    ----------
    codes : ndarray of shape (n_rows, n_columns). ``MISSING``, or ``FIRST_BIN`` plus the bin.
    searched : the same, but with ``OUTLIER`` for values that have no say in their column's thresholds.
    edges : ndarray of shape (n_columns, n_bins). Bin b holds the values up to ``edges[:, b]``.
    """

    codes: Codes
    searched: Codes
    edges: Floats


def bin_columns(X: Floats, bins: int = BINS) -> Binned:
    codes, edges = np.empty(X.shape, np.uint8), find_edges(X, bins)
    encode(X, edges, codes, 0)
    return Binned(codes, codes, edges)


def find_edges(X: Floats, bins: int) -> Floats:
    """Return edges near each column's quantiles: closer in the tails, where failures are.

    At most ``SAMPLE_ROWS`` rows are looked at. ``bins`` is at most 254. A column with no more values than
    that gets a bin for each.
    """
    some = thinned(len(X), SAMPLE_ROWS) if len(X) > SAMPLE_ROWS else slice(None)
    shares = (1 - np.cos(np.pi * (np.arange(bins) + 0.5) / bins)) / 2
    edges, step = np.empty((X.shape[1], bins)), _SORTED_AT_ONCE // max(1, min(len(X), SAMPLE_ROWS))
    for first in range(0, len(edges), step):
        ordered = np.array(X[some, first : first + step].T, order="C")
        ordered.sort()
        edges[first : first + step] = _edges(ordered, shares)
    return edges


@njit(cache=True, nogil=True)
def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits in the middle half of a gap."""
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    if 1e-20 < slack < 1e20:
        coarsest = -math.floor(math.log10(slack)) - 1
        for digits in range(coarsest, coarsest + 2):
            scale = _POWERS_OF_TEN[abs(digits)]
            rounded = np.rint(middle * scale) / scale if digits > 0 else np.rint(middle / scale) * scale
            if abs(rounded - middle) <= slack and low <= rounded < high:
                return rounded + 0.0
    return low


@njit(cache=True, nogil=True)
def _edges(ordered: Floats, shares: Floats) -> Floats:
    bins = len(shares)
    edges = np.empty((len(ordered), bins))
    edges[:] = np.inf
    for column in range(len(ordered)):
        values, known, gaps = ordered[column], 0, 0
        for index in range(len(values)):
            known += values[index] == values[index]
        for index in range(1, known):
            gaps += values[index] > values[index - 1]
        high = 0
        for edge in range(bins - 1 if known else 0):
            low = high
            if gaps >= bins:
                low, high = max(high, int(shares[edge] * known)), max(high, int(shares[edge + 1] * known))
            while high < known and values[high] == values[low]:
                high += 1
            if high == known:
                # Rows outside the sample may lie above all of it.
                edges[column, edge] = values[low]
                break
            edges[column, edge] = _roundest(values[low], values[high])
    return edges


def encode(X: Floats, edges: Floats, codes: Codes, first_column: int) -> None:
    """Write the codes of ``X`` into ``codes``, from one of its columns on."""
    padded = np.full((len(edges), max(_STRETCHES, 1 << (edges.shape[1] - 1).bit_length())), np.inf)
    padded[:, : edges.shape[1]] = edges
    _encode(*flat(X), padded, codes, first_column)


@njit(cache=True, nogil=True)
def _encode(
    X: Floats, row_step: int, column_step: int, edges: Floats, codes: Codes, first_column: int
) -> None:
    values, found = np.zeros(_BLOCK), np.zeros(_BLOCK, np.uint64)
    stretch = edges.shape[1] // _STRETCHES
    for first in range(0, len(codes), _BLOCK):
        rows = min(_BLOCK, len(codes) - first)
        for column in range(len(edges)):
            own = edges[column]
            for row in range(rows):
                values[row] = X[np.uint64((first + row) * row_step + column * column_step)]
            for row in range(_BLOCK):
                passed = 0
                for end in range(1, _STRETCHES):
                    passed += own[np.uint64(end * stretch - 1)] < values[row]
                found[row] = passed * stretch
            # A block's binary searches take each step together, so that none waits for another.
            step = np.uint64(stretch // 2)
            while step:
                for row in range(_BLOCK):
                    found[row] += step * np.uint64(own[found[row] + step - np.uint64(1)] < values[row])
                step >>= np.uint64(1)
            for row in range(rows):
                code = np.uint8(found[row] + np.uint64(FIRST_BIN)) * np.uint8(values[row] == values[row])
                codes[np.uint64(first + row), np.uint64(first_column + column)] = code
