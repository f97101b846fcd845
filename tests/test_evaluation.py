import dataclasses
import json

import numba
import numpy as np
import polars as pl
import pytest
from made_up import ageing, made_up, matrix, train, wearing, with_matrix

from onwing.errors import StoreError
from onwing.evaluation import metrics
from onwing.evaluation.calibration import Calibration, Estimate
from onwing.evaluation.fitting import Fold
from onwing.evaluation.folds import assign_folds, cross_validate
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.scoring import score_repeat, summarise
from onwing.evaluation.targets import Failures
from onwing.evaluation.training import Trained, champion, find, why_not_scored
from onwing.settings import Training
from onwing.tables import TABLES

SETTINGS = Training(folds=4)


@pytest.fixture(scope="module")
def data():
    return wearing(0)


@pytest.fixture(scope="module")
def trained(data):
    return train(data, SETTINGS)


def scores_of(data, trained):
    repeat = cross_validate(data, [Failures(20)], assign_folds(data, SETTINGS, repeat=1), SETTINGS)
    scores = list(score_repeat(data, repeat, TABLES["input_truth"].empty(), SETTINGS.confidence))
    summary = summarise(scores, {"failures_20": champion(trained, 20).learner})
    return {(row["learner"], row["metric"]): row["mean"] for row in summary.to_dicts()}


