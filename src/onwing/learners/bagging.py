"""One tree of a bootstrap forest: the grower's search on columns drawn at each node, stopped out of bag.

Siblings search different columns, so no histogram can be had by subtraction and none is kept.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit

from onwing.learners.base import Floats, Integers
from onwing.learners.binning import FIRST_BIN, Binned, Codes
from onwing.learners.growing import Grown
from onwing.learners.nodes import LEAF, divide, root_of, rows_of, take_best
from onwing.learners.splitting import TIE, Cuts, best_split, fill_histogram

LAMBDA = 0.9
_AHEAD = 12
_IN_BAG, _OUT_OF_BAG = 0, 1


class BagLimits(NamedTuple):
    """``columns`` are drawn at each node. Growth ends ``patience`` splits past the least out-of-bag loss."""

    columns: int
    min_leaf: float
    min_splits: int
    max_splits: int
    patience: int


class Bagged(NamedTuple):
    """A tree and where the rows fell in it.

    Attributes
    ----------
    tree : keeps no rows, so that a forest's memory does not grow with them.
    values : ndarray of shape (n_nodes, n_targets). The mean, or each class's probability.
    reached : ndarray of shape (n_rows,). Each row's leaf, whether in the bag or out of it.
    """

    tree: Grown
    values: Floats
    reached: Integers


def grow_bagged(
    binned: Binned,
    targets: Floats,
    weight: Floats,
    draws: Integers,
    prior: Floats,
    limits: BagLimits,
    rng: np.random.Generator,
) -> Bagged:
    """Grow a tree best first on the rows that were drawn, and cut it back to its least loss on the others.

    Parameters
    ----------
    targets : of shape (n_targets, n_rows). The response alone, or an indicator of each class.
    draws : how often each row was drawn.
    prior : the root's prior for each class. Empty for a continuous response.
    """
    inside, outside = np.flatnonzero(draws > 0), np.flatnonzero(draws == 0)
    hessian = weight * np.maximum(draws, 1)
    most = min(limits.max_splits, len(inside) - 1)
    fewest = limits.min_splits if len(outside) else most
    cuts = np.ones(FIRST_BIN + binned.edges.shape[1], bool)
    data = (binned.codes, cuts, targets, targets * hessian, hessian, (inside, outside), prior, rng)
    *splits, values, weights, reached = _grow(
        *data, limits.columns, limits.min_leaf / TIE, fewest, most, limits.patience
    )
    none = np.empty(0, np.int64)
    return Bagged(Grown._make([*splits, values[:, -1], weights, none, none, none]), values, reached)


@njit(cache=True, nogil=True)
def _tally(rows: Integers, gradients: Floats, hessian: Floats, sums: Floats) -> float:
    """Write some rows' sum of each target into ``sums``, and return their weight."""
    weight = 0.0
    for target in range(len(sums)):
        own, total, weight = gradients[target], 0.0, 0.0
        for row in rows:
            total += own[np.uint64(row)]
            weight += hessian[np.uint64(row)]
        sums[target] = total
    return weight


@njit(cache=True, nogil=True)
def _varies(target: Floats, rows: Integers) -> bool:
    index = 1
    while index < len(rows) and target[rows[index]] == target[rows[0]]:
        index += 1
    return index < len(rows)


