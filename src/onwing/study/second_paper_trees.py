"""The second paper's forest, Boosted Tree and kNN, as the study calls them. See docs/forest.md."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from onwing.learners.base import Floats, Sample
from onwing.learners.boosted_tree import fit_boosted_tree
from onwing.learners.forest import ForestOptions, fit_forest
from onwing.learners.neighbours import fit_neighbours

KNN_ROWS = 20_000

# The most rows that a learner trains on. Those not named take all.
SUBSAMPLES: dict[str, int] = {"knn": KNN_ROWS}


class Fitted(Protocol):
    """``leaves`` counts leaves over all its trees; None if it has no trees."""

    @property
    def leaves(self) -> int | None: ...

    def predict(self, X: Floats) -> Floats: ...


def _prepared(name: str, sample: Sample, seed: int) -> Sample:
    """Draw the subsample, and let a row of the mean weight count as one."""
    rows = np.flatnonzero(sample.weight > 0)
    if not len(rows):
        raise ValueError(f"{name} needs at least one row, got 0")
    if len(rows) > SUBSAMPLES.get(name, len(rows)):
        rows = np.sort(np.random.default_rng(seed).permutation(rows)[: SUBSAMPLES[name]])
    if len(rows) < len(sample.y):
        sample = Sample(sample.X[rows], sample.y[rows], sample.weight[rows], sample.groups[rows])
    return replace(sample, y=sample.y.astype(np.float64), weight=sample.weight / sample.weight.mean())


def _bootstrap_forest(sample: Sample, seed: int) -> Fitted:
    options = ForestOptions(by_groups=True, threaded=False)
    return fit_forest(_prepared("bootstrap_forest", sample, seed), options, seed)


def _boosted_tree(sample: Sample, seed: int) -> Fitted:
    return fit_boosted_tree(_prepared("boosted_tree", sample, seed), seed=seed)


def _knn(sample: Sample, seed: int) -> Fitted:
    return fit_neighbours(_prepared("knn", sample, seed), seed=seed)


SECOND_PAPER: dict[str, Callable[[Sample, int], Fitted]] = {
    "bootstrap_forest": _bootstrap_forest,
    "boosted_tree": _boosted_tree,
    "knn": _knn,
}
