"""Growth of an M5 tree, by the splits that most reduce the target's standard deviation."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers

MIN_ROWS = 4
MIN_DEVIATION = 0.05
# Unbounded, the criterion peels a few rows at a time off a noisy target, and growth takes quadratic time.
MIN_SIDE = 0.2

Order = NDArray[np.int32]


class Grown(NamedTuple):
    """Nodes as flat arrays, parents first.

    Rows at or under a node's ``threshold`` go to node ``left``, the others to ``left + 1``. A leaf has -1
    for ``column``. The training rows of a node are ``rows[start:stop]``.
    """

    column: Integers
    threshold: Floats
    left: Integers
    start: Integers
    stop: Integers
    rows: Order


def sorted_rows(X: Floats) -> Order:
    """Return the rows in the order of each column, with shape (n_columns, n_rows)."""
    return np.ascontiguousarray(np.argsort(X.T, axis=1, kind="stable"), dtype=np.int32)


def grow(X: Floats, order: Order, y: Floats, weight: Floats, deviation: float) -> Grown:
    """Grow a tree on the rows of positive weight. ``deviation`` is that of the whole target."""
    order = order[(weight > 0)[order]].reshape(len(order), -1)
    column, left, start, stop = np.full((4, 2 * order.shape[1]), -1, dtype=np.int64)
    threshold = np.zeros(len(column))
    start[0], stop[0] = 0, order.shape[1]
    n = _grow(X, order, y, weight, MIN_DEVIATION * deviation, column, threshold, left, start, stop)
    return Grown(column[:n], threshold[:n], left[:n], start[:n], stop[:n], order[0])


@numba.njit(cache=True, nogil=True)
def _grow(
    X: Floats,
    order: Order,
    y: Floats,
    weight: Floats,
    floor: float,
    column: Integers,
    threshold: Floats,
    left: Integers,
    start: Integers,
    stop: Integers,
) -> int:
    """Fill in the nodes and return their number. Each node's stretch of ``order`` stays sorted."""
    spare = np.empty(len(y), np.int32)
    goes_left = np.empty(len(y), np.int32)
    node, nodes = -1, 1
    while node + 1 < nodes:
        node += 1
        first, last = start[node], stop[node]
        if last - first < MIN_ROWS:
            continue
        best, n_left = _best_split(X, order, first, last, y, weight, floor)
        if best < 0:
            continue
        middle = first + n_left
        below, above = X[order[best, middle - 1], best], X[order[best, middle], best]
        halfway = (below + above) / 2
        column[node], threshold[node], left[node] = best, halfway if halfway < above else below, nodes
        start[nodes], stop[nodes], start[nodes + 1], stop[nodes + 1] = first, middle, middle, last
        nodes += 2
        for i in range(first, last):
            goes_left[order[best, i]] = i < middle
        for j in range(len(order)):
            rows, kept = order[j, first:last], 0
            for i in range(len(rows)):
                # Writing to both sides spares a branch that cannot be predicted.
                row = rows[i]
                rows[kept] = spare[i - kept] = row
                kept += goes_left[row]
            for i in range(kept, len(rows)):
                rows[i] = spare[i - kept]
    return nodes


@numba.njit(cache=True, nogil=True)
def _best_split(
    X: Floats, order: Order, first: int, last: int, y: Floats, weight: Floats, floor: float
) -> tuple[int, int]:
    """Return the column and the number of rows that go left, or -1 and 0 for a leaf."""
    origin = y[order[0, first]]
    count = total = squares = 0.0
    for row in order[0, first:last]:
        w, d = weight[row], y[row] - origin
        count, total, squares = count + w, total + w * d, squares + w * d * d
    least = _spread(count, total, squares)
    best, n_left = -1, 0
    if least <= floor * count:
        return best, n_left
    side = max(1, int(MIN_SIDE * (last - first)))
    for j in range(len(order)):
        rows = order[j, first:last]
        c = t = s = 0.0
        for i in range(len(rows) - side):
            w, d = weight[rows[i]], y[rows[i]] - origin
            c, t, s = c + w, t + w * d, s + w * d * d
            if i + 1 >= side:
                spread = _spread(c, t, s) + _spread(count - c, total - t, squares - s)
                if spread < least and X[rows[i], j] < X[rows[i + 1], j]:
                    least, best, n_left = spread, j, i + 1
    return best, n_left


@numba.njit(cache=True, nogil=True)
def _spread(count: float, total: float, squares: float) -> float:
    """Return the standard deviation times the weight."""
    return np.sqrt(max(count * squares - total * total, 0.0))