@njit(cache=True, nogil=True, error_model="numpy")
def _search(
    codes: Codes,
    cuts: Cuts,
    targets: Floats,
    gradients: Floats,
    hessian: Floats,
    rows: Integers,
    order: Integers,
    count: int,
    min_leaf: float,
    cells: Floats,
    rng: np.random.Generator,
) -> tuple[float, int, int, bool]:
    """Return the gain, column, last code and side for missing values of a node's best split.

    If the columns drawn offer no split, more are drawn. Of several classes, each is tried against the rest.
    """
    best, column, last, missing_left = 0.0, 0, FIRST_BIN, False
    for first in range(0, len(order), count):
        drawn = order[first : first + count]
        for place in range(first, first + len(drawn)):
            other = place + int(rng.random() * (len(order) - place))
            order[place], order[other] = order[other], order[place]
        histogram = cells[: len(cuts) * len(drawn) * 2].reshape(len(cuts), len(drawn), 2)
        for target in range(1 if len(targets) == 2 else len(targets)):
            if not _varies(targets[target], rows):
                continue
            total, weight = fill_histogram(codes, rows, drawn, gradients[target], hessian, histogram, _AHEAD)
            best, chosen, code, side = best_split(histogram, total, weight, min_leaf, 0.0, cuts, best, 0.0)
            if chosen >= 0:
                column, last, missing_left = drawn[chosen], code, side
        if best > 0:
            break
    return best, column, last, missing_left


@njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    codes: Codes,
    cuts: Cuts,
    targets: Floats,
    gradients: Floats,
    hessian: Floats,
    bags: tuple[Integers, Integers],
    prior: Floats,
    rng: np.random.Generator,
    count: int,
    min_leaf: float,
    min_splits: int,
    max_splits: int,
    patience: int,
) -> tuple:
    size, width = 2 * max_splits + 1, len(targets)
    nodes = root_of(bags, size)
    left, column, last, missing_left, _, _ = nodes
    gain, weight, explained, loss = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    values, priors, sums = np.zeros((size, width)), np.zeros((size, width)), np.zeros(width)
    order, cells = np.arange(codes.shape[1]), np.zeros(len(cuts) * count * 2)

    offers = [(0.0, 0)][:0]
    parent, seen, n, kept, change, least = 0, 0, np.int64(1).item(), 1, 0.0, 0.0
    while True:
        for node in range(seen, n):
            weight[node] = _tally(rows_of(nodes, node, bags, _IN_BAG), gradients, hessian, sums)
            for k in range(len(prior)):
                inherited = LAMBDA * priors[parent, k] + (1 - LAMBDA) * values[parent, k]
                priors[node, k] = inherited if node else prior[k]
            for k in range(width):
                # The priors add up to 1.
                values[node, k] = (sums[k] + priors[node, k]) / (weight[node] + (len(prior) > 0))
                explained[node] += sums[k] ** 2 / weight[node]
            held = _tally(rows_of(nodes, node, bags, _OUT_OF_BAG), gradients, hessian, sums)
            for k in range(width):
                # The squared loss lacks the rows' own squares, which no split changes.
                value = values[node, k]
                loss[node] += -sums[k] * np.log(value) if len(prior) else value * (value * held - 2 * sums[k])
        if n > 1:
            gain[parent] = explained[seen] + explained[seen + 1] - explained[parent]
            change += loss[seen] + loss[seen + 1] - loss[parent]
        if n // 2 <= min_splits or change < least:
            kept, least = n, change
        if n == size or n - kept >= 2 * patience:
            break

        for node in range(seen, n):
            if weight[node] >= 2 * min_leaf:
                rows = rows_of(nodes, node, bags, _IN_BAG)
                offer, column[node], last[node], missing_left[node] = _search(
                    codes, cuts, targets, gradients, hessian, rows, order, count, min_leaf, cells, rng
                )
                if offer > 0:
                    heapq.heappush(offers, (-offer, node))
        if not offers:
            break
        parent = take_best(offers, 1.0)
        divide(nodes, parent, n, codes, bags)
        seen, n = n, n + 2

    n, reached = kept, np.empty(len(hessian), np.int64)
    for node in range(n):
        if left[node] == LEAF or left[node] >= n:
            left[node], column[node], last[node], missing_left[node] = LEAF, 0, FIRST_BIN, False
            gain[node] = 0.0
            for bag in range(len(bags)):
                for row in rows_of(nodes, node, bags, bag):
                    reached[row] = node
    return left[:n], column[:n], last[:n], missing_left[:n], gain[:n], values[:n], weight[:n], reached
