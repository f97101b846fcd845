import math

import numpy as np
import pytest
from scipy import stats

from onwing.study.statistics import corrected_t_test, table_gamma

TREES = ["B-M5P", "XGBoost", "M5 Rules", "M5P", "INGPRET", "RepTree", "RF"]
# Size, RMSE and CCM in the paper's Tables 2 and 3, by system and horizon.
PAPER = {
    "A50": (
        [198, 283, 225, 229, 243, 333, 299],
        [3.95, 2.23, 3.01, 2.90, 2.78, 2.70, 3.44],
        [6.18, 5.42, 5.54, 5.48, 5.52, 6.45, 6.81],
    ),
    "A20": (
        [221, 133, 139, 254, 119, 195, 285],
        [3.24, 1.54, 1.93, 1.73, 1.92, 1.85, 1.89],
        [6.1, 3.26, 3.73, 5.02, 3.46, 4.37, 5.58],
    ),
    "B50": (
        [133, 103, 86, 153, 110, 145, 150],
        [1.50, 0.98, 1.30, 1.17, 1.10, 1.15, 1.12],
        [3.02, 2.15, 2.28, 2.91, 2.35, 2.8, 2.83],
    ),
    "B20": (
        [119, 145, 78, 151, 125, 117, 185],
        [0.93, 0.72, 0.91, 0.85, 0.96, 0.91, 1.05],
        [2.03, 2.06, 1.63, 2.24, 2.11, 1.99, 2.76],
    ),
}


@pytest.mark.parametrize("data_set", PAPER)
def test_the_papers_ccm_follows_from_its_sizes_and_errors(data_set):
    leaves, rmse, ccm = (dict(zip(TREES, row, strict=True)) for row in PAPER[data_set])
    gamma = table_gamma(rmse, leaves)
    assert {name: rmse[name] + gamma * leaves[name] for name in TREES} == pytest.approx(ccm, abs=0.005)


def test_a_learner_without_a_size_does_not_set_gamma():
    rmse, leaves = {"svm": 0.1, "small": 3, "exact": 2}, {"svm": None, "small": 10, "exact": 40}
    assert table_gamma(rmse, leaves) == pytest.approx(0.2)


@pytest.mark.parametrize("size", [None, 0, math.nan])
def test_gamma_needs_a_positive_size(size):
    with pytest.raises(ValueError, match=str(size)):
        table_gamma({"tree": 1}, {"tree": size})


def test_the_corrected_t_by_hand():
    # Mean -2 and variance 1. With 2 degrees of freedom, P(T < x) = 1/2 + x / (2 sqrt(2 + x^2)).
    assert corrected_t_test([-1, -2, -3], 2 / 3) == pytest.approx((-2, 0.5 + 1 / math.sqrt(6)))


@pytest.mark.parametrize("seed", range(5))
def test_without_overlap_it_is_the_plain_test_and_with_overlap_less_sure(seed):
    first, second = np.random.default_rng(seed).normal(size=(2, 10))
    plain = stats.ttest_rel(first, second, alternative="less")
    assert corrected_t_test(first - second, 0) == pytest.approx((plain.statistic, 1 - plain.pvalue))
    t, confidence = corrected_t_test(first - second, 1 / 9)
    assert abs(t) < abs(plain.statistic)
    assert corrected_t_test(second - first, 1 / 9) == pytest.approx((-t, 1 - confidence))


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([], (0, 0.5)),
        ([-3], (0, 0.5)),
        ([0, 0], (0, 0.5)),
        ([-0.1] * 3, (-math.inf, 1)),
        ([0.1] * 3, (math.inf, 0)),
    ],
)
def test_too_few_folds_or_no_variance(differences, expected):
    assert corrected_t_test(differences, 0.25) == expected


@pytest.mark.parametrize(("differences", "ratio"), [([1, math.nan], 0.1), ([[1, 2]], 0.1), ([1, 2], -1)])
def test_bad_input_is_refused(differences, ratio):
    with pytest.raises(ValueError, match="finite"):
        corrected_t_test(differences, ratio)
