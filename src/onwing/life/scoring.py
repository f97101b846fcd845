"""Scores of remaining life: by repeated cross-validation, and on a benchmark's test aircraft."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from onwing.evaluation import BY_AIRCRAFT, TEST_SET, measures, metrics
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.folds import Repeat
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.scoring import Scores, last_flights
from onwing.learners.base import Floats, Integers, thinned
from onwing.life.target import LIFE
from onwing.life.training import TrainedLife

# A part is near failure within this many times the shortest horizon.
NEAR = 1.5
SHOWN_ROWS = 1500
BOOTSTRAPS = 2000


def _scores(
    draws: Floats, estimate: Floats, mean_rule: Floats, leaves: float, near: float, confidence: float
) -> dict[str, float]:
    """A censored life is scored by each of its equally likely ``draws``."""
    y, weight = draws.ravel(), np.full(draws.size, 1 / draws.shape[1])
    predicted, lower, upper, mean_rule = (np.repeat(x, draws.shape[1]) for x in (*estimate.T, mean_rule))
    scores = metrics.point_scores(y, predicted, mean_rule, weight, leaves or None)
    scores |= measures.continuous_fit(y, predicted, weight)._asdict()
    scores["interval_score"] = metrics.interval_score(y, lower, upper, weight, confidence)
    for suffix, rows in (("", y >= 0), ("_near", y <= near)):
        if rows.any():
            scores[f"coverage{suffix}"] = metrics.coverage(y, lower, upper, weight * rows)
            scores[f"width{suffix}"] = float(np.mean((upper - lower)[rows]))
    return scores


def score_repeat(data: Dataset, repeat: Repeat, truth: pl.DataFrame, confidence: float) -> Iterator[Scores]:
    """``truth`` is a simulator's expected remaining life, against which ``bias`` is measured."""
    known = truth.unique("flight_id").select("flight_id", "remaining")
    true = data.instances.join(known, on="flight_id", how="left", maintain_order="left")["remaining"]
    failed, near, (draws, learners) = data.failed, NEAR * min(data.y), repeat.held_out[LIFE]
    lives, exact = data.last_seen[failed], np.minimum(data.remaining, data.life_cap)[failed]
    for name, (predicted, _, leaves, _) in learners.items():
        estimate, mean_rule = repeat.estimates[LIFE][name].T, learners["mean"].predicted
        own = _scores(draws, estimate, mean_rule, float(np.mean(leaves)), near, confidence)
        own["censored"] = float(np.mean(~failed & (data.remaining < data.life_cap)))
        if failed.any():
            # A life is judged from where it leaves the cap.
            judged = exact < data.life_cap
            whole = (exact[judged], predicted[failed][judged], lives[judged])
            own["prognostic_horizon"] = measures.prognostic_horizon(*whole)
            own["alpha_lambda"] = measures.alpha_lambda_accuracy(*whole)
        if not true.has_nulls() and not np.isfinite(data.life_cap):
            own["bias"] = 100 * (predicted.mean() / true.to_numpy().mean() - 1)
        yield LIFE.name, BY_AIRCRAFT, name, _defined(own)


def _shown_rows(data: Dataset) -> Integers:
    return np.flatnonzero(data.failed)[thinned(int(data.failed.sum()), SHOWN_ROWS)]


def shown(data: Dataset, repeat: Repeat, learner: str) -> list[Floats]:
    """Return the lives and a learner's held-out predictions, for some parts that were seen to fail."""
    some, (draws, learners) = _shown_rows(data), repeat.held_out[LIFE]
    return [draws[some, 0], learners[learner].predicted[some]]


def checks(data: Dataset, lives: list[Floats]) -> pl.DataFrame:
    """Put what :func:`shown` gave beside its flights."""
    actual, predicted = np.array(lives, np.float64)
    return data.instances[_shown_rows(data)].with_columns(actual=actual, predicted=predicted)


def score_test_set(
    inputs: Inputs, lives: pl.DataFrame, trained: list[TrainedLife], near: float, confidence: float
) -> Iterator[Scores]:
    """Score the stored models at each test aircraft's last flight, with the truth capped and not."""
    rows, true = last_flights(inputs, lives)
    estimates = {own.learner: own.estimate(inputs.take(rows, own.inputs)) for own in trained}
    drawn = np.random.default_rng(0).integers(len(true), size=(BOOTSTRAPS, len(true)))
    for own in trained:
        capped, estimate = true.clip(0, own.cap), estimates[own.learner]
        scores = _scores(
            capped[:, None], estimate, estimates["mean"][:, 0], own.model.leaves, near, confidence
        )
        for suffix, y in (("", capped), ("_uncapped", true)):
            scores[f"rmse{suffix}"] = metrics.rmse(y, estimate[:, 0], np.ones(len(y)))
            scores[f"nasa_score{suffix}"] = measures.nasa_score(y, estimate[:, 0])
        costs = [measures.nasa_score([y], [x]) for y, x in zip(capped, estimate[:, 0], strict=True)]
        resampled = {
            "rmse": np.sqrt(np.mean((capped - estimate[:, 0])[drawn] ** 2, axis=1)),
            "nasa_score": np.array(costs)[drawn].sum(axis=1),
        }
        for name, values in resampled.items():
            scores[f"{name}_low"], scores[f"{name}_high"] = np.quantile(values, [0.025, 0.975])
        yield LIFE.name, TEST_SET, own.learner, _defined(scores)


def _defined(scores: dict[str, float]) -> dict[str, float]:
    return {metric: value for metric, value in scores.items() if math.isfinite(value)}
