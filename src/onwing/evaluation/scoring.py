"""Scores of every learner: by repeated cross-validation, and on a benchmark's test aircraft."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from onwing.evaluation import BY_AIRCRAFT, TEST_SET, metrics
from onwing.evaluation.calibration import Estimate
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.folds import Repeat
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.targets import Failures
from onwing.evaluation.training import Trained, champion, find
from onwing.learners.base import Floats, Integers

# A target, a protocol, a learner, and its metrics in one repeat.
Scores = tuple[str, str, str, dict[str, float]]


def score_repeat(data: Dataset, repeat: Repeat, truth: pl.DataFrame, confidence: float) -> Iterator[Scores]:
    """``truth`` is a simulator's expected failures, scored as the learner ``best_possible``."""
    for horizon, y in data.y.items():
        target, weight = Failures(horizon), data.weight[horizon]
        learners = repeat.held_out[target].learners
        mean_rule = learners["mean"].predicted
        for learner, own in learners.items():
            measured = metrics.point_scores(y, own.predicted, mean_rule, weight, float(np.mean(own.leaves)))
            estimate = Estimate(*repeat.estimates[target][learner])
            measured |= metrics.interval_scores(y, estimate, weight, confidence)
            if learner == "ingpret":
                measured["leaf_coverage"] = metrics.coverage(
                    y, own.own_interval[:, 0], own.own_interval[:, 1], weight
                )
            yield target.name, BY_AIRCRAFT, learner, measured
        if (best := _true_expectation(data, truth, horizon)) is not None:
            yield target.name, BY_AIRCRAFT, "best_possible", metrics.point_scores(y, best, mean_rule, weight)


def champions_bands(data: Dataset, repeat: Repeat, trained: list[Trained]) -> list[Floats]:
    """Compare the champion's probabilities at each horizon with what followed."""
    bands = []
    for horizon, y in data.y.items():
        estimate = Estimate(*repeat.estimates[Failures(horizon)][champion(trained, horizon).learner])
        bands.append(metrics.band_sums(y, estimate.probability, data.weight[horizon]))
    return bands


def reliability(data: Dataset, repeats: list[list[Floats]]) -> pl.DataFrame:
    """Pool each repeat's :func:`champions_bands`."""
    return pl.concat(
        metrics.reliability(sums).with_columns(horizon=horizon)
        for horizon, sums in zip(data.y, np.mean(repeats, axis=0), strict=True)
    )


def _true_expectation(data: Dataset, truth: pl.DataFrame, horizon: int) -> Floats | None:
    keys = ["aircraft_id", "flight_id"]
    known = data.instances.join(truth.filter(horizon=horizon), on=keys, how="left", maintain_order="left")[
        "expected"
    ]
    return None if known.has_nulls() else known.to_numpy()


def last_flights(inputs: Inputs, lives: pl.DataFrame) -> tuple[Integers, Floats]:
    """Return the row of each test aircraft's last flight, and the life that it then had left."""
    last = inputs.history.instances.unique("aircraft_id", keep="last", maintain_order=True)
    instances = last.join(lives, on="aircraft_id", maintain_order="left")
    return inputs.history.rows_of(instances), instances["remaining"].to_numpy()


def score_test_set(inputs: Inputs, lives: pl.DataFrame, trained: list[Trained]) -> Iterator[Scores]:
    """Score the stored models at each test aircraft's last flight, given the life that it had left."""
    rows, remaining = last_flights(inputs, lives)
    weight = np.ones(len(rows))
    for own in trained:
        y = np.array(remaining <= own.horizon, np.float64)
        X = inputs.take(rows, own.inputs)
        mean_rule = find(trained, own.horizon, "mean").model.predict(X)
        predicted = np.maximum(own.model.predict(X), 0)
        measured = metrics.point_scores(y, predicted, mean_rule, weight, own.model.leaves)
        measured |= metrics.interval_scores(y, own.estimate(X), weight, own.calibration.confidence)
        yield Failures(own.horizon).name, TEST_SET, own.learner, measured


def summarise(scores: Iterable[Scores], champions: Mapping[str, str]) -> pl.DataFrame:
    """Return each metric's mean and spread over the repeats, each target's champion under that name too."""
    rows = [
        (target, protocol, name, metric, float(value))
        for target, protocol, learner, measured in scores
        for name in ([learner, "champion"] if learner == champions[target] else [learner])
        for metric, value in measured.items()
    ]
    keys = ["target", "protocol", "learner", "metric"]
    frame = pl.DataFrame(rows, schema=[*keys, "value"], orient="row")
    return frame.group_by(keys, maintain_order=True).agg(
        mean=pl.col("value").mean(), std=pl.col("value").std()
    )
