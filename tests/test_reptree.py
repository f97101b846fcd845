import numpy as np
import pytest

from onwing.learners.base import Sample
from onwing.learners.holdout import held_out
from onwing.learners.reptree import fit_reptree, reduced_error_owners


@pytest.mark.parametrize(
    ("reached", "y", "weight", "expected"),
    [
        ([1, 3, 4], [0, 6, 10], [1, 1, 1], [0, 1, 2, 3, 4]),
        ([1, 3, 4], [0, 8, 8], [1, 1, 1], [0, 1, 2, 2, 2]),
        ([1, 3, 4], [4, 4, 4], [1, 1, 1], [0, 0, 0, 0, 0]),
        ([1], [0], [1], [0, 1, 2, 2, 2]),
        ([1, 3, 3], [0, 6, 8], [1, 1, 0.5], [0, 1, 2, 3, 4]),
        ([1, 3, 3], [0, 6, 8], [1, 0.5, 1], [0, 1, 2, 2, 2]),
    ],
)
def test_pruning_by_hand(reached, y, weight, expected):
    left, right, value = [1, -1, 3, -1, -1], [2, -1, 4, -1, -1], [4.0, 0, 8, 6, 10]
    assert reduced_error_owners(*map(np.array, (left, right, value, reached, y, weight))).tolist() == expected


def test_a_third_of_the_groups_is_held_out_whole():
    groups = np.arange(90) % 9
    held = held_out(groups, 3, np.random.default_rng(0))
    assert len(set(groups[held])) == 3
    assert not set(groups[held]) & set(groups[~held])


def test_a_lone_group_holds_out_its_last_rows():
    rng = np.random.default_rng(0)
    assert held_out(np.zeros(6, int), 3, rng).tolist() == [False] * 4 + [True] * 2
    assert held_out(np.zeros(1, int), 3, rng).tolist() == [False]


def test_leaves_predict_the_weighted_mean_of_all_their_rows():
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(300, 3)), rng.uniform(0.1, 1, 300)
    y = 3 * (X[:, 0] > 0) + rng.normal(size=300)
    tree = fit_reptree(Sample(X, y, weight, np.arange(300) % 12), rng)
    predicted = tree.predict(X)
    assert 2 <= tree.leaves == len(set(predicted)) < tree.grown.get_n_leaves() / 3
    for value in set(predicted):
        assert value == pytest.approx(np.average(y, weights=weight * (predicted == value)))
