import json
from dataclasses import replace

import numba
import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score
from sklearn.tree import DecisionTreeRegressor

from onwing.learners import forest_growing
from onwing.learners.bagging import BagLimits, grow_bagged
from onwing.learners.base import Sample
from onwing.learners.binning import bin_columns
from onwing.learners.forest import ClassForest, Forest, ForestOptions, fit_class_forest, fit_forest
from onwing.learners.forest_summary import summarise
from onwing.learners.splitting import fill_histogram

FEW = ForestOptions(trees=20)


def sample_of(X, y, groups=None):
    return Sample(X, np.asarray(y, float), np.ones(len(y)), np.arange(len(y)) if groups is None else groups)


def made_up(seed, rows=1500):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    y = 3 * X[:, 0] + 2 * (X[:, 1] > 0) + rng.normal(0, 0.5, rows)
    X[rng.random(X.shape) < 0.02] = np.nan
    return sample_of(X, y)


def one_tree(X, targets, draws, prior=(), min_leaf=1, splits=(1, 100), patience=10):
    X, targets, draws = np.array(X, float), np.array(targets, float), np.array(draws)
    limits, weight = BagLimits(X.shape[1], min_leaf, *splits, patience), np.ones(len(X))
    rng = np.random.default_rng(0)
    bagged = grow_bagged(bin_columns(X), targets, weight, draws, np.array(prior, float), limits, rng)
    return bagged, summarise(1, bagged, targets, weight, draws)


def test_table_2_by_hand():
    # In the bag the leaves hold 1, 1, 4 and 10, 12. Out of it, 5 and 9 miss their means by 3 and 2.
    _, row = one_tree([[0], [0], [0], [1], [1], [1]], [[1, 4, 5, 10, 12, 9]], [2, 1, 0, 1, 1, 0])
    assert row[1:] == pytest.approx((1, 0, 13, 6.5, 1 - 13 / 8, 8, 8 / 5, 2, 13, 6.5))
    for draws in ([1, 1, 1, 1], [0, 1, 0, 1]):
        assert one_tree([[0], [0], [1], [1]], [[0.1, 4, 0.1, 10]], draws)[1].rsquare is None


def test_equations_1_and_2_by_hand():
    X, y = np.c_[[0, 0, 0, 0, 1, 1, 2, 2, 0]], np.array([0, 0, 0, 0, 1, 1, 0, 1, 1])
    bagged, row = one_tree(X, [1 - y, y], [1] * 8 + [0], prior=[0.5, 0.5], splits=(2, 2))
    root = (3 + 0.5) / 9
    prior = 0.9 * 0.5 + 0.1 * root
    left, right = prior / 5, (3 + prior) / 5
    prior = 0.9 * prior + 0.1 * right
    expected = np.array([root, left, right, (2 + prior) / 3, (1 + prior) / 3])
    assert bagged.values == pytest.approx(np.c_[1 - expected, expected])
    assert (row.oob_loss, row.oob_sse) == pytest.approx((-np.log(left), 2 * (1 - left) ** 2))


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_is_scikit_learns_at_the_size_that_is_best_out_of_bag(seed):
    rng = np.random.default_rng(seed)
    X, draws = rng.integers(4, size=(900, 3)), rng.poisson(1, 900)
    y, out = X[:, 0] * (X[:, 1] > 1) + rng.normal(size=900), draws == 0
    fits = {
        splits: DecisionTreeRegressor(max_leaf_nodes=splits + 1).fit(X, y, draws).predict(X)
        for splits in range(2, 26)
    }
    losses = {splits: ((fit - y)[out] ** 2).sum() for splits, fit in fits.items()}
    first_rise = next(splits for splits in losses if losses[splits + 1] >= losses[splits])
    for patience, expected in ((25, min(losses, key=losses.get)), (1, first_rise)):
        bagged, row = one_tree(X, [y], draws, splits=(2, 25), patience=patience)
        assert (row.splits, row.oob_loss) == pytest.approx((expected, losses[expected]))
        assert bagged.values[bagged.reached, 0] == pytest.approx(fits[expected])


def test_the_summary_keeps_the_papers_limits():
    sample = made_up(0)
    forest = fit_forest(sample, replace(FEW, max_splits=40))
    assert np.mean([row.oob_n for row in forest.summary]) == pytest.approx(1500 / np.e, rel=0.02)
    assert max(row.splits for row in forest.summary) == 40
    assert forest.leaves == sum(row.splits + 1 for row in forest.summary)
    by_loss = sorted(forest.summary, key=lambda row: row.oob_loss_per_n)
    assert [row.rank for row in by_loss] == list(range(1, 21))
    noise = fit_forest(replace(sample, y=np.random.default_rng(1).normal(size=1500)), FEW)
    assert np.median([row.splits for row in noise.summary]) == min(row.splits for row in noise.summary) == 10


def test_the_best_tree_has_the_errors_of_rank_1():
    sample = made_up(0)
    forest = fit_forest(sample, FEW, seed=3)
    (row,) = (row for row in forest.summary if row.rank == 1)
    draws = np.bincount(np.random.default_rng([3, row.tree - 1]).integers(1500, size=1500), minlength=1500)
    errors = (forest.best_tree().total(sample.X) - sample.y) ** 2
    assert (errors @ draws, errors[draws == 0].sum()) == pytest.approx((row.ib_sse, row.oob_sse))
    assert row.rsquare == pytest.approx(
        r2_score(sample.y, forest.best_tree().total(sample.X), sample_weight=draws == 0)
    )


