import doctest
import json

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from onwing.learners import (
    BoostedNetworkClassifier,
    BoostedNetworkRegressor,
    ForestNetworkRegressor,
    network_estimators,
)
from onwing.learners.base import Sample
from onwing.learners.ensemble import Ensemble
from onwing.learners.forest import ForestOptions
from onwing.learners.fusion import Fusion, Splits, fit_fusion, fit_stack
from onwing.learners.network import NetworkOptions, fit_network
from onwing.learners.nodes import LEAF
from onwing.study.second_paper import NETWORKS

FEW = ForestOptions(trees=10, column_share=1)


@parametrize_with_checks(
    [
        BoostedNetworkRegressor(),
        BoostedNetworkClassifier(),
        ForestNetworkRegressor(BoostedNetworkRegressor(components=2), trees=3),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_docstrings_examples_run():
    assert doctest.testmod(network_estimators) == (0, 2)


def stepped(seed, rows=1500):
    """A box that a tree finds at once, on a slope that a network does."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-10, 11, size=(rows, 4)) / 10
    y = 4.0 * ((X[:, 0] > 0) & (X[:, 1] > 0)) + X[:, 2] + rng.normal(0, 0.1, rows)
    return Sample(X, y, np.ones(rows), np.arange(rows) // 10)


def rmse(model, sample):
    return np.sqrt(np.mean((model.predict(sample.X) - sample.y) ** 2))


def test_intervals_cover_new_rows_and_widen_with_the_noise():
    rng = np.random.default_rng(0)
    X = rng.random((8000, 2))
    y = 10 * X[:, 0] + rng.normal(0, 0.1 + X[:, 0])
    lower, upper = BoostedNetworkRegressor().fit(X[:4000], y[:4000]).predict_interval(X[4000:]).T
    assert 0.87 < np.mean((lower <= y[4000:]) & (y[4000:] <= upper)) < 0.93
    assert np.mean((upper - lower)[X[4000:, 0] > 0.8]) > 3 * np.mean((upper - lower)[X[4000:, 0] < 0.2])


def test_linear_nodes_classify_as_logistic_regression_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = np.array(["a", "b", "c"])[(X + rng.gumbel(size=X.shape)).argmax(axis=1)]
    ours = BoostedNetworkClassifier(0, linear=3, components=1, penalty="none", validation="none").fit(X, y)
    theirs = LogisticRegression(C=1e9, tol=1e-8).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=5e-3)


def test_the_boosted_classifier_recovers_curved_probabilities():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    logits = np.column_stack([np.zeros(2000), 2 * X[:, 0] * X[:, 1]])
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    found = BoostedNetworkClassifier().fit(X, y).predict_proba(X)
    assert np.abs(found - softmax(logits, axis=1)).mean() < 0.05


def test_a_validation_column_is_found_by_name_and_ignored_in_prediction():
    sample = stepped(0, 300)
    X = pl.DataFrame(sample.X).with_columns(held=(sample.y > 2) & (sample.groups % 2 == 0))
    network = BoostedNetworkRegressor(validation="column", validation_column="held")
    for model in (network, ForestNetworkRegressor(network, trees=5)):
        assert model.fit(X, sample.y).feature_importances_[-1] == 0
        assert np.array_equal(model.predict(X), model.predict(X.with_columns(held=True)))


def test_splits_become_inputs_best_first_by_hand():
    left, column = np.array([1, 3, 5, *[LEAF] * 4]), np.array([0, 1, 1, 0, 0, 0, 0])
    threshold, gain = np.array([0.0, 5, 7, 0, 0, 0, 0]), np.array([1.0, 2, 3, 0, 0, 0, 0])
    tree = Ensemble(np.array([0]), left, column, threshold, np.arange(7) == 0, gain, np.zeros(7), 2)
    X = np.array([[0, 6], [1, 6], [np.nan, 5], [1, np.nan]])
    expected = np.array([[-1, 0, 1], [1, -1, 0], [-1, 0, -1], [1, 1, 0]])
    assert np.array_equal(Splits.of(tree, 9).sides(X), expected)
    assert np.array_equal(Splits.of(tree, 2).sides(X), expected[:, :2])


@pytest.mark.parametrize("validation", ["holdback", "kfold"])
def test_the_fusion_fits_a_step_that_the_network_rounds_and_survives_json(validation):
    sample, new, options = stepped(0), stepped(1), NetworkOptions(validation=validation, folds=2)
    fusion = fit_fusion(sample, FEW, options)[0]
    assert rmse(fusion, new) < 0.12 < 0.15 < rmse(fit_network(sample, options), new)
    assert set(fusion.contributions()) == {0, 1, 2, 3}
    restored = Fusion.from_json(json.loads(json.dumps(fusion.to_json())))
    assert np.array_equal(restored.predict(new.X), fusion.predict(new.X))


def test_the_fusions_tree_never_sees_a_validation_target():
    sample, held = stepped(0, 600), np.arange(600) % 3 == 0
    X, options = np.column_stack([sample.X, held]), NetworkOptions(validation="column", validation_column=4)
    first, second = (
        fit_fusion(Sample(X, y, sample.weight, sample.groups), FEW, options)[0].members[0][0].to_json()
        for y in (sample.y, np.where(held, 100 * X[:, 3], sample.y))
    )
    assert first == second


def test_stacking_leans_to_the_better_learner():
    sample = stepped(0)
    assert fit_stack(sample, FEW).share > 0.6
    assert fit_stack(Sample(sample.X, sample.X.sum(axis=1), sample.weight, sample.groups), FEW).share < 0.1


@pytest.mark.parametrize("name", NETWORKS)
def test_the_studys_learners_learn_repeatably_and_take_a_flat_target(name):
    sample, new = stepped(0, 400), stepped(1)
    first, second = (NETWORKS[name](sample, 3) for _ in range(2))
    assert np.array_equal(first.predict(new.X), second.predict(new.X))
    assert rmse(first, new) < 0.4 * new.y.std()
    assert first.leaves is None
    flat = Sample(sample.X[:5], np.zeros(5), np.ones(5), np.zeros(5, int))
    assert not NETWORKS[name](flat, 0).predict(new.X).any()