def test_sensors_that_only_identify_the_aircraft_beat_nothing():
    rng = np.random.default_rng(0)
    aircraft, flights = 60, 40
    # A failure marks the several flights before it, so rows of one aircraft resemble each other.
    y = np.repeat(rng.random(aircraft * 2) < 0.3, flights // 2).astype(int)
    sensors = {
        f"s{n}": np.repeat(rng.normal(size=aircraft), flights) + rng.normal(0, 0.01, len(y)) for n in range(8)
    }
    data = made_up(sensors, y, flights)
    scores = scores_of(data, train(data, SETTINGS))
    assert max(value for (_, metric), value in scores.items() if metric == "ev") < 2


def test_nothing_fitted_sees_the_outer_fold():
    data = ageing(0, aircraft=16, regimes=3)
    assert Fold(data, np.arange(len(data.groups)), SETTINGS).inputs.wear.curve
    folds = assign_folds(data, SETTINGS, repeat=1)
    watched = data.groups == data.groups[folds == 0][0]
    y, X = data.y[20].copy(), matrix(data.history)
    y[folds == 0] = 7 - y[folds == 0]
    X[data.places[(folds == 0) & ~watched]] *= 50
    changed = dataclasses.replace(
        data,
        history=with_matrix(data.history, X),
        y={20: y},
        remaining=np.where(folds == 0, 3.0, data.remaining),
    )
    before, after = (
        cross_validate(version, [Failures(20)], folds, SETTINGS).estimates[Failures(20)]
        for version in (data, changed)
    )
    for learner in before:
        assert np.array_equal(before[learner][:, watched], after[learner][:, watched]), learner
        assert not np.array_equal(before[learner][0, folds == 1], after[learner][0, folds == 1])


def test_folds_keep_aircraft_whole_and_differ_between_repeats(data):
    first, second = (assign_folds(data, Training(), repeat) for repeat in (0, 1))
    assert len(set(zip(data.groups, first, strict=True))) == 40
    assert np.bincount(first).tolist() == [4 * 60] * 10
    assert (first != second).any()
    assert set(assign_folds(wearing(0, aircraft=3), Training(), 0)) == {0, 1, 2}


def test_rmse_is_pooled_and_not_a_mean_of_folds(trained, data):
    folds, y = assign_folds(data, SETTINGS, repeat=0), data.y[20]
    errors = [y[folds == fold] - y[folds != fold].mean() for fold in range(4)]
    assert find(trained, 20, "mean").rmse == pytest.approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def test_learners_find_the_wear_and_their_intervals_hold_on_unseen_aircraft(data, trained):
    scores = scores_of(data, trained)
    assert scores["ingpret", "ev"] > 35
    assert scores["xgboost", "ev"] > 35
    assert abs(scores["age", "ev"]) < 1
    assert scores["ingpret_boost", "ev"] > 35
    assert scores["ingpret", "interval_score"] < 0.7 * scores["mean", "interval_score"]
    assert scores["ingpret", "brier"] < 0.7 * scores["mean", "brier"]
    for learner in ("mean", "ingpret", "ingpret_boost", "xgboost"):
        assert scores[learner, "coverage"] >= 0.89
    assert scores["champion", "coverage_alerted"] >= 0.88
    assert scores["champion", "width"] < scores["mean", "width"]


def test_an_interval_that_says_nothing_is_shown_up():
    y, zeros = np.array([0] * 19 + [1.0]), np.zeros(20)
    scores = metrics.interval_scores(y, Estimate(zeros, zeros, zeros, zeros), np.ones(20), 0.9)
    assert scores["interval_score"] == pytest.approx(20 * 1 / 20)
    assert (scores["coverage"], scores["coverage_failed"]) == (0.95, 0)


def test_calibration_recovers_poisson_chances_from_a_distorted_prediction():
    rng = np.random.default_rng(0)
    rate = rng.uniform(0, 3, 200_000)
    calibration = Calibration.fit(rate**2, rng.poisson(rate).astype(float), np.ones(len(rate)), 0.9)
    rates = np.array([0.02, 0.5, 2.2])
    estimate = calibration.estimate(rates**2)
    assert estimate.probability == pytest.approx(1 - np.exp(-rates), abs=0.025)
    assert estimate.expected == pytest.approx(rates, abs=0.08)
    assert estimate.lower.tolist() == [0, 0, 0]
    assert estimate.upper.tolist() == [0, 2, 5]


def test_a_tie_goes_to_the_simpler_learner(trained):
    assert champion(trained, 20).rmse == min(t.rmse for t in trained)
    assert champion([dataclasses.replace(t, rmse=1.0) for t in reversed(trained)], 20).learner == "mean"


def test_models_come_back_from_json_exactly():
    data = ageing(1, aircraft=12, regimes=3)
    for model in train(data, SETTINGS):
        both = [
            own.estimate(Inputs(data.history, own.wear).take(data.places, own.inputs))
            for own in (model, Trained.from_json(model.to_json()))
        ]
        assert model.wear.curve
        assert np.array_equal(*both)


def test_a_model_of_the_first_format_still_opens():
    leaf = {"rows": 40, "std": 0.1, "low": 0, "high": 1, "normal": False}
    on = {"mean_column": 0, "variance_column": 1, "mean": 5, "variance": 2, "a": 1, "b": 1, "c": 0}
    split = {"on": on, "threshold": 6, "missing_left": True, "gain": 3, "left": 1}
    stored = {"format": 1, "horizon": 20, "learner": "ingpret", "inputs": ["m", "v"], "rmse": 0.3}
    stored["model"] = {"nodes": [split, leaf | {"mean": 0.1}, leaf | {"mean": 0.7}]}
    stored["calibration"] = {"curves": [[[0, 1], [0, 1]]], "confidence": 0.9}
    estimate = Trained.from_json(json.dumps(stored)).estimate(np.array([[5.0, 3.0], [8.0, 2.0]]))
    assert estimate.probability.tolist() == [0.1, 0.7]


def test_a_model_from_a_later_release_is_refused(trained):
    with pytest.raises(StoreError, match="later release"):
        Trained.from_json(json.dumps(json.loads(trained[0].to_json()) | {"format": 999}))


def test_one_thread_and_eight_give_the_same_models(monkeypatch):
    data, stored = ageing(2, aircraft=12), []
    for threads in (1, 8):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        stored.append([model.to_json() for model in train(data, SETTINGS)])
    assert stored[0] == stored[1]


def test_a_system_is_scored_from_five_failures_on_three_aircraft(data):
    assert why_not_scored({"a": 3, "b": 1, "c": 1}, data) is None
    assert "4 on 3 aircraft" in why_not_scored({"a": 2, "b": 1, "c": 1}, data)
    assert "9 on 2 aircraft" in why_not_scored({"a": 8, "b": 1}, data)


def test_ids_times_and_the_truth_are_no_inputs(finished):
    inputs = {name for text in finished.table("models")["model"] for name in Trained.from_json(text).inputs}
    assert len(inputs) > 20
    assert not {word for name in inputs for word in name.split()} & {
        "aircraft_id",
        "flight_id",
        "time",
        "expected",
    }
    assert finished.table("scores").filter(learner="best_possible").height


def test_the_champions_scores_are_those_of_its_learner(finished):
    scores = finished.table("scores")
    for system, horizon, learner in (
        finished.table("models").filter("champion")["system", "horizon", "learner"].rows()
    ):
        own = scores.filter(system=system, target=f"failures_{horizon}")
        assert (
            own.filter(learner="champion").drop("learner").equals(own.filter(learner=learner).drop("learner"))
        )
    assert scores.filter(pl.col("learner") == "champion").height


def test_a_model_of_the_second_format_with_its_one_index_curve_still_opens(monkeypatch):
    monkeypatch.setattr("onwing.wear.curve_prior.WARPS", (1.0,))
    data = ageing(1, aircraft=8)
    model = find(train(data, SETTINGS), 20, "ingpret")
    stored, wear = json.loads(model.to_json()) | {"format": 2}, model.wear
    first = {"levels": wear.curve.levels[0], "covariance": wear.curve.covariance[0]}
    stored["wear"]["curve"] |= {k: {"shape": v.shape, "values": v.ravel().tolist()} for k, v in first.items()}
    stored["wear"]["curve"]["noise"] = wear.curve.noise[0]
    del stored["wear"]["others"], stored["wear"]["by_regime"]
    for newer in ("warp", "unit", "head_start", "stretch"):
        del stored["wear"]["curve"][newer]
    opened = Trained.from_json(json.dumps(stored))
    left = Inputs(data.history, opened.wear).values["life left by the wear curve"][data.places]
    assert np.corrcoef(left, data.remaining)[0, 1] > 0.8
