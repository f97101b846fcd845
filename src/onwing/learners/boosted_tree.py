"""The second paper's Boosted Tree, on scikit-learn's histogram boosting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from onwing.learners.base import Floats, Sample
from onwing.learners.binning import MISSING, encode, find_edges
from onwing.learners.one_thread import one_thread

BINS = 128


@dataclass(frozen=True)
class BoostedTreeOptions:
    """See :class:`~onwing.learners.BoostedTreeRegressor`."""

    layers: int = 50
    splits: int = 3
    learning_rate: float = 0.1
    min_leaf: int = 5


@dataclass(frozen=True)
class BoostedTree:
    """``booster`` sees the columns as bins: its own weighted quantiles would take most of a fit's time.

    ``empty`` marks the columns that had no value, which it cannot bin.
    """

    booster: Any
    edges: Floats
    empty: np.ndarray

    @property
    def leaves(self) -> int:
        return sum(int(tree.get_n_leaf_nodes()) for layer in self.booster._predictors for tree in layer)

    def binned(self, X: Floats) -> Floats:
        if X.ndim != 2 or X.shape[1] != len(self.edges):
            raise ValueError(f"X must have {len(self.edges)} columns, got shape {X.shape}.")
        codes = np.empty(X.shape, np.uint8)
        encode(X, self.edges, codes, 0)
        return np.where((codes == MISSING) & ~self.empty, np.nan, codes)

    def predict(self, X: Floats) -> Floats:
        with one_thread():
            return self.booster.predict(self.binned(X)) if len(X) else np.empty(0)

    def predict_proba(self, X: Floats) -> Floats:
        with one_thread():
            return self.booster.predict_proba(self.binned(X))


def fit_boosted_tree(
    sample: Sample, options: BoostedTreeOptions = BoostedTreeOptions(), seed: int = 0, classes: bool = False
) -> BoostedTree:
    """Boost on squared loss, or for ``classes`` on the logits."""
    booster = (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
        max_iter=options.layers,
        max_leaf_nodes=options.splits + 1,
        learning_rate=options.learning_rate,
        min_samples_leaf=options.min_leaf,
        early_stopping=False,
        random_state=seed,
    )
    edges = find_edges(sample.X, BINS)
    model = BoostedTree(booster, edges, np.isinf(edges[:, 0]))
    binned = model.binned(sample.X)
    with one_thread():
        booster.fit(binned, sample.y, None if (sample.weight == 1).all() else sample.weight)
    return model