def test_columns_are_drawn_at_each_split_and_again_if_they_offer_none():
    sample = made_up(0)
    trees = fit_forest(sample, ForestOptions(trees=200, max_splits=1)).trees
    assert np.mean(trees.column[trees.roots] == 0) == pytest.approx(1 / 3, abs=0.08)
    assert len(fit_forest(sample, ForestOptions(trees=1)).contributions()) > 2
    trees = fit_forest(replace(sample, X=np.c_[np.ones((1500, 9)), sample.X[:, 0]]), FEW).trees
    assert (trees.column[trees.roots] == 9).all()


def test_drawing_rows_leaks_between_an_aircrafts_flights_and_drawing_groups_does_not():
    rng, aircraft = np.random.default_rng(0), np.arange(1200) // 20
    sample = sample_of(rng.normal(size=(60, 4))[aircraft], rng.normal(size=60)[aircraft], aircraft)
    by_rows, by_groups = (fit_forest(sample, replace(FEW, by_groups=own)).summary for own in (False, True))
    assert np.mean([row.oob_sse_per_n for row in by_rows]) < 0.1 * sample.y.var()
    assert np.mean([row.oob_sse_per_n for row in by_groups]) > sample.y.var()
    assert all(row.oob_n % 20 == 0 for row in by_groups)


def test_early_stopping_gives_the_forest_that_was_best_on_the_validation_rows():
    sample, new = made_up(0), made_up(1, 300)
    forest = fit_forest(sample, ForestOptions(tree_patience=3), validation=new)
    best = min(forest.cumulative, key=lambda row: row.loss_per_n)
    assert len(forest.summary) == best.trees == len(forest.cumulative) - 3
    assert best.rsquare == pytest.approx(r2_score(new.y, forest.predict(new.X)))
    assert replace(forest, cumulative=[]).to_json() == fit_forest(sample, ForestOptions(best.trees)).to_json()


def test_three_classes_are_learnt_and_validated():
    sample, new = (replace(own, y=np.digitize(own.y, [-1, 3])) for own in (made_up(0), made_up(1)))
    forest = fit_class_forest(sample, replace(FEW, tree_patience=None), validation=new)
    stored = ClassForest.from_json(json.loads(json.dumps(forest.to_json(), allow_nan=False)))
    found, last = stored.predict_proba(new.X), stored.cumulative[-1]
    assert found.min() > 0 and found.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(stored.predict(new.X), found[:, 2])
    assert (last.trees, last.loss_per_n) == pytest.approx((20, log_loss(new.y, found)))
    assert last.misclassified == np.mean(found.argmax(axis=1) != new.y) < 0.15


def test_threads_change_nothing(monkeypatch):
    stored = []
    for threads, at_once in ((1, 1), (3, 7)):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        monkeypatch.setattr(forest_growing, "TREES_AT_ONCE", at_once)
        stored.append(fit_forest(made_up(0), FEW, validation=made_up(1)).to_json())
    assert stored[0] == stored[1]


@pytest.mark.parametrize("rows", [1, 2, 500])
def test_json_keeps_everything(rows):
    forest, X = fit_forest(made_up(0, rows), FEW), made_up(1).X
    stored = Forest.from_json(json.loads(json.dumps(forest.to_json(), allow_nan=False)))
    assert np.array_equal(stored.predict_interval(X, 0.9), forest.predict_interval(X, 0.9))
    assert (stored.summary, stored.contributions()) == (forest.summary, forest.contributions())


def test_a_large_offset_in_the_target_only_shifts_the_predictions():
    sample = made_up(0)
    sample = replace(sample, y=sample.y.round())
    plain, shifted = (fit_forest(replace(sample, y=sample.y + by), FEW) for by in (0, 1e9))
    assert np.abs(shifted.predict(sample.X) - 1e9 - plain.predict(sample.X)).mean() < 0.1


def test_bad_input_is_refused():
    sample = made_up(0, 50)
    with pytest.raises(ValueError, match="6 columns"):
        fit_forest(sample, FEW).predict(sample.X[:, :5])
    with pytest.raises(ValueError, match="6 columns"):
        fit_forest(sample, FEW, validation=replace(sample, X=sample.X[:, :5]))
    with pytest.raises(ValueError, match="positive weight"):
        fit_forest(replace(sample, weight=np.zeros(50)))
    with pytest.raises(ValueError, match="numbered from 0"):
        fit_class_forest(sample)


@pytest.mark.parametrize("seed", range(5))
def test_fetching_rows_ahead_changes_no_histogram(seed):
    sample, rng = made_up(seed, 300), np.random.default_rng(seed)
    rows, columns = np.flatnonzero(rng.random(300) < 0.2), rng.permutation(6)[:4]
    given = (bin_columns(sample.X).codes, rows, columns, sample.y, rng.uniform(1, 2, 300))
    plain, ahead = np.empty((2, 66, 4, 2))
    sums = fill_histogram(*given, plain, None)
    assert fill_histogram(*given, ahead, 12) == sums and np.array_equal(plain, ahead)
