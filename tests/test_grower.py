import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from onwing.learners.binning import MISSING, OUTLIER, bin_columns
from onwing.learners.growing import LEAF, grow
from onwing.learners.pruning import kept_splits, over_leaves


def grown(X, y, weight=None, leaves=8, min_split=2, min_leaf=1e-9, codes=None):
    weight = np.ones(len(y)) if weight is None else weight
    codes = bin_columns(X) if codes is None else codes
    return grow(codes, np.arange(len(y)), -weight * y, weight, leaves, min_split, min_leaf)


def fitted_values(tree):
    values = np.empty(len(tree.rows))
    for node in np.flatnonzero(tree.left == LEAF):
        values[tree.rows[tree.start[node] : tree.stop[node]]] = -tree.gradient[node] / tree.hessian[node]
    return values


def coarse_problem(seed, rows=600):
    """Few enough distinct values that binning loses nothing."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 12, (rows, 5)).astype(float)
    y = (X[:, 0] > 6) * 2 + np.sin(X[:, 1]) + X[:, 2] * X[:, 3] / 40 + rng.normal(0, 0.3, rows)
    return X, y, rng.uniform(0.2, 2, rows)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("missing", [0, 0.15])
def test_it_grows_the_tree_that_scikit_learn_does(seed, missing):
    X, y, weight = coarse_problem(seed)
    X[np.random.default_rng(seed).random(X.shape) < missing] = np.nan
    reference = DecisionTreeRegressor(max_leaf_nodes=16, min_samples_split=30).fit(X, y, weight)
    assert fitted_values(grown(X, y, weight, 16, min_split=30)) == pytest.approx(reference.predict(X))


def test_a_split_by_hand():
    tree = grown(np.arange(4.0)[:, None], np.array([0, 0, 3, 5.0]), leaves=2)
    assert fitted_values(tree).tolist() == [0, 0, 4, 4]
    assert tree.gain[0] == pytest.approx(18 - 2)


def test_a_constant_target_is_one_leaf():
    X, _, weight = coarse_problem(0)
    assert len(grown(X, np.full(len(X), 0.1), weight).left) == 1


def test_no_leaf_is_lighter_than_asked():
    tree = grown(*coarse_problem(1), leaves=64, min_leaf=40)
    assert len(tree.left) > 9
    assert tree.hessian.min() >= 40


def test_bins_keep_the_order_of_values():
    values = np.random.default_rng(0).standard_cauchy(20_000)
    values[::7] = np.nan
    (codes,) = bin_columns(values[:, None])
    assert ((codes == MISSING) == np.isnan(values)).all()
    assert (np.diff(codes[np.argsort(values)].astype(int)) >= 0).all()
    assert len(np.unique(codes)) > 100


def test_an_outlier_has_no_say_in_the_threshold_but_stays_in_the_tree():
    X, y = np.arange(10.0)[:, None], np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 50.0])
    codes = bin_columns(X)
    assert fitted_values(grown(X, y, leaves=2, codes=codes))[-1] == 50
    codes[0, -1] |= OUTLIER
    assert fitted_values(grown(X, y, leaves=2, codes=codes)) == pytest.approx([0] * 4 + [55 / 6] * 6)


def test_a_node_of_outliers_alone_is_not_split():
    X, y = np.arange(10.0)[:, None], np.arange(10.0)
    assert len(grown(X, y, codes=bin_columns(X) | OUTLIER).left) == 1


@pytest.mark.parametrize("price", [0.5, 3, 20, 1000])
def test_pruning_keeps_the_leaves_that_scikit_learn_does(price):
    X, y, weight = coarse_problem(2)
    tree = grown(X, y, weight, 32, min_split=30)
    leaves = over_leaves(tree, kept_splits(tree, np.array([price])), np.ones(len(tree.left)))
    reference = DecisionTreeRegressor(max_leaf_nodes=32, min_samples_split=30, ccp_alpha=price / weight.sum())
    assert leaves.item() == reference.fit(X, y, weight).get_n_leaves()
