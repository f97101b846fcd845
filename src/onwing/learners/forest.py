"""The bootstrap forest, for a continuous response and for classes. See docs/learners.md."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from onwing.learners.bands import ErrorBands
from onwing.learners.base import Floats, Sample, thinned
from onwing.learners.ensemble import Ensemble
from onwing.learners.forest_growing import ForestOptions, plant
from onwing.learners.forest_summary import Contribution, TreeSummary, Validated
from onwing.learners.nodes import LEAF

__all__ = ["ClassForest", "Forest", "ForestOptions", "fit_class_forest", "fit_forest"]

BAND_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class _Trees:
    """What both forests have.

    Attributes
    ----------
    trees : each node's value is its own tree's prediction; for classes, that of the last class.
    summary : the paper's Table 2, a row for each tree.
    cumulative : the fit to the validation rows after each tree, including those that early stopping dropped.
    """

    trees: Ensemble
    summary: list[TreeSummary]
    cumulative: list[Validated]

    @property
    def leaves(self) -> int:
        return self.trees.leaves

    def contributions(self) -> dict[int, float]:
        """Return each column's fall in the in-bag sum of squares, as a mean over the trees."""
        return {column: gain / len(self.summary) for column, gain in self.trees.contributions().items()}

    def column_contributions(self) -> list[Contribution]:
        """Return every column's contribution, the largest first."""
        falls, width = self.contributions(), self.trees.width
        splits = np.bincount(self.trees.column[self.trees.left != LEAF], minlength=width).tolist()
        total, ss = sum(falls.values()) or 1.0, [falls.get(column, 0.0) for column in range(width)]
        rows = [
            Contribution(column, splits[column], ss[column], ss[column] / total) for column in range(width)
        ]
        return sorted(rows, key=lambda row: -row.ss)

    def best_tree(self) -> Ensemble:
        """Return the tree of rank 1 alone. Its ``total`` is its prediction."""
        trees, best = self.trees, min(self.summary, key=lambda own: own.rank)
        root = trees.roots[best.tree - 1]
        own = slice(root, root + 2 * best.splits + 1)
        left = np.where(trees.left[own] == LEAF, LEAF, trees.left[own] - root)
        names = ("column", "threshold", "missing_left", "gain", "value")
        nodes = {name: getattr(trees, name)[own].copy() for name in names}
        return replace(trees, roots=np.zeros(1, np.int64), left=left, **nodes)

    def _mean(self, X: Floats, value: Floats) -> Floats:
        if X.ndim != 2 or X.shape[1] != self.trees.width:
            raise ValueError(f"X must have {self.trees.width} columns, got shape {X.shape}.")
        return replace(self.trees, value=value).total(X) / len(self.summary)

    def to_json(self) -> dict[str, Any]:
        return {
            "trees": self.trees.to_json(),
            "summary": [own._asdict() for own in self.summary],
            "cumulative": [own._asdict() for own in self.cumulative],
        }

    @staticmethod
    def _read(stored: dict[str, Any]) -> tuple[Ensemble, list[TreeSummary], list[Validated]]:
        return (
            Ensemble.from_json(stored["trees"]),
            [TreeSummary(**own) for own in stored["summary"]],
            [Validated(**own) for own in stored["cumulative"]],
        )


@dataclass(frozen=True)
class Forest(_Trees):
    """A forest for a continuous response. ``bands`` holds its errors out of bag.

    ``signed`` says whether any target was negative. If none was, no interval is.
    """

    bands: ErrorBands
    signed: bool

    def predict(self, X: Floats) -> Floats:
        return self._mean(X, self.trees.value)

    def predict_interval(self, X: Floats, confidence: float) -> Floats:
        """Return intervals of shape (n_rows, 2)."""
        interval = self.bands.interval(self.predict(X), confidence)
        return interval if self.signed else interval.clip(min=0)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"bands": self.bands.to_json(), "signed": self.signed}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(*cls._read(stored), ErrorBands.from_json(stored["bands"]), stored["signed"])


@dataclass(frozen=True)
class ClassForest(_Trees):
    """A forest for classes. ``probabilities`` has shape (n_classes, n_nodes), by equations 1 and 2."""

    probabilities: Floats

    def predict(self, X: Floats) -> Floats:
        """Return the probability of the last class: of two, that of the event."""
        return self._mean(X, self.trees.value)

    def predict_proba(self, X: Floats) -> Floats:
        """Return probabilities of shape (n_rows, n_classes)."""
        return np.column_stack([self._mean(X, own) for own in self.probabilities])

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"probabilities": self.probabilities.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(*cls._read(stored), np.array(stored["probabilities"], float))


def fit_forest(
    sample: Sample, options: ForestOptions = ForestOptions(), seed: int = 0, validation: Sample | None = None
) -> Forest:
    """Fit a forest. With ``validation`` it keeps as many trees as do best there."""
    planted = plant(sample, 0, options, seed, validation)
    predicted = planted.out_of_bag[0]
    rows = np.flatnonzero(~np.isnan(predicted))
    if not len(rows):
        # Every tree drew every row, so the mean rule's errors stand in.
        rows, predicted = np.arange(len(predicted)), np.full(len(predicted), sample.y.mean())
    rows = rows[thinned(len(rows), BAND_SAMPLE_ROWS)]
    bands = ErrorBands.fit(predicted[rows], sample.y[rows], sample.weight[rows])
    trees = replace(planted.trees, value=planted.values[0])
    return Forest(trees, planted.summary, planted.cumulative, bands, bool(sample.y.min() < 0))


def fit_class_forest(
    sample: Sample, options: ForestOptions = ForestOptions(), seed: int = 0, validation: Sample | None = None
) -> ClassForest:
    """Fit a forest to classes numbered from 0, each of which has a row in ``sample``."""
    classes = np.unique(sample.y)
    if len(classes) < 2 or not np.array_equal(classes, np.arange(len(classes))):
        raise ValueError(f"y must hold two or more classes, numbered from 0, got {classes}.")
    if validation is not None and len(unknown := np.setdiff1d(validation.y, classes)):
        raise ValueError(f"validation has classes that y lacks: {unknown}.")
    planted = plant(sample, len(classes), options, seed, validation)
    return ClassForest(planted.trees, planted.summary, planted.cumulative, planted.values)
