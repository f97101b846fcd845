"""What onwing's scikit-learn estimators share: reading their parameters and their input."""

from collections.abc import Iterable
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from numba import njit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from onwing.learners.bands import ErrorBands
from onwing.learners.base import Floats, Integers, Model, Sample, flat

FROM_ZERO, FROM_ONE, FROM_TWO = (Interval(Integral, least, None, closed="left") for least in range(3))
NOT_NEGATIVE, POSITIVE = Interval(Real, 0, None, closed="left"), Interval(Real, 0, None, closed="neither")
SHARE = Interval(Real, 0, 1, closed="right")


class Estimator(BaseEstimator):
    """Takes NumPy, pandas or Polars, with NaN or null for what is missing."""

    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _sample(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Sample:
        """A weight counts as so many rows, unless all are below 1: the largest then counts as one."""
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True)
        y = np.array(y, np.float64)
        weight = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        if not weight.any():
            raise ValueError("sample_weight must hold at least one non-zero number.")
        if groups is None:
            groups = _fingerprints(*flat(X), y)
        else:
            check_consistent_length(y, groups := column_or_1d(groups))
            groups = np.unique(groups, return_inverse=True)[1]
        sample = Sample(X, y, weight / min(1.0, weight.max()), groups)
        return sample if weight.all() else sample.take(weight > 0)

    def _options(self, kind: Any, **others: Any) -> Any:
        """Return a learner's options: the parameters that have their names, and some ``others``."""
        own = {field.name: getattr(self, field.name) for field in fields(kind) if hasattr(self, field.name)}
        return kind(**own | others)

    def _rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _columns(self, columns: Iterable[int | str], parameter: str) -> list[int]:
        """Return the positions of columns that a parameter gives by name or by position."""
        places = {name: place for place, name in enumerate(getattr(self, "feature_names_in_", ()))}
        found = []
        for column in columns:
            if isinstance(column, str) and column in places:
                found.append(places[column])
            elif isinstance(column, int | np.integer) and 0 <= column < self.n_features_in_:
                found.append(int(column))
            else:
                raise ValueError(f"{parameter} names {column!r}, which is not a column of X.")
        return found

    def _shares(self, contributions: dict[int, float]) -> Floats:
        gains = np.array([contributions.get(column, 0.0) for column in range(self.n_features_in_)])
        return gains / (gains.sum() or 1.0)


class BandedEstimator(Estimator):
    """A regressor whose ``fit`` keeps a model, its held-out errors, and the least that it may predict."""

    model_: Model
    bands_: ErrorBands
    _least: float

    def predict(self, X: Any) -> Floats:
        """If no training target was negative, no prediction is."""
        X = self._rows(X)
        return np.maximum(self.model_.predict(X), self._least)

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """Return intervals of shape (n_rows, 2), from the errors on held-out rows with like predictions."""
        predicted = self.predict(X)
        check_confidence(confidence)
        return np.maximum(self.bands_.interval(predicted, confidence), self._least)


def check_confidence(confidence: float) -> None:
    if not 0 <= confidence < 1:
        raise ValueError(f"confidence must be at least 0 and below 1, got {confidence!r}.")


@njit(cache=True, nogil=True)
def _fingerprints(X: Floats, row_step: int, column_step: int, y: Floats) -> Integers:
    """Without groups each distinct row is one, so that a copy of a row is never held out against it."""
    bits, found = X.view(np.int64), y.view(np.int64).copy()
    for row in range(len(y)):
        total = found[row]
        for column in range(len(X) // len(y)):
            value = bits[np.uint64(row * row_step + column * column_step)]
            total = (total + (value ^ (value >> 31))) * 0x1E3779B97F4A7C15
        found[row] = total
    return found
