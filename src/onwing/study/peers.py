"""The learners that the paper compares its tree with, behind one interface. See docs/study.md."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from onwing.learners.base import Floats, Sample
from onwing.learners.holdout import held_out
from onwing.learners.m5 import fit_bagged_m5p, fit_m5_rules, fit_m5p
from onwing.learners.reptree import fit_reptree
from onwing.learners.standardiser import Standardiser

STUMPS = 10
FOREST_TREES = 50
FOREST_LEAF_ROWS = 5
# Each tree's bootstrap draws at most this many rows, from all of them.
FOREST_DRAWS = 20_000
MLP_MAX_NODES = 32
MLP_MAX_EPOCHS = 100
MLP_MIN_BATCHES = 20
MLP_MAX_BATCH = 128
MLP_PATIENCE = 10
MLP_PARTS = 5
# OpenBLAS keeps a matrix product on the calling thread up to this many multiplications.
ONE_THREAD_PRODUCT = 2**18

# The most rows that a learner trains on. Those not named take all.
SUBSAMPLES: dict[str, int] = {"svm": 2_000}

Predict = Callable[[Floats], Floats]
Fitted = tuple[Predict, int | None]


@dataclass(frozen=True)
class Peer:
    """A fitted learner. ``leaves`` counts leaves or rules over all its members; None if it is no tree."""

    leaves: int | None
    standardiser: Standardiser
    model: Predict
    low: float
    high: float

    def predict(self, X: Floats) -> Floats:
        """Return predictions, held to the range of the training target."""
        if not len(X):
            return np.empty(0)
        return self.model(self.standardiser.transform(X)).clip(self.low, self.high)


@dataclass(frozen=True)
class _Learner:
    """Draws the subsample, standardises X and the target, and hands them to ``fit``."""

    name: str
    fit: Callable[[Sample, np.random.Generator], Fitted]

    def __call__(self, sample: Sample, seed: int) -> Peer:
        rng, n = np.random.default_rng(seed), len(sample.y)
        if n == 0:
            raise ValueError(f"{self.name} needs at least one row, got 0")
        rows = np.sort(rng.permutation(n)[: SUBSAMPLES.get(self.name, n)])
        X, y, weight = sample.X[rows], sample.y[rows].astype(np.float64), sample.weight[rows]
        standardiser = Standardiser.fit(X)
        # A subsample's mean is a poor estimate of a rare event's rate, so the level comes from all rows.
        level, centre = np.average(sample.y, weights=sample.weight), np.average(y, weights=weight)
        scale = y.std() or 1.0
        target = (y - centre) / scale
        predict, leaves = self.fit(
            Sample(standardiser.transform(X), target, weight / weight.mean(), sample.groups[rows]), rng
        )
        return Peer(
            leaves, standardiser, lambda Z: level + scale * predict(Z), sample.y.min(), sample.y.max()
        )


def _additive_regression(sample: Sample, rng: np.random.Generator) -> Fitted:
    model = GradientBoostingRegressor(
        n_estimators=STUMPS, learning_rate=1.0, max_depth=1, random_state=_seed(rng)
    )
    return model.fit(sample.X, sample.y, sample.weight).predict, None


def _sized(model: Any) -> Fitted:
    return model.predict, model.leaves


def _random_forest(sample: Sample, rng: np.random.Generator) -> Fitted:
    """``RandomForestRegressor`` resets the process's warning filters for each tree, so threads would race."""
    X, (n, columns) = np.asfortranarray(sample.X, dtype=np.float32), sample.X.shape
    trees = []
    for _ in range(FOREST_TREES):
        tree = DecisionTreeRegressor(
            min_samples_leaf=FOREST_LEAF_ROWS,
            max_features=int(math.log2(columns)) + 1,
            random_state=_seed(rng),
        )
        drawn = np.bincount(rng.integers(n, size=min(n, FOREST_DRAWS)), minlength=n)
        trees.append(tree.fit(X, sample.y, sample.weight * drawn, check_input=False))

    def predict(Z: Floats) -> Floats:
        single = Z.astype(np.float32)
        return np.mean([tree.predict(single, check_input=False) for tree in trees], axis=0)

    return predict, sum(int(tree.get_n_leaves()) for tree in trees)


