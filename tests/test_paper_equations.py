import numpy as np
import pytest
from scipy import stats

from onwing.evaluation import metrics
from onwing.learners.leaves import Leaf
from onwing.learners.mahalanobis import CONTROL_LIMIT, distances, fit_ellipses


def leaf(y):
    return Leaf.of(np.array(y, float), np.ones(len(y)))


def distance_of(X):
    return distances(X, fit_ellipses(X, np.ones(len(X)), [(0, 1)]))[:, 0]


def test_the_distance_is_equation_2_over_r():
    X = np.random.default_rng(0).multivariate_normal([40, 3], [[4, 1.1], [1.1, 0.5]], 5000)
    (va, vas), (_, vs) = np.cov(X.T)
    dm, dv = (X - X.mean(axis=0)).T
    expected = (vs * dm**2 + va * dv**2 - 2 * vas * dm * dv) / (va * vs - vas**2)
    distance = distance_of(X)
    assert distance == pytest.approx(expected)
    assert np.mean(distance > CONTROL_LIMIT) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("variance", [lambda m: 0 * m + 0.1, lambda m: 3 * m + 1], ids=["flat", "collinear"])
def test_a_singular_covariance_leaves_the_distance_of_the_mean(variance):
    means = np.random.default_rng(1).normal(5, 2, 50)
    X = np.column_stack([means, variance(means)])
    assert distance_of(X) == pytest.approx(stats.zscore(means, ddof=1) ** 2)


def test_a_pair_with_a_missing_value_has_no_distance():
    X = np.array([[1, 1], [2, 5], [4, 2], [3, np.nan]])
    assert np.isnan(distance_of(X)).tolist() == [False, False, False, True]
    assert fit_ellipses(X[1:], np.ones(3), [(0, 1)]) == []


def test_a_small_normal_leaf_uses_t():
    # Mean 3, variance 2.5, and t(0.95, 4) = 2.1318.
    half = 2.1318 * (2.5 * 1.2) ** 0.5
    assert leaf([1, 2, 3, 4, 5]).interval(0.9) == pytest.approx((3 - half, 3 + half), abs=1e-3)


@pytest.mark.parametrize(("rows", "quantile"), [(30, 1.6991), (31, 1.6449)])
def test_z_takes_over_above_30_rows(rows, quantile):
    y = stats.norm.ppf((np.arange(rows) + 0.5) / rows)
    assert leaf(y).interval(0.9)[1] == pytest.approx(quantile * y.std(ddof=1) * (1 + 1 / rows) ** 0.5, 1e-4)


@pytest.mark.parametrize("y", [[1, 2, 4], [0] * 60 + [1, 3], [2] * 9])
def test_other_leaves_give_their_range_and_their_mean_at_no_confidence(y):
    assert leaf(y).interval(0.9) == (min(y), max(y))
    assert leaf(y).interval(0) == pytest.approx((np.mean(y), np.mean(y)))


def test_normality_is_judged_as_scipy_judges_it():
    rng = np.random.default_rng(2)
    samples = [rng.gamma(6, size=rng.integers(10, 200)) for _ in range(80)]
    verdicts = [bool(stats.jarque_bera(y).pvalue > 0.05) for y in samples]
    assert [leaf(y).normal for y in samples] == verdicts
    assert 10 < sum(verdicts) < 70


def test_the_measures_by_hand():
    y, predicted = np.array([0, 0, 1, 3.0]), np.array([0, 1, 1, 1.0])
    scores = metrics.point_scores(y, predicted, np.ones(4), np.ones(4), leaves=10)
    assert scores == pytest.approx(
        {
            "rmse": 1.25**0.5,
            "mae": 0.75,
            "rmae": 0.75**0.5,
            "ev": 100 * (1.5 - 1.25) / 1.5,
            "leaves": 10,
            "ccm": 1.25**0.5 + 0.002 * 1.5**0.5 * 10,
        }
    )
