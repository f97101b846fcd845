"""The histogram tree grower: best first, on any loss's gradients and hessians."""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.learners.binning import FIRST_BIN, Binned, Codes
from onwing.learners.nodes import LEAF, divide, goes_left, root_of, rows_of, take_best
from onwing.learners.splitting import TIE, Cuts, add_rows, best_split, fill_histogram

# Leaves whose offers agree this closely are split in the order in which they were made.
_LEVEL = 1 + 1e-9


class Limits(NamedTuple):
    """When to stop growing. ``min_split`` and ``min_leaf`` are sums of hessians.

    ``ridge`` is added to each node's hessian, which shrinks its value.
    """

    max_leaves: int
    min_split: float
    min_leaf: float
    ridge: float = 0.0


class Grown(NamedTuple):
    """A tree on binned columns, as flat arrays over its nodes. Children come after their parent.

    Attributes
    ----------
    left : the left child, or ``LEAF``. The right child is the node after it.
    last_code : the last code that goes left.
    gain : the split's fall in twice the loss; 0 at a leaf.
    value : the step that lowers the loss most over the node's rows.
    start, stop : the node's rows are ``rows[start:stop]``.
    """

    left: Integers
    column: Integers
    last_code: Integers
    missing_left: NDArray[np.bool_]
    gain: Floats
    value: Floats
    hessian: Floats
    start: Integers
    stop: Integers
    rows: Integers

    def thresholds(self, edges: Floats) -> Floats:
        return edges[self.column, self.last_code - FIRST_BIN]


def grow(
    binned: Binned,
    rows: Integers,
    gradient: Floats,
    hessian: Floats,
    limits: Limits,
    columns: Integers | None = None,
    cuts: Cuts | None = None,
) -> Grown:
    """Grow a tree on some rows and columns, always splitting the leaf that gains the most.

    Parameters
    ----------
    gradient, hessian : of shape (n_rows,). For squared loss, ``weight * (fitted - y)`` and ``weight``.
    cuts : for each code, whether a split may fall just after it. By default any may.
    """
    rows = rows.astype(np.int64)
    columns = np.arange(len(binned.edges)) if columns is None else columns
    most = max(1, min(limits.max_leaves, len(rows)))
    histograms = np.empty((most, FIRST_BIN + binned.edges.shape[1], len(columns), 2))
    cuts = np.ones(histograms.shape[1], bool) if cuts is None else cuts
    # Sums of the same weights in another order must fall on the same side of a limit.
    least = (limits.min_split / TIE, limits.min_leaf / TIE, float(limits.ridge))
    arrays = _grow(binned.codes, binned.searched, rows, columns, cuts, gradient, hessian, histograms, *least)
    return Grown._make([*arrays, rows])


@njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    codes: Codes,
    searched: Codes,
    rows: Integers,
    columns: Integers,
    cuts: Cuts,
    gradient: Floats,
    hessian: Floats,
    histograms: Floats,
    min_split: float,
    min_leaf: float,
    ridge: float,
) -> tuple:
    size, bags, least = 2 * len(histograms) - 1, (rows,), max(min_split, 2 * min_leaf)
    nodes, slot = root_of(bags, size), np.zeros(size, np.int64)
    gain, total, weight = np.zeros(size), np.zeros(size), np.zeros(size)
    total[0], weight[0] = fill_histogram(searched, rows, columns, gradient, hessian, histograms[0], None)

    offers = [(0.0, 0)][:0]
    # Given a plain 1, numba would compile ``divide`` for that number too.
    seen, n, slots, noise = 0, np.int64(1).item(), 1, 0.0
    while n < size:
        for node in range(seen, n):
            if weight[node] < least:
                continue
            offer, place, nodes.last_code[node], nodes.missing_left[node] = best_split(
                histograms[slot[node]], total[node], weight[node], min_leaf, ridge, cuts, 0.0, noise
            )
            if place >= 0:
                nodes.column[node] = columns[place]
                heapq.heappush(offers, (-offer, node))
            if node == 0:
                # What rounding leaves of the gain in a node whose rows all have one value.
                noise = 1e-14 * offer
        if not offers:
            break
        parent = take_best(offers, _LEVEL)
        divide(nodes, parent, n, codes, bags)
        fewer_left = len(rows_of(nodes, n, bags, 0)) <= len(rows_of(nodes, n + 1, bags, 0))
        small, large = (n, n + 1) if fewer_left else (n + 1, n)
        seen, n = n, n + 2

        own, whole = rows_of(nodes, small, bags, 0), histograms[slot[parent]]
        total[small], weight[small] = add_rows(
            searched, own, columns[:0], gradient, hessian, whole, 1.0, None
        )
        total[large], weight[large] = total[parent] - total[small], weight[parent] - weight[small]
        for node in (small, large):
            gain[parent] += total[node] ** 2 / (weight[node] + ridge)
        gain[parent] -= total[parent] ** 2 / (weight[parent] + ridge)

        # Only the smaller child's rows are counted. The larger's histogram is what is left of its parent's.
        slot[large] = slot[parent]
        if n < size and weight[small] >= least:
            slot[small], slots = slots, slots + 1
            fill_histogram(searched, own, columns, gradient, hessian, histograms[slot[small]], None)
            remainder, part = whole.ravel(), histograms[slot[small]].ravel()
            for index in range(len(remainder)):
                remainder[index] -= part[index]
        elif n < size and weight[large] >= least:
            add_rows(searched, own, columns, gradient, hessian, whole, -1.0, None)

    value = np.empty(n)
    for node in range(n):
        value[node] = -total[node] / (weight[node] + ridge)
    splits = nodes.left[:n], nodes.column[:n], nodes.last_code[:n], nodes.missing_left[:n]
    return *splits, gain[:n], value, weight[:n], nodes.start[0, :n], nodes.stop[0, :n]


def leaves_of(tree: Grown, codes: Codes, rows: Integers) -> Integers:
    """Return the node at which each of some rows ends."""
    return _leaves_of(tree.left, tree.column, tree.last_code, tree.missing_left, codes, rows)


@njit(cache=True, nogil=True)
def _leaves_of(
    left: Integers,
    column: Integers,
    last_code: Integers,
    missing_left: NDArray[np.bool_],
    codes: Codes,
    rows: Integers,
) -> Integers:
    reached = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        own, node = codes[np.uint64(rows[index])], np.uint64(0)
        while left[node] != LEAF:
            is_left = goes_left(own[np.uint64(column[node])], last_code[node], missing_left[node])
            node = np.uint64(left[node] + (not is_left))
        reached[index] = node
    return reached