def _mlp(sample: Sample, rng: np.random.Generator) -> Fitted:
    """Keep the epoch that is best on held-out groups; scikit-learn's own early stopping holds out rows."""
    X, y, weight = sample.X, sample.y, sample.weight
    held = held_out(sample.groups, MLP_PARTS, rng)
    train, X_held = np.flatnonzero(~held), X[held]
    nodes = min(max((X.shape[1] + 1) // 2, 4), MLP_MAX_NODES)
    batch = max(
        1, min(len(train) // MLP_MIN_BATCHES, ONE_THREAD_PRODUCT // (X.shape[1] * nodes), MLP_MAX_BATCH)
    )
    network = MLPRegressor(
        hidden_layer_sizes=(nodes,),
        activation="logistic",
        learning_rate_init=0.003,
        alpha=0.1,
        shuffle=False,
        random_state=_seed(rng),
    )
    best: Predict = _zero
    least, stale = np.sum(weight[held] * y[held] ** 2), 0
    for _ in range(MLP_MAX_EPOCHS):
        # Rows take part in proportion to their weight: the network accepts weights only from version 1.7.
        rows = rng.permutation(train[rng.random(len(train)) * weight[train].max() < weight[train]])
        network.batch_size = min(batch, len(rows))
        latest = _snapshot(network.partial_fit(X[rows], y[rows]))
        error = np.sum(weight[held] * (y[held] - latest(X_held)) ** 2)
        stale += 1
        if error < least:
            best, least, stale = latest, error, 0
        if stale >= MLP_PATIENCE:
            break
    return best, None


def _snapshot(network: MLPRegressor) -> Predict:
    """Return the network's present function, computed without BLAS and its threads."""
    inner, outer, bias, intercept = (array.copy() for array in network.coefs_ + network.intercepts_)
    return lambda Z: (
        np.einsum("ij,j->i", expit(np.einsum("ij,jk->ik", Z, inner) + bias), outer[:, 0]) + intercept
    )


def _svm(sample: Sample, rng: np.random.Generator) -> Fitted:
    """The SVM's loss aims at the median, which is 0 for a rare count, so a line takes it to the mean.

    The line is fitted to what each half of the groups predicts for the other.
    """

    def fit(rows: np.ndarray) -> SVR:
        model = SVR(C=1.0, epsilon=0.1, gamma=0.5 / sample.X.shape[1])
        return model.fit(sample.X[rows], sample.y[rows], sample.weight[rows])

    half = held_out(sample.groups, 2, rng)
    if not half.any():
        return _zero, None
    crossed, levels = np.empty((2, len(half)))
    for rows in (half, ~half):
        crossed[rows] = fit(~rows).predict(sample.X[rows])
        levels[rows] = np.average(crossed[rows], weights=sample.weight[rows])
    # The slope is taken within the halves: between them it would measure the draw.
    centre = np.average(levels, weights=sample.weight)
    variance = np.average((crossed - levels) ** 2, weights=sample.weight)
    covariance = np.average((crossed - levels) * sample.y, weights=sample.weight)
    if covariance <= 0 or variance < 1e-12:
        return _zero, None
    model = fit(np.arange(len(half)))
    return lambda Z: covariance / variance * (model.predict(Z) - centre), None


def _zero(Z: Floats) -> Floats:
    """The mean rule, as the target is centred."""
    return np.zeros(len(Z))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


PEERS: dict[str, Callable[[Sample, int], Peer]] = {
    name: _Learner(name, fit)
    for name, fit in {
        "additive_regression": _additive_regression,
        "m5p": lambda sample, rng: _sized(fit_m5p(sample)),
        "bagged_m5p": lambda sample, rng: _sized(fit_bagged_m5p(sample, rng)),
        "m5_rules": lambda sample, rng: _sized(fit_m5_rules(sample)),
        "reptree": lambda sample, rng: _sized(fit_reptree(sample, rng)),
        "random_forest": _random_forest,
        "mlp": _mlp,
        "svm": _svm,
    }.items()
}
