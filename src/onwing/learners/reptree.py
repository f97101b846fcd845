"""REPTree: scikit-learn's tree, pruned by its error on held-out groups. X must be standardised."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from onwing.learners.base import Floats, Integers, Sample
from onwing.learners.holdout import held_out

MIN_LEAF_ROWS = 2
PARTS = 3


@dataclass(frozen=True)
class RepTree:
    """The tree as grown, and for each of its nodes the prediction of the pruned tree's leaf above it."""

    grown: DecisionTreeRegressor
    values: Floats
    leaves: int

    def predict(self, X: Floats) -> Floats:
        return self.values[self.grown.apply(X.astype(np.float32), check_input=False)]


def fit_reptree(sample: Sample, rng: np.random.Generator) -> RepTree:
    """Grow on two thirds of the groups, prune on the rest, and take the leaves' means over all rows."""
    X, y, weight = sample.X.astype(np.float32), sample.y, sample.weight
    held = held_out(sample.groups, PARTS, rng)
    grown = DecisionTreeRegressor(min_samples_leaf=MIN_LEAF_ROWS, random_state=int(rng.integers(2**31)))
    grown.fit(X[~held], y[~held], weight[~held], check_input=False)
    tree, reached = grown.tree_, grown.apply(X, check_input=False)
    owner = reduced_error_owners(
        tree.children_left, tree.children_right, tree.value.ravel(), reached[held], y[held], weight[held]
    )
    count, total = (np.bincount(owner[reached], w, len(owner)) for w in (weight, weight * y))
    means = np.divide(total, count, out=np.zeros(len(owner)), where=count > 0)
    return RepTree(grown, means[owner], int(np.count_nonzero(count)))


def reduced_error_owners(
    left: Integers, right: Integers, value: Floats, reached: Integers, y: Floats, weight: Floats
) -> Integers:
    """Cut each subtree that does no better than its root on the held-out rows.

    Parameters
    ----------
    left, right, value : of shape (n_nodes,), parents first. A leaf's children are -1.
    reached, y, weight : of shape (n_held_out,). ``reached`` is each row's leaf.

    Returns
    -------
    For each node, the highest cut node above it, or else itself.
    """
    count, total = (np.bincount(reached, w, len(value)) for w in (weight, weight * y))
    parents = np.flatnonzero(left >= 0)
    for node in parents[::-1]:
        count[node] = count[left[node]] + count[right[node]]
        total[node] = total[left[node]] + total[right[node]]
    # The squared error, less the sum of y squared, which is the same with and without the cut.
    error = value * (count * value - 2 * total)
    cut = np.zeros(len(value), dtype=np.bool_)
    for node in parents[::-1]:
        below = error[left[node]] + error[right[node]]
        cut[node], error[node] = error[node] <= below, min(error[node], below)
    owner = np.arange(len(value))
    for node in parents:
        if cut[owner[node]]:
            owner[left[node]] = owner[right[node]] = owner[node]
    return owner
