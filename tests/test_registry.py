"""The measures behind retraining: drift, the comparison of two models, and age."""

from types import SimpleNamespace

import numpy as np
import pytest
from made_up import matrix, with_matrix
from scipy import stats

from onwing.registry.basis import ROW, Basis
from onwing.registry.contest import compare
from onwing.registry.drift import drift
from onwing.stages.instances import load_history
from onwing.stages.runner import open_work


@pytest.fixture(scope="module")
def history(finished):
    return load_history(open_work(finished, "train", "hydraulics"))


def with_values(history, change):
    """Return the history with its first sensor's mean changed, and that feature."""
    column = next(c for c, f in enumerate(history.features) if (f.kind, f.window) == ("mean", "in flight"))
    X = matrix(history)
    X[:, column] = change(X[:, column])
    return with_matrix(history, X), history.features[column]


def test_a_steady_fleet_whose_parts_wear_does_not_drift(history):
    names, sequence = [feature.feature for feature in history.features], history.instances["sequence"]
    assert not any(drift(history, sequence <= known, names) for known in range(100, 136, 5))


def test_a_step_across_the_fleet_is_drift_once_and_one_aircrafts_is_none(history):
    sequence, rng = history.instances["sequence"], np.random.default_rng(0)
    is_late, is_one = (sequence > 100).to_numpy(), (history.instances["aircraft_id"] == "OW-001").to_numpy()

    def found(step, known=100):
        changed, feature = with_values(history, lambda values: rng.normal(size=len(values)) + step)
        return (drift(changed, sequence <= known, [feature.feature]) or "").removeprefix(f"{feature.sensor} ")

    assert found(1.5 * is_late) == found(-1.5 * is_late) == "mean in flight has drifted"
    assert found(np.where(is_late, np.nan, 0)) == "has fallen silent, or come back"
    assert not found(0.3 * is_late) and not found(50 * is_late * is_one)
    assert not found(1.5 * is_late, known=125)


def test_two_models_are_compared_aircraft_by_aircraft():
    ours, theirs = np.array([4.0, 1, 9, 3, 7]), np.array([1.0, 1, 2, 1, 1])
    ratio, chance = compare(ours, theirs, np.array([1, 1, 5, 9, 9]))
    assert ratio == pytest.approx(2)
    assert chance == pytest.approx(stats.ttest_rel([5, 9, 10], [2, 2, 2], alternative="greater").pvalue)


def test_without_a_calendar_age_is_the_growth_in_flights(history):
    now = SimpleNamespace(data=SimpleNamespace(history=history), settings=SimpleNamespace(has_calendar=False))
    rows = history.instances.select(ROW)
    assert Basis(None, rows.head(1050)).age(now) is None
    assert Basis(None, rows.head(1000)).age(now) == "the flights have grown by 12%"
