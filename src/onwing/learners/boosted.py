"""XGBoost, with fixed settings, as the peer that the tree is measured against."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost

from onwing.learners.base import Floats, Sample

ROUNDS = 80
PARAMETERS = {
    "objective": "reg:squarederror",
    "tree_method": "hist",
    "max_bin": 64,
    "max_depth": 4,
    "learning_rate": 0.07,
    "min_child_weight": 20,
    "subsample": 0.7,
    "colsample_bytree": 0.5,
    # Folds run side by side instead, and the model is then the same on any machine.
    "nthread": 1,
}


@dataclass(frozen=True)
class BoostedTrees:
    """XGBoost works in 32 bits, so each column has ``origin``, one of its own values, taken off first."""

    booster: xgboost.Booster
    origin: Floats

    @classmethod
    def fit(cls, sample: Sample, seed: int = 0) -> Self:
        ordered = np.sort(sample.X[:: 1 + len(sample.X) // 1024], axis=0)
        known = np.count_nonzero(~np.isnan(ordered), axis=0)
        origin = np.nan_to_num(ordered[known // 2, np.arange(len(known))])
        data = xgboost.DMatrix(_narrow(sample.X, origin), sample.y, weight=sample.weight, nthread=1)
        return cls(xgboost.train(PARAMETERS | {"seed": seed}, data, ROUNDS), origin)

    @property
    def leaves(self) -> int:
        return sum(tree.count("leaf=") for tree in self.booster.get_dump())

    def predict(self, X: Floats) -> Floats:
        return np.maximum(self.booster.inplace_predict(_narrow(X, self.origin)), 0).astype(np.float64)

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
    return np.clip(X - origin, -1e38, 1e38).astype(np.float32, order="C")
