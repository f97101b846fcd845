import dataclasses

import numpy as np
import pytest
from made_up import ageing, matrix, train, with_matrix

from onwing.advice.doubts import doubts
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import find
from onwing.settings import Training
from onwing.wear import lives
from onwing.wear.conditions import find_regimes
from onwing.wear.model import LIFE_DOUBT, LIFE_LEFT, Wear

NAN = np.nan


def fitted(data):
    return Wear.fit(data.history, data.outcomes(np.arange(len(data.groups))), data.conditions)


def values(wear, data, name):
    return Inputs(data.history, wear).values[name][data.places]


def test_baselines_and_gaps_by_hand():
    series, starts = np.array([4, NAN, 7, 100, NAN, 9, 9, 9]), np.array([0, 4, 6, 8])
    found = lives.baselines(series, starts, np.array([0, 0, np.inf]), 3, 1.0, 1.0)
    assert found.tolist() == [2.5, 2.5, 4, 4, 1, 5, 1, 1]
    assert lives.held(series, starts).tolist() == [4, 4, 7, 100, 0, 9, 9, 9]


@pytest.mark.parametrize("span", [1, 4, 20])
def test_trailing_means_and_trends_are_numpys_within_each_life(span):
    rng, starts = np.random.default_rng(span), np.array([0, 1, 40, 100])
    series = np.where(rng.random(100) < 0.2, NAN, rng.normal(size=100))
    means, trends = lives.trailing(series, starts, span)
    for row in range(100):
        window = np.arange(max(row - span + 1, starts[starts <= row][-1]), row + 1)
        window = window[~np.isnan(series[window])]
        line = span * np.polyfit(window, series[window], 1)[0] if len(window) >= max(2, span / 2) else NAN
        assert trends[row] == pytest.approx(line, nan_ok=True)
        assert means[row] == pytest.approx(series[window].mean() if len(window) else NAN, nan_ok=True)


def test_the_index_takes_the_signals_that_wear_and_their_directions():
    wear = fitted(ageing(0))
    shares = {signal.name: share for signal, share in zip(wear.signals.each, wear.shares, strict=True)}
    assert {name: np.sign(share) for name, share in shares.items()} == {
        "hot mean": 1,
        "weak mean": -1,
        "rough scatter": 1,
    }
    assert np.abs(wear.shares).sum() == pytest.approx(1)


def test_sensors_that_tell_nothing_give_no_wear():
    found = []
    for seed in range(10):
        noise = np.random.default_rng(seed).normal(size=(2, 3200))
        found.append(fitted(ageing(seed, aircraft=20, sensors={"a": noise[0], "b": noise[1]})))
    assert found.count(None) >= 7


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"regimes": 4, "conditions": ["setting"]},
        {"regimes": 4},
        {"load": 30, "conditions": ["load"]},
        {"regimes": 3, "load": 30, "conditions": ["setting", "load"]},
    ],
    ids=["steady", "regimes", "regimes unnamed", "continuous", "both"],
)
def test_on_new_aircraft_departures_follow_the_wear_whatever_the_conditions(kind):
    wear, new = fitted(ageing(0, **kind)), ageing(1, **kind)
    age = new.history.flown[new.places]
    true = np.exp(4 * (age / (age + new.remaining) - 1))
    assert np.corrcoef(values(wear, new, "hot mean departure over last 5 flights"), true)[0, 1] > 0.95
    near = new.remaining < 20
    assert np.sqrt(np.mean((values(wear, new, LIFE_LEFT) - new.remaining)[near] ** 2)) < 3


def test_the_curves_doubt_is_about_the_size_of_its_error():
    wear, new = fitted(ageing(0)), ageing(1)
    errors = (values(wear, new, LIFE_LEFT) - new.remaining) / values(wear, new, LIFE_DOUBT)
    assert 0.6 < errors.std() < 1.4


def test_clusters_that_an_aircraft_never_leaves_are_no_regimes():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), 50)
    noise = rng.normal(0, 0.01, (600, 2))
    assert len(find_regimes(rng.integers(3, size=(600, 1)) + noise, groups)) == 3
    assert len(find_regimes(groups[:, None] % 3 + noise, groups)) == 1
    assert len(find_regimes(rng.normal(size=(600, 2)), groups)) == 1


