import numpy as np
import pytest

from onwing.learners.base import Sample
from onwing.learners.m5 import Rule, fit_bagged_m5p, fit_m5_rules, fit_m5p
from onwing.learners.m5_growing import grow, sorted_rows
from onwing.learners.m5_linear import estimated_error, fit_linear
from onwing.learners.m5_tree import smoothed


def sample(X, y):
    return Sample(X, y, np.ones(len(y)), np.arange(len(y)))


def noisy(seed, n=120):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5)).round(1)
    return X, 2 * np.abs(X[:, 0]) + X[:, 1] + rng.normal(0, 0.5, n), rng.uniform(0.1, 1, n)


def deviation(y, weight):
    return np.sqrt(np.cov(y, aweights=weight, ddof=0))


def linear(X, y, weight):
    model = np.zeros(X.shape[1] + 1)
    return model, *fit_linear(X, y, weight, np.arange(len(y), dtype=np.int32), np.arange(X.shape[1]), model)


@pytest.mark.parametrize("seed", range(3))
def test_every_split_is_the_best_that_exhaustive_search_finds(seed):
    X, y, weight = noisy(seed, 60)
    grown = grow(X, sorted_rows(X), y, weight, 1.0)

    def spread(rows, left):
        return sum(
            weight[side].sum() * deviation(y[side], weight[side]) for side in (rows[left], rows[~left])
        )

    assert len(grown.column) > 20
    for node, column in enumerate(grown.column):
        rows = grown.rows[grown.start[node] : grown.stop[node]]
        assert (column < 0) == (len(rows) < 4 or deviation(y[rows], weight[rows]) < 0.05)
        if column >= 0:
            sides = [x <= value for x in X[rows].T for value in np.unique(x)]
            allowed = [s for s in sides if min(s.sum(), (~s).sum()) >= max(1, len(rows) // 5)]
            left, child = X[rows, column] <= grown.threshold[node], grown.left[node]
            assert spread(rows, left) == pytest.approx(min(spread(rows, s) for s in allowed), abs=1e-6)
            assert set(rows[left]) == set(grown.rows[grown.start[child] : grown.stop[child]])


@pytest.mark.parametrize(("whole", "nodes"), [(9.9, 3), (10.1, 1)])
def test_growth_stops_under_a_twentieth_of_the_whole_deviation(whole, nodes):
    X, y = np.arange(8.0)[:, None], np.repeat([0.0, 1.0], 4)
    assert len(grow(X, sorted_rows(X), y, np.ones(8), whole).column) == nodes


def test_the_error_estimate_by_hand():
    assert estimated_error(9.0, 10, 2) == pytest.approx(3 * 14 / 8)
    assert estimated_error(9.0, 2, 2) == 30


@pytest.mark.parametrize("seed", range(8))
def test_elimination_agrees_with_refitting_by_numpy(seed):
    X, y, weight = noisy(seed, 40)
    design, root = np.column_stack([X, np.ones(40)]), np.sqrt(weight)

    def refit(kept):
        model = np.zeros(6)
        model[kept], (squares,), *_ = np.linalg.lstsq(design[:, kept] * root[:, None], y * root)
        return squares, kept, model

    path = [refit(list(range(6)))]
    while len(kept := path[-1][1]) > 1:
        path.append(min(refit([j for j in kept if j != dropped]) for dropped in kept[:-1]))
    squares, kept, model = min(path, key=lambda f: f[0] ** 0.5 * (40 + 2 * len(f[1])) / (40 - len(f[1])))
    assert linear(X, y, weight) == (pytest.approx(model), pytest.approx(squares), len(kept))


def test_collinear_and_constant_inputs_are_left_out():
    x, jitter = np.random.default_rng(0).normal(size=(2, 50))
    X = np.column_stack([np.full(50, 0.1), x, x + 1e-9 * jitter])
    assert linear(X, 3 * x + 1, np.ones(50)) == (pytest.approx([0, 3, 0, 1]), 0, 2)


def test_smoothing_by_hand():
    models = np.array([[0.0], [8], [4], [20], [12]])
    blended = smoothed(models, np.array([1, -1, 3, -1, -1]), np.array([65, 45, 20, 5, 15]))
    # Leaf 3 is (5 * 20 + 15 * 4) / 20 = 8 at its parent, and (20 * 8 + 15 * 0) / 35 at the root.
    assert blended[[1, 3, 4], 0] == pytest.approx([6, 160 / 35, 160 / 35])


def test_a_plane_is_pruned_to_one_exact_leaf():
    X, new = np.random.default_rng(0).normal(size=(2, 200, 3))
    tree = fit_m5p(sample(X, X @ [2, -1, 0] + 5))
    assert tree.leaves == 1
    assert tree.predict(new) == pytest.approx(new @ [2, -1, 0] + 5)


def test_a_step_is_two_leaves_smoothed_towards_the_roots_line():
    x, y = np.arange(30.0), np.repeat([0.0, 1.0], 15)
    tree = fit_m5p(sample(x[:, None], y))
    assert (tree.leaves, tree.threshold[0]) == (2, 14.5)
    assert tree.predict(x[:, None]) == pytest.approx((y + np.polyval(np.polyfit(x, y, 1), x)) / 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_is_the_largest_leaf_and_the_list_covers_everything(seed):
    X, y, _ = noisy(seed, 300)
    tree, rules = fit_m5p(sample(X, y)), fit_m5_rules(sample(X, y))
    leaf = tree.apply(X)
    largest = leaf == np.bincount(leaf).argmax()
    assert tree.leaves == len(set(leaf)) > 1
    assert Rule.of_largest_leaf(tree).covers(X).tolist() == largest.tolist()
    assert rules.leaves > 1
    new = 3 * noisy(seed + 10)[0]
    first = [next(rule for rule in rules.rules if rule.covers(row[None])[0]) for row in new]
    expected = [rule.model @ [*row, 1] for rule, row in zip(first, new, strict=True)]
    assert rules.predict(new) == pytest.approx(expected)


def test_noise_does_not_multiply_the_rules():
    rng = np.random.default_rng(0)
    assert fit_m5_rules(sample(rng.normal(size=(2000, 10)), rng.integers(2, size=2000) * 1.0)).leaves < 32


def test_the_bag_is_ten_different_trees():
    X, y, _ = noisy(0)
    bag = fit_bagged_m5p(sample(X, y), np.random.default_rng(0))
    assert len({tree.predict(X).tobytes() for tree in bag.trees}) == 10
    assert bag.leaves == sum(len(set(tree.apply(X))) for tree in bag.trees)
