import doctest
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from onwing.learners import IngpretBoostRegressor, IngpretRegressor, ingpret_estimators
from onwing.learners.mahalanobis import Ellipse

BOTH = pytest.mark.parametrize("kind", [IngpretRegressor, IngpretBoostRegressor])


@parametrize_with_checks([IngpretRegressor(), IngpretBoostRegressor(), IngpretBoostRegressor(loss="poisson")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_docstrings_examples_run():
    assert doctest.testmod(ingpret_estimators) == (0, 2)


def ring(seed, rows=3000):
    """The target is high where a correlated pair is far from its centre, in any direction."""
    rng = np.random.default_rng(seed)
    u, v, idle = rng.normal(size=(3, rows))
    frame = {"idle": idle, "mean": 100 + 3 * u, "variance": 20 + 2 * u + v}
    return frame, 5.0 * (u**2 + v**2 > 3) + rng.normal(0, 0.3, rows)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def test_one_split_on_the_distance_does_what_many_on_the_columns_cannot():
    (X, y), (new_X, new_y) = ((pl.DataFrame(frame), y) for frame, y in (ring(0), ring(1)))
    paired = IngpretRegressor([("mean", "variance")]).fit(X, y)
    assert isinstance(paired.tree_.nodes[0].on, Ellipse)
    assert paired.tree_.nodes[0].threshold == pytest.approx(3, abs=0.2)
    assert paired.feature_importances_ == pytest.approx([0, 0.5, 0.5], abs=0.05)
    plain = IngpretRegressor([("mean", "variance")], mahalanobis=False).fit(X, y)
    assert rmse(paired, new_X, new_y) < 0.7 * rmse(plain, new_X, new_y)
    assert paired.n_leaves_ < plain.n_leaves_ <= 32


@BOTH
def test_numpy_pandas_and_polars_give_one_model_with_missing_values(kind):
    frame, y = ring(0, 600)
    frame["mean"][::7] = np.nan
    array = np.column_stack(list(frame.values()))
    expected = kind([(1, 2)]).fit(array, y).predict(array)
    assert np.corrcoef(expected, y)[0, 1] > 0.8
    nullable = pd.DataFrame(frame).convert_dtypes()
    for X in (pd.DataFrame(frame), nullable, pl.DataFrame(frame, nan_to_null=True)):
        model = kind([("mean", "variance")]).fit(X, pl.Series(y))
        assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)


@BOTH
def test_weights_count_as_copies_and_their_scale_below_one_does_not_matter(kind):
    rng = np.random.default_rng(0)
    X, weight = rng.integers(30, size=(400, 4)).astype(float), rng.integers(4, size=400)
    y = X[:, 0] * X[:, 1] + rng.normal(0, 20, 400)
    weighted = kind([(0, 1)]).fit(X, y, weight)
    assert weighted.n_leaves_ > 4
    copies = kind([(0, 1)], mahalanobis=False).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert kind(mahalanobis=False).fit(X, y, weight).predict(X) == pytest.approx(copies.predict(X))
    assert kind().fit(X, y, np.full(400, 1 / 400)).predict(X) == pytest.approx(kind().fit(X, y).predict(X))


@BOTH
@pytest.mark.parametrize(
    ("pairs", "words"),
    [([("mean", "varianse")], "'varianse'"), ([(0, 3)], "names 3"), (("mean", "variance"), "two columns")],
)
def test_bad_pairs_are_named(kind, pairs, words):
    frame, y = ring(0, 50)
    with pytest.raises(ValueError, match=words):
        kind(pairs).fit(pd.DataFrame(frame), y)


@BOTH
def test_intervals_cover_new_rows_and_shrink_to_the_prediction(kind):
    rng = np.random.default_rng(0)
    X = rng.random((8000, 2))
    y = 4 * (X[:, 0] > 0.5) + rng.normal(0, 0.2 + (X[:, 0] > 0.5), 8000)
    model = kind().fit(X[:4000], y[:4000])
    lower, upper = model.predict_interval(X[4000:]).T
    assert 0.88 < np.mean((lower <= y[4000:]) & (y[4000:] <= upper)) < 0.96
    assert np.mean((upper - lower)[X[4000:, 0] > 0.6]) > 3 * np.mean((upper - lower)[X[4000:, 0] < 0.4])
    assert np.array_equal(model.predict_interval(X, 0), np.tile(model.predict(X), (2, 1)).T)
    with pytest.raises(ValueError, match="got 90"):
        model.predict_interval(X, 90)


def test_the_first_stopping_rule_ends_a_normal_node_but_not_one_with_a_useful_split():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1000, 3))
    noise = stats.norm.ppf((rng.permutation(1000) + 0.5) / 1000)
    assert IngpretRegressor(gamma=None).fit(X, noise).n_leaves_ == 1
    assert IngpretRegressor(gamma=None, stop_when_normal=False).fit(X, noise).n_leaves_ == 32
    assert stats.jarque_bera(X[:, 0]).pvalue > 0.05
    assert IngpretRegressor().fit(X, X[:, 0]).n_leaves_ > 4


