"""XGBoost, tuned on its own training rows, as the peer that INGPRET is measured against."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost

from onwing.learners.base import Floats, Integers, Sample, group_folds, row_blocks, thinned

DEPTHS, BINS = (2, 4), 64
MAX_ROUNDS, PATIENCE = 300, 15
# The depth and the rounds are chosen on a held-out third of the groups, among at most so many rows.
TUNING_ROWS = 9000
PARAMETERS = {
    "objective": "reg:squarederror",
    "tree_method": "hist",
    "max_bin": BINS,
    "learning_rate": 0.1,
    "min_child_weight": 20,
    "subsample": 0.7,
    "colsample_bytree": 0.5,
    # Folds run side by side instead, and the model is then the same on any machine.
    "nthread": 1,
}


@dataclass(frozen=True)
class XGBoost:
    """XGBoost works in 32 bits, so each column has ``origin``, one of its own values, taken off first."""

    booster: xgboost.Booster
    origin: Floats

    @classmethod
    def fit(cls, sample: Sample, seed: int = 0) -> Self:
        ordered = np.sort(sample.X[:: 1 + len(sample.X) // 1024], axis=0)
        known = np.count_nonzero(~np.isnan(ordered), axis=0)
        origin = np.nan_to_num(ordered[known // 2, np.arange(len(known))])

        def matrix(rows: Integers) -> xgboost.DMatrix:
            X, y, weight = _narrow(sample.X[rows], origin), sample.y[rows], sample.weight[rows]
            return xgboost.DMatrix(X, y, weight=weight, nthread=1)

        some = thinned(len(sample.y), TUNING_ROWS)
        folds = group_folds(sample.groups[some], 3, np.random.default_rng(seed))
        watched = some[folds == 0]
        trained = matrix(some[folds != 0] if folds.any() else watched)
        held_out = [(matrix(watched), "held_out")]

        def tried(depth: int) -> tuple[float, int, int]:
            stopping = xgboost.callback.EarlyStopping(rounds=PATIENCE)
            parameters = PARAMETERS | {"seed": seed, "max_depth": depth}
            booster = xgboost.train(
                parameters, trained, MAX_ROUNDS, evals=held_out, callbacks=[stopping], verbose_eval=False
            )
            return booster.best_score, depth, booster.best_iteration + 1

        _, depth, rounds = min(map(tried, DEPTHS))
        chosen = PARAMETERS | {"seed": seed, "max_depth": depth}
        # This kind of matrix keeps a byte for each value, where the plain one keeps eight more.
        binned = xgboost.QuantileDMatrix(
            _narrow(sample.X, origin), sample.y, weight=sample.weight, max_bin=BINS, nthread=1
        )
        return cls(xgboost.train(chosen, binned, rounds), origin)

    @property
    def leaves(self) -> int:
        return sum(tree.count("leaf=") for tree in self.booster.get_dump())

    def predict(self, X: Floats) -> Floats:
        return self.booster.inplace_predict(_narrow(X, self.origin)).astype(np.float64)

    def contributions(self) -> dict[int, float]:
        gains = self.booster.get_score(importance_type="total_gain")
        return {int(name.removeprefix("f")): float(np.sum(gain)) for name, gain in gains.items()}

    def to_json(self) -> dict[str, Any]:
        return {"origin": self.origin.tolist(), "booster": self.booster.save_raw("json").decode()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(stored["booster"].encode()))
        return cls(booster, np.array(stored["origin"]))


def _narrow(X: Floats, origin: Floats) -> np.ndarray:
    narrow = np.empty(X.shape, np.float32)
    for own in row_blocks(X):
        narrow[own] = np.clip(X[own] - origin, -1e38, 1e38)
    return narrow
