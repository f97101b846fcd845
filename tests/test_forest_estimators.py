import doctest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from onwing.learners import (
    BoostedTreeClassifier,
    BoostedTreeRegressor,
    BootstrapForestClassifier,
    BootstrapForestRegressor,
    NearestNeighboursRegressor,
    forest_estimators,
)
from onwing.learners.base import Sample
from onwing.study.second_paper import TREES_AND_NEIGHBOURS

# scikit-learn's own forests and histogram boosting fail it too.
WEIGHTS = {"check_sample_weight_equivalence_on_dense_data": "draws and leaf sizes count rows, not weight"}


@parametrize_with_checks(
    [
        BootstrapForestRegressor(10),
        BootstrapForestClassifier(10),
        BoostedTreeRegressor(10, learning_rate=0.5),
        BoostedTreeClassifier(5, learning_rate=0.5),
        NearestNeighboursRegressor(),
    ],
    expected_failed_checks=lambda _: WEIGHTS,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_docstrings_examples_run():
    assert doctest.testmod(forest_estimators) == (0, 4)


def made_up(seed, rows=2000):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    return X, np.abs(3 * X[:, 0] + X[:, 1] + rng.normal(size=rows))


def test_the_forest_is_as_good_as_scikit_learns_and_its_intervals_cover():
    (X, y), (new_X, new_y) = made_up(0), made_up(1)
    ours = BootstrapForestRegressor(40).fit(X, y)
    theirs = RandomForestRegressor(40, max_features=2, min_samples_leaf=5, random_state=0).fit(X, y)
    assert ours.score(new_X, new_y) > theirs.score(new_X, new_y) - 0.03
    assert np.array_equal(*(np.argsort(own.feature_importances_)[-2:] for own in (ours, theirs)))
    low, high = ours.predict_interval(new_X, 0.9).T
    assert np.mean((low <= new_y) & (new_y <= high)) == pytest.approx(0.9, abs=0.025)
    assert ours.predict_interval(new_X, 0.999).min() == 0


def test_contributions_add_up_to_what_the_trees_explain():
    model = BootstrapForestRegressor(5).fit(*made_up(0))
    columns, trees = pd.DataFrame(model.column_contributions_), pd.DataFrame(model.tree_summary_)
    assert columns.column[:2].tolist() == [0, 1]
    assert columns.splits.sum() == trees.splits.sum()
    y = made_up(0)[1]
    bags = [
        y[np.random.default_rng([model._seed(), tree]).integers(len(y), size=len(y))] for tree in range(5)
    ]
    assert columns.ss.sum() == pytest.approx(np.mean(len(y) * np.var(bags, axis=1) - trees.ib_sse))
    assert columns.portion.tolist() == pytest.approx(model.feature_importances_[columns.column])


def test_groups_are_drawn_whole():
    model = BootstrapForestRegressor(5).fit(*made_up(0), groups=np.repeat(list("abcdefghij"), 200))
    assert {row.oob_n % 200 for row in model.tree_summary_} == {0}


def test_validation_takes_labels_and_refuses_new_ones():
    (X, y), (new_X, new_y) = ((X, np.where(y > 3, "fails", "lasts")) for X, y in (made_up(0), made_up(1)))
    model = BootstrapForestClassifier(tree_patience=2).fit(X, y, X_val=new_X, y_val=new_y)
    assert model.n_trees_ == len(model.cumulative_validation_) - 2
    kept = model.cumulative_validation_[model.n_trees_ - 1]
    assert kept.loss_per_n == pytest.approx(log_loss(new_y, model.predict_proba(new_X)))
    with pytest.raises(ValueError, match="lacks: \\['lost'\\]"):
        model.fit(X, y, X_val=X[:2], y_val=["fails", "lost"])
    with pytest.raises(ValueError, match="both"):
        model.fit(X, y, X_val=X)


def test_boosted_tree_is_exact_boosting_of_50_layers_of_3_splits():
    X, y = made_up(0, 600)
    X = X.round(1)
    exact = GradientBoostingRegressor(n_estimators=50, max_leaf_nodes=4, max_depth=None, min_samples_leaf=5)
    ours = BoostedTreeRegressor().fit(X, y)
    assert ours.predict(X) == pytest.approx(exact.fit(X, y).predict(X), abs=1e-4)
    assert ours.n_leaves_ == 200


def test_boosted_tree_learns_from_what_is_missing():
    X = np.c_[np.tile([1, 2, np.nan], 20), np.full(60, np.nan)]
    assert BoostedTreeClassifier().fit(X, np.isnan(X[:, 0])).predict(X[:3]).tolist() == [False, False, True]


def test_neighbours_are_scikit_learns_on_scaled_columns():
    X, y = made_up(0, 500)
    X *= [1, 10, 100, 1, 1, 0.01]
    ours, new_X = NearestNeighboursRegressor().fit(X, y), 0.7 * X[:50]
    theirs = make_pipeline(StandardScaler(), KNeighborsRegressor(ours.k_)).fit(X, y)
    assert ours.predict(new_X) == pytest.approx(theirs.predict(new_X))
    assert ours.predict(np.full((1, 6), np.nan)) == pytest.approx(theirs.predict([X.mean(axis=0)]))


def test_k_is_chosen_on_held_out_groups_by_hand():
    # Each pair sees only the other. With k = 1 the misses are 4, 2, 2, 6; with k = 2, 6, 4, 3, 7.
    model = NearestNeighboursRegressor().fit([[0], [1], [3], [4]], [0, 2, 4, 8], groups=[0, 0, 1, 1])
    assert (model.k_, *model.errors_**2) == pytest.approx((1, 60 / 4, 110 / 4))


def study_sample(rows):
    X, y = made_up(0, rows)
    X[::9, 1], X[:, 5] = np.nan, np.nan
    return Sample(X, y, np.ones(rows), np.arange(rows) // 20)


@pytest.mark.parametrize("name", TREES_AND_NEIGHBOURS)
def test_the_studys_learners_learn_and_agree_across_threads(name):
    sample, (X, y) = study_sample(400), made_up(1, 300)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: TREES_AND_NEIGHBOURS[name](sample, 1).predict(X), range(3)))
    model = TREES_AND_NEIGHBOURS[name](sample, 1)
    assert all(np.array_equal(own, model.predict(X)) for own in found)
    assert np.mean((found[0] - y) ** 2) < 0.6 * y.var()
    assert (model.leaves is None) == (name == "knn")
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("rows", [1, 2, 15])
@pytest.mark.parametrize("name", TREES_AND_NEIGHBOURS)
def test_the_studys_learners_take_a_lone_small_group(name, rows):
    sample = study_sample(rows)
    found = TREES_AND_NEIGHBOURS[name](sample, 0).predict(made_up(1, 20)[0])
    assert found == pytest.approx(found.clip(sample.y.min() - 1, sample.y.max() + 1))
