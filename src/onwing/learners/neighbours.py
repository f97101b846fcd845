"""k nearest neighbours on scaled columns, with k chosen on held-out groups."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from onwing.learners.base import Floats, Sample, group_folds, thinned
from onwing.learners.holdout import held_out
from onwing.learners.one_thread import one_thread
from onwing.learners.standardiser import Standardiser

MAX_K, FOLDS = 10, 5
# The most rows of each fold that judge k. They are sought among all rows of the others.
JUDGED_ROWS = 2_000


@dataclass(frozen=True)
class Neighbours:
    """``errors`` holds the held-out RMSE for k = 1, 2 and so on, and ``Z`` the scaled training rows."""

    standardiser: Standardiser
    Z: Floats
    y: Floats
    weight: Floats
    errors: Floats

    @property
    def leaves(self) -> None:
        return None

    @property
    def k(self) -> int:
        return int(self.errors.argmin()) + 1 if len(self.errors) else 1

    def predict(self, X: Floats) -> Floats:
        if not len(X):
            return np.empty(0)
        return _means(self.Z, self.y, self.weight, self.standardiser.transform(X), self.k)[:, -1]


def fit_neighbours(sample: Sample, max_k: int = MAX_K, seed: int = 0) -> Neighbours:
    standardiser, rng = Standardiser.fit(sample.X), np.random.default_rng(seed)
    Z, y, weight = standardiser.transform(sample.X), sample.y, sample.weight
    fold = group_folds(sample.groups, FOLDS, rng)
    parts = [fold == own for own in np.unique(fold)] if fold.any() else [held_out(sample.groups, FOLDS, rng)]
    most = min(max_k, *(int(np.count_nonzero(~held)) for held in parts))
    squares, judged = np.zeros(most), 0.0
    for held in filter(np.any, parts):
        rows = np.flatnonzero(held)
        rows = rows[thinned(len(rows), JUDGED_ROWS)]
        misses = _means(Z[~held], y[~held], weight[~held], Z[rows], most) - y[rows, None]
        squares += (weight[rows, None] * misses**2).sum(axis=0)
        judged += weight[rows].sum()
    return Neighbours(standardiser, Z, y, weight, np.sqrt(squares / judged) if judged else np.empty(0))


def _means(Z: Floats, y: Floats, weight: Floats, sought: Floats, most: int) -> Floats:
    """Return the weighted mean of each sought row's 1, 2 and so on nearest, of shape (n_sought, most)."""
    with one_thread():
        search = NearestNeighbors(n_neighbors=most, algorithm="brute").fit(Z)
        nearest = search.kneighbors(sought, return_distance=False)
    return np.cumsum(weight[nearest] * y[nearest], axis=1) / np.cumsum(weight[nearest], axis=1)