def test_the_second_stopping_rule_leaves_fewer_than_thirty_rows_whole():
    for rows, leaves in ((29, 1), (30, 2)):
        X = np.arange(rows)[:, None]
        assert IngpretRegressor(gamma=None).fit(X, X[:, 0] > 14).n_leaves_ == leaves


def test_the_third_stopping_rule_leaves_a_node_of_outliers_whole():
    rng = np.random.default_rng(0)
    far = np.arange(4000) < 100
    X = np.column_stack([rng.normal(size=4000) + 50 * far, rng.normal(size=4000), far])
    y = far * (10 + 5.0 * (X[:, 1] > 0))
    for skip, leaves in ((False, 2), (True, 1)):
        model = IngpretRegressor([(0, 1)], mahalanobis=False, skip_outliers=skip, max_leaves=3).fit(X, y)
        assert len(set(model.apply(X[far]))) == leaves


def test_groups_keep_pruning_from_rewarding_splits_that_only_tell_them_apart():
    rng, groups, leaves = np.random.default_rng(0), np.repeat([f"A{n}" for n in range(40)], 50), []
    for _ in range(9):
        X, y = (np.repeat(rng.normal(size=40), 50) + rng.normal(0, 0.01, 2000) for _ in range(2))
        leaves.append([IngpretRegressor().fit(X[:, None], y, groups=own).n_leaves_ for own in (None, groups)])
    by_rows, by_groups = np.median(leaves, axis=0)
    assert by_rows > 10
    assert by_groups == 1


def test_the_resolution_with_the_lowest_ccm_is_chosen():
    rng = np.random.default_rng(0)
    wear, age = rng.random((2, 2000))
    X = pl.DataFrame(
        {"5m": wear + rng.normal(0, 0.5, 2000), "1h": wear + rng.normal(0, 0.05, 2000), "age": age}
    )
    model = IngpretRegressor(resolutions={"fine": ["5m"], "coarse": ["1h"]}).fit(X, 2.0 * (wear > 0.7) + age)
    assert model.resolution_ == "coarse"
    assert model.feature_importances_[0] == 0 < model.feature_importances_[2]


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_max_leaves_is_a_limit(limit):
    X = np.arange(1000.0)[:, None]
    assert IngpretRegressor(max_leaves=limit).fit(X, X[:, 0]).n_leaves_ == limit


@pytest.mark.parametrize(("loss", "theirs"), [("squared", "squared_error"), ("poisson", "poisson")])
def test_boosting_recovers_a_rate_about_as_well_as_scikit_learn_does(loss, theirs):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(8000, 5))
    rate = np.exp(0.6 * X[:, 0] - 0.5 * np.abs(X[:, 1]))
    y = rng.poisson(rate)
    ours = IngpretBoostRegressor(loss=loss).fit(X[:4000], y[:4000])
    reference = HistGradientBoostingRegressor(loss=theirs, max_leaf_nodes=4).fit(X[:4000], y[:4000])
    assert rmse(ours, X[4000:], rate[4000:]) < 1.1 * rmse(reference, X[4000:], rate[4000:])
    assert ours.predict_interval(X).min() >= 0


@pytest.mark.parametrize(("loss", "expected"), [("squared", [1, 3]), ("poisson", 2 * np.exp([-0.5, 0.5]))])
def test_one_full_boosting_step_by_hand(loss, expected):
    X = np.repeat([0.0, 1.0], 50)[:, None]
    options = {"learning_rate": 1, "max_rounds": 1, "ridge": 0}
    model = IngpretBoostRegressor(loss=loss, **options).fit(X, 1 + 2 * X[:, 0], groups=np.zeros(100))
    assert model.predict([[0], [1]]) == pytest.approx(expected)


def test_poisson_loss_refuses_a_negative_target():
    with pytest.raises(ValueError, match="not negative"):
        IngpretBoostRegressor(loss="poisson").fit([[0], [1]], [1, -1])
