"""Cost-complexity pruning, with the price of a leaf chosen on held-out groups."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.learners.binning import Codes
from onwing.learners.growing import Grown, leaves_of
from onwing.learners.nodes import LEAF

# The CCM is RMSE + gamma * leaves, where gamma is this share of the mean rule's RMSE.
GAMMA = 0.002

# Prices of a leaf, as shares of the mean rule's squared error: from one at which no split pays.
PRICES = np.geomspace(1.001, 1e-4, 48)


class Pruned(NamedTuple):
    """``kept`` says which nodes stay split. A node counts only if those above it do too."""

    kept: NDArray[np.bool_]
    ccm: float


def kept_splits(tree: Grown, prices: Floats) -> NDArray[np.bool_]:
    """Say which splits pay for the leaves under them, at each price of a leaf in squared error.

    Returns
    -------
    ndarray of shape (n_nodes, n_prices).
    """
    return _profits(tree.left, tree.gain, prices) > 0


@njit(cache=True, nogil=True)
def _profits(left: Integers, gain: Floats, prices: Floats) -> Floats:
    profit = np.zeros((len(left), len(prices)))
    for node in range(len(left) - 1, -1, -1):
        child = left[node]
        for at in range(0 if child == LEAF else len(prices)):
            profit[node, at] = max(gain[node] - prices[at] + profit[child, at] + profit[child + 1, at], 0.0)
    return profit


def over_leaves(tree: Grown, kept: NDArray[np.bool_], values: Floats) -> Floats:
    """Sum the nodes' values over the leaves of each pruned tree."""
    return _sum_upwards(tree.left, kept, np.repeat(values[:, None], kept.shape[1], axis=1))[0]


@njit(cache=True, nogil=True)
def _sum_upwards(left: Integers, kept: NDArray[np.bool_], sums: Floats) -> Floats:
    """Give each kept split the sum of its children, in place."""
    for node in range(len(left) - 1, -1, -1):
        child = left[node]
        for at in range(0 if child == LEAF else sums.shape[1]):
            if kept[node, at]:
                sums[node, at] = sums[child, at] + sums[child + 1, at]
    return sums


def errors_by_price(
    tree: Grown, codes: Codes, rows: Integers, y: Floats, weight: Floats, variance: float
) -> Floats:
    """Return the squared error on some rows of the tree as pruned at each of ``PRICES``."""
    reached, y, weight = leaves_of(tree, codes, rows), y[rows], weight[rows]
    powers = [np.bincount(reached, weight * y**power, len(tree.left)) for power in range(3)]
    sums = _sum_upwards(tree.left, np.ones((len(tree.left), 3), bool), np.stack(powers, 1, dtype=np.float64))
    errors = np.maximum(sums[:, 2] - 2 * tree.value * sums[:, 1] + tree.value**2 * sums[:, 0], 0)
    return over_leaves(tree, kept_splits(tree, PRICES * variance * tree.hessian[0]), errors)


def prune(tree: Grown, squared_errors: Floats, variance: float, gamma: float) -> Pruned:
    """Choose the subtree with the lowest CCM, given the mean squared error at each of ``PRICES``."""
    kept = kept_splits(tree, PRICES * variance * tree.hessian[0])
    leaves = over_leaves(tree, kept, np.ones(len(tree.left)))
    ccm = np.sqrt(squared_errors) + gamma * np.sqrt(variance) * leaves
    best = np.argmax(ccm <= ccm.min() * (1 + 1e-7))
    return Pruned(kept[:, best], float(ccm[best]))
