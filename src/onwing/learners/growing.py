"""The histogram tree grower: best first, on any loss's gradients and hessians."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.learners.binning import MISSING, OUTLIER, SLOTS, Codes
from onwing.learners.splitting import best_split, fill_histogram

LEAF = -1

# Gains that agree this closely are a tie, which rounding must not decide: the earlier column wins.
_TIE = 1 + 1e-9


class Grown(NamedTuple):
    """A tree on binned columns, as flat arrays over its nodes. Children come after their parent.

    Attributes
    ----------
    left : the left child, or ``LEAF``. The right child is the node after it.
    last_bin : the last bin that goes left.
    gradient, hessian : their sums over the node's rows; the node's value is ``-gradient / hessian``.
    start, stop : the node's rows are ``rows[start:stop]``.
    """

    left: Integers
    column: Integers
    last_bin: Integers
    missing_left: NDArray[np.bool_]
    gain: Floats
    gradient: Floats
    hessian: Floats
    start: Integers
    stop: Integers
    rows: Integers


def grow(
    codes: Codes,
    rows: Integers,
    gradient: Floats,
    hessian: Floats,
    max_leaves: int,
    min_split: int,
    min_leaf: float,
) -> Grown:
    """Grow a tree on some rows, always splitting the leaf that gains the most.

    Parameters
    ----------
    codes : ndarray of shape (n_columns, n_rows)
    gradient, hessian : ndarray of shape (n_rows,). For squared loss, ``-weight * y`` and ``weight``.
    min_split : a node with fewer rows is not split.
    min_leaf : the least sum of hessians in a leaf.
    """
    rows = rows.astype(np.int64)
    *arrays, nodes = _grow(codes, rows, gradient, hessian, max_leaves, min_split, float(min_leaf))
    return Grown._make([*(array[:nodes] for array in arrays), rows])


@njit(cache=True, nogil=True)
def _goes_left(code: int, last_bin: int, missing_left: bool) -> bool:
    code &= OUTLIER - 1
    return missing_left if code == MISSING else code <= last_bin


@njit(cache=True, nogil=True)
def _partition(codes: Codes, rows: Integers, last_bin: int, missing_left: bool) -> int:
    """Move the rows that go left to the front, keeping their order, and return how many they are."""
    right = np.empty(len(rows), np.int64)
    lefts = rights = 0
    for row in rows:
        goes_left = _goes_left(codes[row], last_bin, missing_left)
        rows[lefts] = right[rights] = row
        lefts += goes_left
        rights += not goes_left
    for index in range(rights):
        rows[lefts + index] = right[index]
    return lefts


@njit(cache=True, nogil=True)
def _measure(
    codes: Codes, rows: Integers, gradient: Floats, hessian: Floats, histograms: Floats
) -> tuple[float, float]:
    """Fill one node's histograms, and return its sums of gradients and of hessians."""
    own_gradient, own_hessian = np.empty(len(rows)), np.empty(len(rows))
    total = weight = 0.0
    for index in range(len(rows)):
        own_gradient[index], own_hessian[index] = gradient[rows[index]], hessian[rows[index]]
        total += own_gradient[index]
        weight += own_hessian[index]
    for column in range(len(codes)):
        fill_histogram(codes[column], rows, own_gradient, own_hessian, histograms[column])
    return total, weight


@njit(cache=True, nogil=True)
def _grow(
    codes: Codes,
    rows: Integers,
    gradient: Floats,
    hessian: Floats,
    max_leaves: int,
    min_split: int,
    min_leaf: float,
) -> tuple:
    size = 2 * max_leaves - 1
    left, column, last_bin = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    start, stop, slot = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    gain, total, weight = np.zeros(size), np.zeros(size), np.zeros(size)
    missing_left = np.zeros(size, np.bool_)
    histograms = np.empty((max_leaves, len(codes), SLOTS, 3))
    left[:] = LEAF

    stop[0] = len(rows)
    total[0], weight[0] = _measure(codes, rows[: stop[0]], gradient, hessian, histograms[0])
    searched, nodes = 0, 1
    while nodes < size:
        for node in range(searched, nodes):
            if stop[node] - start[node] >= min_split:
                # What rounding leaves of the gain in a node whose rows all have one value.
                gain[node] = floor = 1e-12 * (total[0] ** 2 / weight[0] + total[node] ** 2 / weight[node])
                for candidate in range(len(codes)):
                    found, found_bin, found_left = best_split(histograms[slot[node], candidate], min_leaf)
                    if found > gain[node] * _TIE:
                        gain[node], column[node] = found, candidate
                        last_bin[node], missing_left[node] = found_bin, found_left
                if gain[node] == floor:
                    gain[node] = 0.0
        searched = nodes

        parent, best = -1, 0.0
        for node in range(nodes):
            if left[node] == LEAF and gain[node] > best:
                parent, best = node, gain[node]
        if parent < 0:
            break
        own = rows[start[parent] : stop[parent]]
        lefts = _partition(codes[column[parent]], own, last_bin[parent], missing_left[parent])
        left[parent] = nodes
        start[nodes], stop[nodes] = start[parent], start[parent] + lefts
        start[nodes + 1], stop[nodes + 1] = stop[nodes], stop[parent]

        # Only the smaller child is counted; the larger is what is left of its parent.
        small, large = (nodes, nodes + 1) if 2 * lefts <= len(own) else (nodes + 1, nodes)
        slot[small], slot[large] = (nodes + 1) // 2, slot[parent]
        total[small], weight[small] = _measure(
            codes, rows[start[small] : stop[small]], gradient, hessian, histograms[slot[small]]
        )
        total[large], weight[large] = total[parent] - total[small], weight[parent] - weight[small]
        remainder, counted = histograms[slot[large]].ravel(), histograms[slot[small]].ravel()
        for index in range(len(remainder)):
            remainder[index] -= counted[index]
        nodes += 2
    return left, column, last_bin, missing_left, gain, total, weight, start, stop, nodes


def node_errors(tree: Grown, codes: Codes, rows: Integers, y: Floats, weight: Floats) -> Floats:
    """Return the squared error that each node's value makes on those of the rows that reach it."""
    values = -tree.gradient / tree.hessian
    return _node_errors(
        tree.left, tree.column, tree.last_bin, tree.missing_left, values, codes, rows, y, weight
    )


@njit(cache=True, nogil=True)
def _node_errors(
    left: Integers,
    column: Integers,
    last_bin: Integers,
    missing_left: NDArray[np.bool_],
    values: Floats,
    codes: Codes,
    rows: Integers,
    y: Floats,
    weight: Floats,
) -> Floats:
    errors = np.zeros(len(left))
    for row in rows:
        node = 0
        while True:
            errors[node] += weight[row] * (y[row] - values[node]) ** 2
            if left[node] == LEAF:
                break
            node = left[node] + (not _goes_left(codes[column[node], row], last_bin[node], missing_left[node]))
    return errors
