"""Cost-complexity pruning, with the price of a leaf chosen on held-out groups."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers, Sample, group_folds
from onwing.learners.binning import Codes
from onwing.learners.growing import LEAF, Grown, node_errors

# The CCM is RMSE + gamma * leaves, where gamma is this share of the mean rule's RMSE.
GAMMA = 0.002
INNER_FOLDS = 3


def kept_splits(tree: Grown, prices: Floats) -> NDArray[np.bool_]:
    """Say which splits pay for the leaves under them, at each price of a leaf in squared error.

    Returns
    -------
    ndarray of shape (n_nodes, n_prices). A split counts only if those above it are kept too.
    """
    profit = np.zeros((len(tree.left), len(prices)))
    for node in np.flatnonzero(tree.left != LEAF)[::-1]:
        child = tree.left[node]
        profit[node] = np.maximum(tree.gain[node] - prices + profit[child] + profit[child + 1], 0)
    return profit > 0


def over_leaves(tree: Grown, kept: NDArray[np.bool_], values: Floats) -> Floats:
    """Sum the nodes' values over the leaves of each pruned tree."""
    sums = np.repeat(values[:, None], kept.shape[1], axis=1)
    for node in np.flatnonzero(tree.left != LEAF)[::-1]:
        child = tree.left[node]
        sums[node] = np.where(kept[node], sums[child] + sums[child + 1], values[node])
    return sums[0]


def prune(
    tree: Grown, grow_on: Callable[[Integers], Grown], codes: Codes, sample: Sample, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Say which of a tree's splits to keep: those of the subtree with the lowest CCM.

    Flights of one aircraft resemble each other, so training error would keep splits that only tell
    aircraft apart. The RMSE in the CCM is therefore cross-validated by group, where there are two.
    """
    y, weight = sample.y, sample.weight
    variance = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)
    # Per unit of weight, from a price at which no split pays down to next to nothing.
    prices = variance * np.geomspace(1.001, 1e-4, 48)
    kept = kept_splits(tree, prices * weight.sum())

    folds = group_folds(sample.groups, INNER_FOLDS, rng)
    if folds.max() == 0:
        errors = over_leaves(tree, kept, node_errors(tree, codes, tree.rows, y, weight))
    else:
        errors = np.zeros(len(prices))
        for fold in range(folds.max() + 1):
            inner = grow_on(np.flatnonzero(folds != fold))
            held_out = node_errors(inner, codes, np.flatnonzero(folds == fold), y, weight)
            errors += over_leaves(inner, kept_splits(inner, prices * inner.hessian[0]), held_out)
    leaves = over_leaves(tree, kept, np.ones(len(tree.left)))
    return kept[:, np.argmin(np.sqrt(errors / weight.sum()) + GAMMA * np.sqrt(variance) * leaves)]
