"""Cross-validation of INGPRET by aircraft, beside scikit-learn's of XGBoost on the same folds.

The pipeline's XGBoost chooses its depth and rounds inside each fold. The second peer is handed those
that it chooses on all rows, and so only fits. Every side has all the cores; scikit-learn's workers
are started before the clock is.
"""

import atexit
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from harness import Clock, Comparison, Peer
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from samples import MadeUp, both_errors, flights, pairs_of
from sklearn.base import BaseEstimator, RegressorMixin

from onwing.learners.base import Sample, group_folds

FOLDS = 10
# Rows, columns and repeats.
SHAPES = {"small": (1_316, 200, 10), "large": (30_000, 60, 1)}

Splits = list[tuple[np.ndarray, np.ndarray]]
# Returns each fold's mean squared error.
Validate = Callable[[Sample, Splits], Any]


def comparisons(size: str, seed: int, scratch: Path):
    rows, columns, repeats = SHAPES[size]
    given = MadeUp(flights, rows, columns, seed)
    side, (depth, rounds) = partial(validating, given, repeats), _chosen(given.load()[0])
    peers = [
        Peer("XGBoost as in the pipeline", partial(side, tuned_xgboost), 10, both_errors),
        Peer(
            f"XGBoost, given {rounds} rounds of depth {depth}",
            partial(side, partial(plain_xgboost, depth, rounds)),
            None,
            both_errors,
        ),
    ]
    for how, validate in (("on the pipeline's threads", on_threads), ("by `cross_validate`", ingpret)):
        work = f"{repeats}x{FOLDS} CV of INGPRET, {how}"
        yield Comparison(work, given.describe(), partial(side, validate), peers)


def validating(given: MadeUp, repeats: int, validate: Validate, clock: Clock) -> float:
    """Time the folds, and return the RMSE over all that they held out."""
    sample, rng = given.load()[0], np.random.default_rng(given.seed)
    splits = [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for folds in (group_folds(sample.groups, FOLDS, rng) for _ in range(repeats))
        for fold in range(FOLDS)
    ]
    errors = clock(
        partial(validate, sample, splits), warm_up=partial(validate, sample, splits[: 2 * cpu_count()])
    )
    clock.ended(_end_workers)
    return float(np.sqrt(np.average(errors, weights=[len(test) for _, test in splits])))


def on_threads(sample: Sample, splits: Splits) -> list[float]:
    from onwing.learners import IngpretRegressor
    from onwing.parallel import thread_map

    def error(split: tuple[np.ndarray, np.ndarray]) -> float:
        train, test = map(sample.take, split)
        model = IngpretRegressor(pairs_of(sample.X.shape[1])).fit(train.X, train.y, groups=train.groups)
        return float(np.mean((model.predict(test.X) - test.y) ** 2))

    return list(thread_map(error, splits))


def ingpret(sample: Sample, splits: Splits) -> np.ndarray:
    from onwing.learners import IngpretRegressor

    return _cross_validate(
        IngpretRegressor(pairs_of(sample.X.shape[1])), sample, splits, groups=sample.groups
    )


class TunedXGBoost(RegressorMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        from onwing.learners.xgb import XGBoost

        self.model_ = XGBoost.fit(Sample(X, y, np.ones(len(y)), groups))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)


def tuned_xgboost(sample: Sample, splits: Splits) -> np.ndarray:
    return _cross_validate(TunedXGBoost(), sample, splits, groups=sample.groups)


def plain_xgboost(depth: int, rounds: int, sample: Sample, splits: Splits) -> np.ndarray:
    from xgboost import XGBRegressor

    from onwing.learners.xgb import PARAMETERS

    model = XGBRegressor(n_estimators=rounds, max_depth=depth, n_jobs=1, **PARAMETERS)
    return _cross_validate(model, sample, splits)


def _chosen(sample: Sample) -> tuple[int, int]:
    booster = TunedXGBoost().fit(sample.X, sample.y, sample.groups).model_.booster
    trees = json.loads(booster.save_config())["learner"]["gradient_booster"]["tree_train_param"]
    return int(trees["max_depth"]), booster.num_boosted_rounds()


def _cross_validate(model: Any, sample: Sample, splits: Splits, **params: np.ndarray) -> np.ndarray:
    from sklearn.model_selection import cross_validate

    options = {"cv": splits, "params": params, "scoring": "neg_mean_squared_error", "error_score": "raise"}
    return -cross_validate(model, sample.X, sample.y, n_jobs=-1, **options)["test_score"]


def _end_workers() -> None:
    get_reusable_executor(reuse=True).shutdown()
    # A side's process ends without its exit handlers, among which joblib's gives up its temporary folders.
    atexit._run_exitfuncs()
