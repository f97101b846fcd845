import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from onwing.evaluation.measures import (
    alpha_lambda_accuracy,
    categorical_fit,
    continuous_fit,
    nasa_score,
    prognostic_horizon,
)

REMAINING = np.array([100, 75, 50, 25, 0, 40, 30, 20, 10])
PREDICTED = np.array([130, 80, 61, 35, 2, 44, 30, 24, 20])
LIVES = np.array(list("aaaaabbbb"))


@pytest.mark.parametrize(
    ("n", "sse", "rase", "likelihood"),
    [(3509140, 5649332.2, 1.2688147, 5814721.2), (1754307, 2834219.7, 1.2710539, 2910018)],
)
def test_table_6_follows_from_its_n_and_sse(n, sse, rase, likelihood):
    fit = continuous_fit([0, 0], [math.sqrt(sse), 0], [1, n - 1])
    assert (fit.sum_freq, fit.sse) == pytest.approx((n, sse))
    assert fit.rase == pytest.approx(rase, abs=5e-8)
    assert fit.neg_log_likelihood == pytest.approx(likelihood, abs=0.1)


def test_continuous_measures_agree_with_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    y, noise, weight = *rng.normal(size=(2, 50)), rng.random(50)
    fit = continuous_fit(y, y + noise / 2, weight)
    assert fit.r2 == pytest.approx(metrics.r2_score(y, y + noise / 2, sample_weight=weight))
    assert fit.mean_abs_dev == pytest.approx(
        metrics.mean_absolute_error(y, y + noise / 2, sample_weight=weight)
    )
    assert fit.neg_log_likelihood == pytest.approx(-weight @ stats.norm.logpdf(noise / 2, scale=fit.rase))
    null = continuous_fit(y, np.full(50, np.average(y, weights=weight)), weight)
    cox_snell = 1 - math.exp(2 * (fit.neg_log_likelihood - null.neg_log_likelihood) / weight.sum())
    assert fit.generalised_r2 == pytest.approx(cox_snell)


def test_categorical_measures_by_hand():
    # The true classes get 0.8 and 0.4, so the likelihood is 0.32, against 0.25 for the classes' shares.
    assert categorical_fit([1, 0], [0.8, 0.6])._asdict() == pytest.approx(
        {
            "generalised_r2": (1 - 0.25 / 0.32) / (1 - 0.25),
            "entropy_r2": 1 - math.log(0.32) / math.log(0.25),
            "rase": math.sqrt(0.2),
            "mean_abs_dev": 0.4,
            "misclassification_rate": 0.5,
            "neg_log_likelihood": -math.log(0.32),
            "sum_freq": 2,
        }
    )


def test_categorical_measures_agree_with_scikit_learn_and_weights_are_copies():
    rng = np.random.default_rng(0)
    y, table, weight = rng.integers(3, size=60), rng.dirichlet([1, 1, 1], 60), rng.integers(4, size=60)
    fit = categorical_fit(y, table, weight)
    assert fit.entropy_r2 == pytest.approx(metrics.d2_log_loss_score(y, table, sample_weight=weight))
    assert fit == pytest.approx(categorical_fit(y.repeat(weight), table.repeat(weight, axis=0)))


def test_what_is_undefined_is_nan():
    assert math.isnan(continuous_fit([0.1] * 3, [0, 1, 2]).r2)
    assert continuous_fit([1, 2], [1, 2]).neg_log_likelihood == -math.inf
    assert np.isnan(categorical_fit([1, 1], [0.0, 0.5])[:2]).all()
    assert math.isnan(alpha_lambda_accuracy([100, 90], [100, 90], [0, 0]))


def test_nasas_score_is_harder_on_late_predictions():
    assert nasa_score([50], [60]) == nasa_score([50], [37]) == pytest.approx(math.e - 1)
    assert nasa_score([50, 50, 50], [70, 50, 1e9], [2, 1, 0]) == pytest.approx(2 * (math.e**2 - 1))


@pytest.mark.parametrize("order", [np.arange(9), np.random.default_rng(0).permutation(9)])
def test_horizon_and_alpha_lambda_accuracy_by_hand(order):
    rows = REMAINING[order], PREDICTED[order], LIVES[order]
    weight = np.where(LIVES == "a", 3, 1)[order]
    # Life a's band is 10 and its errors are 30, 5, 11, 10, 2. Life b's is 4, with errors 4, 0, 4, 10.
    assert prognostic_horizon(*rows) == (25 + 0) / 2
    assert prognostic_horizon(*rows, stay=False) == (75 + 40) / 2
    assert prognostic_horizon(*rows, weight) == 3 * 25 / 4
    # Half way, a is off by 11 in 50 and b by 4 in 20.
    assert alpha_lambda_accuracy(*rows) == 0.5
    assert alpha_lambda_accuracy(*rows, weight) == 0.25
    assert alpha_lambda_accuracy(*rows, lambda_=0.2) == 1
    assert alpha_lambda_accuracy(*rows, lambda_=0.7) == 0


@pytest.mark.parametrize(
    ("measure", "given", "words"),
    [
        (continuous_fit, ([1, 2], [1]), "predicted must have shape"),
        (continuous_fit, ([], []), "positive weight"),
        (nasa_score, ([1], [np.nan]), "got nan"),
        (nasa_score, ([1], [1], [-1]), "got -1"),
        (categorical_fit, ([2], [0.5]), "got 2"),
        (categorical_fit, ([0], [[0.5, 0.6]]), "sum to 1"),
        (prognostic_horizon, ([1], [1], [0, 0]), "lives must have shape"),
    ],
)
def test_bad_input_is_named(measure, given, words):
    with pytest.raises(ValueError, match=words):
        measure(*given)
