"""A fitted M5 tree: grown, pruned, and smoothed into one linear model for each leaf."""

from dataclasses import dataclass

import numpy as np

from onwing.learners.base import Floats, Integers
from onwing.learners.m5_growing import Order, grow
from onwing.learners.m5_linear import fit_and_prune

SMOOTHING = 15


@dataclass(frozen=True)
class ModelTree:
    """Nodes laid out as in ``Grown``. ``models`` has each leaf's coefficients and, last, its intercept."""

    column: Integers
    threshold: Floats
    left: Integers
    n_rows: Integers
    models: Floats

    @classmethod
    def fit(
        cls, X: Floats, order: Order, y: Floats, weight: Floats, deviation: float, cut_under: int = 0
    ) -> "ModelTree":
        """Fit to the rows of positive weight. The arguments are those of ``grow`` and ``fit_and_prune``."""
        grown = grow(X, order, y, weight, deviation)
        models, column = fit_and_prune(grown, X, y, weight, cut_under)
        levels: list[Integers] = [np.zeros(1, dtype=np.int64)]
        while len(parents := levels[-1][column[levels[-1]] >= 0]):
            levels.append(_children(grown.left, parents))
        kept = np.concatenate(levels)
        column, n_rows = column[kept], (grown.stop - grown.start)[kept]
        left = np.where(column >= 0, np.searchsorted(kept, grown.left[kept]), -1)
        return cls(column, grown.threshold[kept], left, n_rows, smoothed(models[kept], left, n_rows))

    @property
    def leaves(self) -> int:
        return int((self.column < 0).sum())

    def apply(self, X: Floats) -> Integers:
        """Return each row's leaf."""
        node = np.zeros(len(X), dtype=np.int64)
        moving = np.arange(len(X))
        while len(moving := moving[self.column[node[moving]] >= 0]):
            at = node[moving]
            node[moving] = self.left[at] + (X[moving, self.column[at]] > self.threshold[at])
        return node

    def predict(self, X: Floats) -> Floats:
        models = self.models[self.apply(X)]
        return np.einsum("ij,ij->i", X, models[:, :-1]) + models[:, -1]


def smoothed(models: Floats, left: Integers, n_rows: Integers) -> Floats:
    """Blend each node's model with those above it.

    On its way to the root, the prediction p of a child with n rows becomes (n p + 15 q) / (n + 15), where q
    is the parent's. That is linear in the models, so it is done once, to their coefficients.
    """
    own, inherited = np.ones((len(left), 1)), np.zeros_like(models)
    kept = (n_rows / (n_rows + SMOOTHING))[:, None]
    parents: Integers = np.zeros(1, dtype=np.int64)
    while len(parents := parents[left[parents] >= 0]):
        children, above = _children(left, parents), parents.repeat(2)
        own[children] = own[above] * kept[children]
        inherited[children] = inherited[above] + (own[above] - own[children]) * models[above]
        parents = children
    return inherited + own * models


def _children(left: Integers, parents: Integers) -> Integers:
    return np.column_stack([left[parents], left[parents] + 1]).ravel()
