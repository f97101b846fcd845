"""M5P, bagged M5P and M5 Rules. X must be standardised and complete, as ``Standardiser`` leaves it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers, Sample
from onwing.learners.m5_growing import sorted_rows
from onwing.learners.m5_tree import ModelTree

BAGS = 10
# Each rule costs a tree. On a noisy target the largest leaf holds few rows however many there are, so the
# time would be quadratic unless subtrees with under this share of all rows were cut.
RULE_SHARE = 1 / 16


@dataclass(frozen=True)
class Rule:
    """A linear model, intercept last, for the rows with ``low < X[:, columns] <= high``."""

    columns: Integers
    low: Floats
    high: Floats
    model: Floats

    @classmethod
    def of_largest_leaf(cls, tree: ModelTree) -> "Rule":
        leaf = node = int(np.argmax(tree.n_rows * (tree.column < 0)))
        low, high = np.full((2, tree.models.shape[1] - 1), [[-np.inf], [np.inf]])
        while node > 0:
            parent = int(np.argmax((tree.left == node) | (tree.left == node - 1)))
            j, threshold = tree.column[parent], tree.threshold[parent]
            if tree.left[parent] == node:
                high[j] = min(high[j], threshold)
            else:
                low[j] = max(low[j], threshold)
            node = parent
        columns = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
        return cls(columns, low[columns], high[columns], tree.models[leaf].copy())

    def covers(self, X: Floats) -> NDArray[np.bool_]:
        tested = X[:, self.columns]
        return np.asarray(((self.low < tested) & (tested <= self.high)).all(axis=1))


@dataclass(frozen=True)
class RuleList:
    """The first rule that covers a row predicts it. The last has no conditions."""

    rules: tuple[Rule, ...]

    @property
    def leaves(self) -> int:
        return len(self.rules)

    def predict(self, X: Floats) -> Floats:
        predicted, pending = np.empty(len(X)), np.ones(len(X), dtype=np.bool_)
        for rule in self.rules:
            rows = pending & rule.covers(X)
            predicted[rows] = np.einsum("ij,j->i", X[rows], rule.model[:-1]) + rule.model[-1]
            pending &= ~rows
        return predicted


@dataclass(frozen=True)
class BaggedTrees:
    trees: tuple[ModelTree, ...]

    @property
    def leaves(self) -> int:
        return sum(tree.leaves for tree in self.trees)

    def predict(self, X: Floats) -> Floats:
        return np.mean([tree.predict(X) for tree in self.trees], axis=0)


def fit_m5p(sample: Sample) -> ModelTree:
    return ModelTree.fit(sample.X, sorted_rows(sample.X), sample.y, sample.weight, sample.deviation)


def fit_bagged_m5p(sample: Sample, rng: np.random.Generator) -> BaggedTrees:
    """A row drawn twice weighs double but counts once, or pruning would take its copy for confirmation."""
    order, deviation, n = sorted_rows(sample.X), sample.deviation, len(sample.y)
    weights = (sample.weight * np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(BAGS))
    return BaggedTrees(tuple(ModelTree.fit(sample.X, order, sample.y, w, deviation) for w in weights))


def fit_m5_rules(sample: Sample) -> RuleList:
    """Make a rule of the leaf that covers most rows, and repeat with a new tree on the rest."""
    order, deviation, weight = sorted_rows(sample.X), sample.deviation, sample.weight.copy()
    rules, cut_under = [], int(RULE_SHARE * len(weight))
    while weight.any():
        tree = ModelTree.fit(sample.X, order, sample.y, weight, deviation, cut_under)
        rules.append(Rule.of_largest_leaf(tree))
        weight[rules[-1].covers(sample.X)] = 0
    return RuleList(tuple(rules))
