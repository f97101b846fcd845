"""Boosted INGPRET: small trees on the same candidates, each fitted to the loss's gradient.

One model is boosted on all but each of a few folds of groups, in step. They stop together when
the held-out loss stops falling, and their mean is the model, so nothing is fitted twice.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numba import njit

from onwing.learners.base import Floats, Integers, Sample, group_folds
from onwing.learners.binning import FIRST_BIN
from onwing.learners.candidates import bin_candidates
from onwing.learners.ensemble import Ensemble
from onwing.learners.growing import Grown, Limits, grow, leaves_of
from onwing.learners.mahalanobis import Pairs

Loss = Literal["squared", "poisson"]

PATIENCE = 10
# A Poisson step is at most this, in the log of the rate: Newton's overshoots where the rate is tiny.
_LARGEST_STEP = 3.0


@dataclass(frozen=True)
class BoostOptions:
    """The parameters of :class:`onwing.learners.IngpretBoostRegressor`, which describes them."""

    loss: Loss = "squared"
    learning_rate: float = 0.15
    max_rounds: int = 500
    max_leaves: int = 4
    min_leaf: float = 30.0
    ridge: float = 20.0
    column_share: float = 0.7
    threshold_share: float = 0.2
    folds: int = 5
    mahalanobis: bool = True
    skip_outliers: bool = False


@dataclass(frozen=True)
class BoostedIngpret:
    """``start`` and the trees add up to the prediction, or for Poisson loss to its log."""

    loss: Loss
    start: float
    trees: Ensemble
    rounds: int

    @property
    def leaves(self) -> int:
        return self.trees.leaves

    def predict(self, X: Floats) -> Floats:
        total = self.start + self.trees.total(X)
        return np.exp(total) if self.loss == "poisson" else total

    def contributions(self) -> dict[int, float]:
        return self.trees.contributions()

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"trees": self.trees.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["loss"], stored["start"], Ensemble.from_json(stored["trees"]), stored["rounds"])


def boost_ingpret(
    sample: Sample,
    pairs: Pairs = (),
    options: BoostOptions = BoostOptions(),
    seed: int = 0,
) -> tuple[BoostedIngpret, Floats]:
    """Return the model, and each row's prediction by the member that did not train on its group.

    With one group nothing can be held out: the rounds then stop on the training loss.
    """
    binned, ellipses = bin_candidates(sample, pairs, options.mahalanobis, options.skip_outliers)
    y, weight, rng, poisson = sample.y, sample.weight, np.random.default_rng(seed), options.loss == "poisson"
    folds, everything = group_folds(sample.groups, options.folds, rng), np.arange(len(y))
    members = int(folds.max()) + 1
    watched = weight * (folds == np.arange(members)[:, None])
    trained = [np.flatnonzero((folds != member) | (members == 1)) for member in range(members)]

    mean = sample.mean
    start = float(np.log(max(mean, 1e-300))) if poisson else mean
    # A Poisson hessian is the expected count, so its limits are scaled to what rows hold at the start.
    unit = max(mean, 1e-300) if poisson else 1.0
    limits = Limits(options.max_leaves, 0.0, options.min_leaf * unit, options.ridge * unit)
    fitted = np.full((members, len(y)), mean)
    gradient, hessian = weight * (fitted - y), weight * (fitted if poisson else np.ones_like(fitted))
    offered = max(1, round(options.column_share * len(binned.edges)))

    trees: list[Grown] = []
    best, lowest, held_out = 0, np.inf, np.empty(len(y))
    for done in range(1, options.max_rounds + 1):
        loss = 0.0
        for member, own in enumerate(trained):
            columns = np.sort(rng.permutation(len(binned.edges))[:offered])
            cuts = rng.random(FIRST_BIN + binned.edges.shape[1]) < options.threshold_share
            # A column of a few values would otherwise seldom be offered at all.
            cuts[FIRST_BIN] = cuts[-1] = True
            tree = grow(binned, own, gradient[member], hessian[member], limits, columns, cuts)
            if poisson:
                tree = tree._replace(value=np.clip(tree.value, -_LARGEST_STEP, _LARGEST_STEP))
            steps, reached = options.learning_rate * tree.value, leaves_of(tree, binned.codes, everything)
            state = (watched[member], fitted[member], gradient[member], hessian[member])
            loss += _step(reached, np.exp(steps) if poisson else steps, poisson, y, weight, *state)
            trees.append(tree._replace(rows=tree.rows[:0].copy()))
        if loss < lowest - 1e-9 * abs(loss):
            best, lowest, held_out = done, loss, fitted[folds, everything]
        elif done >= best + PATIENCE:
            break
    ensemble = Ensemble.of(trees[: best * members], binned.edges, ellipses, options.learning_rate / members)
    return BoostedIngpret(options.loss, start, ensemble, best), held_out


@njit(cache=True, nogil=True)
def _step(
    reached: Integers,
    steps: Floats,
    poisson: bool,
    y: Floats,
    weight: Floats,
    watched: Floats,
    fitted: Floats,
    gradient: Floats,
    hessian: Floats,
) -> float:
    """Move each row by its leaf's step, renew its derivatives, and return the ``watched`` rows' loss."""
    loss = 0.0
    for row in range(len(y)):
        step = steps[np.uint64(reached[row])]
        fitted[row] = now = fitted[row] * step if poisson else fitted[row] + step
        gradient[row] = weight[row] * (now - y[row])
        if poisson:
            hessian[row] = weight[row] * now
            loss += watched[row] * (now - (y[row] * np.log(now) if y[row] else 0.0))
        else:
            loss += watched[row] * (now - y[row]) ** 2
    return loss
