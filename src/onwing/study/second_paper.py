"""The second paper's learners, as the study calls them. See docs/learners.md."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from onwing.learners.base import Floats, Sample
from onwing.learners.boosted_tree import fit_boosted_tree
from onwing.learners.forest import ForestOptions, fit_forest
from onwing.learners.fusion import fit_fusion, fit_stack
from onwing.learners.neighbours import fit_neighbours
from onwing.learners.network import fit_network
from onwing.study.peers import Predict

# The study runs its folds side by side, and takes a fit's time from its own thread.
FOREST = ForestOptions(by_groups=True, threaded=False)


class Fitted(Protocol):
    """``leaves`` counts leaves over all its trees; None if it has no trees."""

    @property
    def leaves(self) -> int | None: ...

    def predict(self, X: Floats) -> Floats: ...


@dataclass(frozen=True)
class _Clipped:
    model: Predict
    low: float
    high: float
    leaves: None = None

    def predict(self, X: Floats) -> Floats:
        """Return predictions, held to the range of the training target as the other peers' are."""
        return self.model(X).clip(self.low, self.high)


def _clipped(learner: Callable[[Sample, int], Predict], sample: Sample, seed: int) -> Fitted:
    return _Clipped(learner(sample, seed), sample.y.min(), sample.y.max())


Learners = dict[str, Callable[[Sample, int], Fitted]]

TREES_AND_NEIGHBOURS: Learners = {
    "bootstrap_forest": lambda sample, seed: fit_forest(sample, FOREST, seed),
    "boosted_tree": lambda sample, seed: fit_boosted_tree(sample, seed=seed),
    "knn": lambda sample, seed: fit_neighbours(sample, seed=seed),
}
NETWORKS: Learners = {
    "boosted_network": partial(_clipped, lambda sample, seed: fit_network(sample, seed=seed).predict),
    "fusion": partial(_clipped, lambda sample, seed: fit_fusion(sample, FOREST, seed=seed)[0].predict),
    "stacking": partial(_clipped, lambda sample, seed: fit_stack(sample, FOREST, seed=seed).predict),
}
SECOND_PAPER = TREES_AND_NEIGHBOURS | NETWORKS