def test_later_flights_and_earlier_parts_change_no_feature():
    data = ageing(0, aircraft=10, regimes=3)
    wear, history = fitted(data), data.history
    first, last = history.starts[1], history.starts[1] + 30
    X = 3 * matrix(history)
    X[first:last] = matrix(history)[first:last]
    before, after = (Inputs(own, wear).values for own in (history, with_matrix(history, X)))
    assert len(before) > 20
    for name, own in before.items():
        assert np.array_equal(own[first:last], after[name][first:last], equal_nan=True), name
    assert before[LIFE_LEFT][last] != after[LIFE_LEFT][last]


def test_a_part_first_seen_worn_does_not_take_its_wear_for_its_baseline():
    data = ageing(0)
    wear, history = fitted(data), data.history
    end = history.starts[1]
    late = dataclasses.replace(
        history,
        starts=np.insert(history.starts, 1, end - 8),
        missed=np.insert(history.missed, 1, np.inf),
        flown=np.where(
            (np.arange(len(history)) - end + 8).astype(np.uint64) < 8,
            history.flown - end + 8,
            history.flown,
        ),
    )
    seen = Inputs(late, wear).values
    assert seen["health index over last 3 flights"][end - 2] > 0.6
    assert seen[LIFE_LEFT][end - 2] < 0.15 * wear.life


def test_a_stuck_or_silent_flight_does_not_bring_the_index_down():
    data = ageing(0)
    wear, history, row = fitted(data), data.history, data.history.starts[1] - 3
    X = matrix(history)
    names = [feature.feature for feature in history.features]
    X[row, names.index("hot mean in flight")], X[row, names.index("rough variance in flight")] = NAN, 0
    sound, damaged = (
        Inputs(own, wear).values["health index in flight"][row] for own in (history, with_matrix(history, X))
    )
    assert damaged == pytest.approx(sound, abs=0.15)


@pytest.mark.parametrize(
    "shape",
    [
        lambda age, life: age / life,
        lambda age, life: 0.3 * (life - age <= 20),
        lambda age, life: 0.3 * (abs(life - age - 15) < 6),
    ],
    ids=["linear", "a step", "passing"],
)
def test_the_curve_does_no_harm_where_wear_is_not_exponential(shape):
    data = ageing(0, shape=shape)
    unfitted = dataclasses.replace(data, failed=np.zeros_like(data.failed))
    with_wear, without = (
        find(train(own, Training(folds=3)), 20, "ingpret_boost") for own in (data, unfitted)
    )
    assert with_wear.wear and not without.wear
    assert with_wear.rmse < without.rmse


@pytest.mark.parametrize("setting", [np.nan, 40.0])
def test_a_flight_in_no_known_regime_is_doubted_and_does_not_make_a_worn_part_look_sound(setting):
    data = ageing(0, regimes=3, conditions=["setting"])
    history, names = data.history, [f.feature for f in data.history.features]
    wear = Wear.fit(history, data.outcomes(np.arange(len(data.groups))), data.conditions)
    assert doubts(Inputs(history, wear), ["hot"]).null_count() == len(history)

    worn, X = history.starts[1:] - 2, matrix(history)
    X[worn, names.index("setting mean in flight")] = setting
    X[worn, names.index("hot mean in flight")] = 300
    inputs = Inputs(with_matrix(history, X), wear)
    assert inputs.values["health index over last 3 flights"][worn].min() > 0.6
    assert inputs.values[LIFE_LEFT][worn].max() < 5
    assert doubts(inputs, ["hot"]).is_not_null().arg_true().to_list() == worn.tolist()


def test_a_flight_in_conditions_far_outside_training_counts_as_unread():
    data = ageing(0, load=30, conditions=["load"])
    conditions, history = fitted(data).signals.conditions, data.history
    X = matrix(history)
    X[[5, 6], [feature.feature for feature in history.features].index("load mean in flight")] = 1.2, 2
    assert np.flatnonzero(conditions.unplaced(with_matrix(history, X))).tolist() == [6]
