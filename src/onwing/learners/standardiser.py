"""Imputation and scaling, for learners that take neither missing values nor raw units."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from onwing.learners.base import Floats, Integers


@dataclass(frozen=True)
class Standardiser:
    """Keeps the columns that vary, held to their training range, as z-scores with 0 for what is missing.

    Trees need it too: scikit-learn's work in float32, where 1e9 and 1e9 + 1 are one number.
    """

    columns: Integers
    low: Floats
    high: Floats
    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, X: Floats) -> Self:
        low, high = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
        columns = np.flatnonzero(low < high)
        low, high = low[columns], high[columns]
        # One memory order, so that sums round alike whichever came in.
        unit = (np.asfortranarray(X[:, columns]) - low) / (high - low)
        mean, scale = np.nanmean(unit, axis=0), np.nanstd(unit, axis=0)
        return cls(columns, low, high, low + mean * (high - low), scale * (high - low))

    def transform(self, X: Floats) -> Floats:
        """Return a C-ordered array. If no column varies it has one of zeros, as scikit-learn needs one."""
        if not len(self.columns):
            return np.zeros((len(X), 1))
        Z = np.ascontiguousarray((X[:, self.columns].clip(self.low, self.high) - self.mean) / self.scale)
        Z[np.isnan(Z)] = 0
        return Z

    def to_json(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        numbers = (np.array(stored[name], float) for name in ("low", "high", "mean", "scale"))
        return cls(np.array(stored["columns"], int), *numbers)
