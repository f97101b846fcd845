import numpy as np
import pytest
from numba.typed import List
from sklearn.tree import DecisionTreeRegressor

from onwing.learners.binning import BINS, FIRST_BIN, MISSING, OUTLIER, bin_columns
from onwing.learners.growing import Limits, grow, leaves_of
from onwing.learners.nodes import LEAF, take_best
from onwing.learners.pruning import kept_splits, over_leaves
from onwing.learners.splitting import fill_histogram


def grown(X, y, weight=None, leaves=8, min_split=2, min_leaf=1e-9, outliers=None):
    weight = np.ones(len(y)) if weight is None else weight
    binned = bin_columns(X)
    if outliers is not None:
        binned = binned._replace(searched=np.where(outliers, np.uint8(OUTLIER), binned.codes))
    tree = grow(binned, np.arange(len(y)), -weight * y, weight, Limits(leaves, min_split, min_leaf))
    assert np.array_equal(tree.value[leaves_of(tree, binned.codes, np.arange(len(y)))], fitted_values(tree))
    return tree


def fitted_values(tree):
    values = np.empty(len(tree.rows))
    for node in np.flatnonzero(tree.left == LEAF):
        values[tree.rows[tree.start[node] : tree.stop[node]]] = tree.value[node]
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
    reference = DecisionTreeRegressor(max_leaf_nodes=16, min_weight_fraction_leaf=15 / weight.sum())
    reference.fit(X, y, weight)
    assert fitted_values(grown(X, y, weight, 16, min_leaf=15)) == pytest.approx(reference.predict(X))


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
    binned = bin_columns(values[:, None])
    (edges,) = binned.edges
    expected = np.where(np.isnan(values), MISSING, FIRST_BIN + np.searchsorted(edges, values))
    assert np.array_equal(binned.codes[:, 0], expected)
    assert len(np.unique(expected)) == BINS + 1
    assert all(float(f"{edge:.3g}") == edge for edge in edges)


@pytest.mark.parametrize("values", [[0, 1], [1e9, 1e9 + 1e-3], [-1e-30, 0], [1e29, 2e29], [1, 1 + 2e-16]])
def test_any_two_values_can_be_told_apart(values):
    X = np.repeat(values, 10)[:, None]
    assert fitted_values(grown(X, np.repeat([0.0, 1.0], 10))).tolist() == [0] * 10 + [1] * 10


def test_a_value_too_rare_for_the_sample_of_edges_can_still_be_split_off():
    X = np.zeros((100_000, 1))
    X[[3, 50_001]] = 1
    assert fitted_values(grown(X, X[:, 0].copy())).sum() == 2


def test_an_outlier_has_no_say_in_the_threshold_but_stays_in_the_tree():
    X, y = np.arange(10.0)[:, None], np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 50.0])
    assert fitted_values(grown(X, y, leaves=2))[-1] == 50
    assert fitted_values(grown(X, y, leaves=2, outliers=X == 9)) == pytest.approx([0] * 4 + [55 / 6] * 6)


def test_a_node_of_outliers_alone_is_not_split():
    X, y = np.arange(10.0)[:, None], np.arange(10.0)
    assert len(grown(X, y, outliers=X >= 0).left) == 1


@pytest.mark.parametrize("price", [0.5, 3, 20, 1000])
def test_pruning_keeps_the_leaves_that_scikit_learn_does(price):
    X, y, weight = coarse_problem(2)
    tree = grown(X, y, weight, 32, min_leaf=10)
    leaves = over_leaves(tree, kept_splits(tree, np.array([price])), np.ones(len(tree.left)))
    reference = DecisionTreeRegressor(
        max_leaf_nodes=32, min_weight_fraction_leaf=10 / weight.sum(), ccp_alpha=price / weight.sum()
    )
    assert leaves.item() == reference.fit(X, y, weight).get_n_leaves()


@pytest.mark.parametrize(("tie", "order"), [(1.0, [4, 2, 3, 1]), (1.01, [2, 3, 4, 1])])
def test_of_offers_that_tie_the_earliest_leaf_goes_first(tie, order):
    offers = List([(-5.01, 4), (-5.0, 2), (-5.0, 3), (-4.0, 1)])
    assert [take_best(offers, tie) for _ in order] == order


@pytest.mark.parametrize("order", "CF")
def test_a_column_has_the_same_bins_among_many_as_alone(order):
    X = np.asarray(np.random.default_rng(0).normal(size=(9000, 19)), order=order)
    alone = [bin_columns(X[:, [column]]) for column in range(19)]
    assert np.array_equal(bin_columns(X).edges, np.vstack([own.edges for own in alone]))


@pytest.mark.parametrize("columns", [[0, 1, 2], [0, 1], [0, 2, 1], [2]])
def test_a_histogram_is_of_the_columns_asked_for_in_their_order(columns):
    rng = np.random.default_rng(0)
    codes, gradient = rng.integers(5, size=(40, 3), dtype=np.uint8), rng.normal(size=40)
    histogram = np.empty((5, len(columns), 2))
    fill_histogram(codes, np.arange(40), np.array(columns), gradient, np.ones(40), histogram, None)
    expected = [np.bincount(codes[:, column], gradient, 5) for column in columns]
    np.testing.assert_allclose(histogram[:, :, 0].T, expected)
