"""The second paper's measures of fit (its Table 5), and measures of prognosis. See docs/method.md.

A weight counts as so many rows. A measure that the rows leave undefined is NaN.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onwing.learners.base import Floats, Integers

EARLY_SCALE, LATE_SCALE = 13.0, 10.0
LEAST_PROBABILITY = 1e-15
_SLACK = 1e-9


class ContinuousFit(NamedTuple):
    r2: float
    generalised_r2: float
    rase: float
    mean_abs_dev: float
    neg_log_likelihood: float
    sse: float
    sum_freq: float


class CategoricalFit(NamedTuple):
    generalised_r2: float
    entropy_r2: float
    rase: float
    mean_abs_dev: float
    misclassification_rate: float
    neg_log_likelihood: float
    sum_freq: float


def continuous_fit(y: ArrayLike, predicted: ArrayLike, weight: ArrayLike | None = None) -> ContinuousFit:
    """The likelihood is normal, with variance SSE / N, so the generalised R2 is the plain one."""
    y, predicted, weight = _columns(weight, y=y, predicted=predicted)
    n, sse = float(weight.sum()), float(np.sum(weight * (y - predicted) ** 2))
    varies = np.ptp(y[weight > 0]) > 0
    r2 = 1 - sse / float(np.sum(weight * (y - np.average(y, weights=weight)) ** 2)) if varies else math.nan
    deviation = float(np.average(np.abs(y - predicted), weights=weight))
    likelihood = n / 2 * (math.log(2 * math.pi * sse / n) + 1) if sse else -math.inf
    return ContinuousFit(r2, r2, math.sqrt(sse / n), deviation, likelihood, sse, n)


def categorical_fit(y: ArrayLike, probability: ArrayLike, weight: ArrayLike | None = None) -> CategoricalFit:
    """``y`` numbers the classes from 0. ``probability`` has a column for each, or is class 1's of two."""
    y, weight = _columns(weight, y=y)
    table = np.asarray(probability, np.float64)
    table = np.column_stack([1 - table, table]) if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(y):
        raise ValueError(f"probability must have {len(y)} rows, got shape {np.shape(probability)}.")
    if (bad := ~((table >= 0).all(axis=1) & (np.abs(table.sum(axis=1) - 1) < 1e-4))).any():
        raise ValueError(f"probability must not be negative and must sum to 1, got {table[bad][0]}.")
    if (bad := ~np.isin(y, np.arange(table.shape[1]))).any():
        raise ValueError(f"y must hold class numbers from 0 to {table.shape[1] - 1}, got {y[bad][0]}.")
    classes, n = y.astype(np.int64), float(weight.sum())
    given, counts = table[np.arange(len(y)), classes], np.bincount(classes, weight)
    counts = counts[counts > 0]
    own = -float(np.sum(weight * np.log(given.clip(LEAST_PROBABILITY))))
    null = -float(np.sum(counts * np.log(counts / n))) if len(counts) > 1 else math.nan
    return CategoricalFit(
        generalised_r2=math.expm1(2 * (own - null) / n) / math.expm1(-2 * null / n),
        entropy_r2=1 - own / null,
        rase=math.sqrt(np.average((1 - given) ** 2, weights=weight)),
        mean_abs_dev=float(np.average(1 - given, weights=weight)),
        misclassification_rate=float(np.average(table.argmax(axis=1) != classes, weights=weight)),
        neg_log_likelihood=own,
        sum_freq=n,
    )


def nasa_score(remaining: ArrayLike, predicted: ArrayLike, weight: ArrayLike | None = None) -> float:
    """Return the sum over rows of a cost that grows faster for a late prediction than for an early one."""
    remaining, predicted, weight = _columns(weight, remaining=remaining, predicted=predicted)
    late = (predicted - remaining)[weight > 0]
    with np.errstate(over="ignore"):
        return float(
            np.sum(weight[weight > 0] * np.expm1(np.maximum(late / LATE_SCALE, -late / EARLY_SCALE)))
        )


def prognostic_horizon(
    remaining: ArrayLike,
    predicted: ArrayLike,
    lives: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    alpha: float = 0.1,
    stay: bool = True,
) -> float:
    """Return the mean over lives of the life that remains when predictions enter a band about the truth.

    The band reaches ``alpha`` times the life's largest remaining life to each side. With ``stay`` the
    predictions must not leave it again. A life whose predictions never qualify has a horizon of 0.
    """
    rows = _Lives.of(remaining, predicted, lives, weight, alpha)
    inside = rows.error <= (alpha + _SLACK) * rows.span[rows.life]
    if stay:
        last_miss = np.full(len(rows.span), np.inf)
        np.minimum.at(last_miss, rows.life[~inside], rows.remaining[~inside])
        inside &= rows.remaining < last_miss[rows.life]
    return float(np.average(rows.most(rows.remaining * inside), weights=rows.mean(rows.weight)))


def alpha_lambda_accuracy(
    remaining: ArrayLike,
    predicted: ArrayLike,
    lives: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    alpha: float = 0.2,
    lambda_: float = 0.5,
) -> float:
    """Return the share of lives whose prediction is within ``alpha`` times the true remaining life.

    Each life is judged at its first row that is ``lambda_`` or more of the way from its first row to its
    end. A life whose rows stop before that is left out.
    """
    if not 0 <= lambda_ <= 1:
        raise ValueError(f"lambda_ must be from 0 to 1, got {lambda_!r}.")
    rows = _Lives.of(remaining, predicted, lives, weight, alpha)
    due = rows.remaining <= (1 - lambda_ + _SLACK) * rows.span[rows.life]
    judged = due & (rows.remaining == rows.most(rows.remaining * due)[rows.life])
    if not judged.any():
        return math.nan
    inside, life = rows.error <= (alpha + _SLACK) * rows.remaining, rows.life[judged]
    shares = rows.weight[judged] / np.bincount(life, rows.weight[judged])[life]
    return float(np.average(inside[judged], weights=shares * rows.mean(rows.weight)[life]))


class _Lives(NamedTuple):
    """The rows that have weight, in any order, with their lives numbered from 0."""

    remaining: Floats
    error: Floats
    weight: Floats
    life: Integers

    @classmethod
    def of(
        cls,
        remaining: ArrayLike,
        predicted: ArrayLike,
        lives: ArrayLike,
        weight: ArrayLike | None,
        alpha: float,
    ) -> "_Lives":
        if not alpha >= 0:
            raise ValueError(f"alpha must not be negative, got {alpha!r}.")
        remaining, predicted, weight = _columns(weight, remaining=remaining, predicted=predicted)
        if remaining.min() < 0:
            raise ValueError(f"remaining must not be negative, got {remaining.min()}.")
        if np.shape(lives) != remaining.shape:
            raise ValueError(f"lives must have shape {remaining.shape}, got {np.shape(lives)}.")
        kept = weight > 0
        life = np.unique(np.asarray(lives)[kept], return_inverse=True)[1]
        return cls(remaining[kept], np.abs(predicted - remaining)[kept], weight[kept], life)

    @property
    def span(self) -> Floats:
        return self.most(self.remaining)

    def most(self, values: Floats) -> Floats:
        found = np.zeros(self.life.max() + 1)
        np.maximum.at(found, self.life, values)
        return found

    def mean(self, values: Floats) -> Floats:
        return np.bincount(self.life, values) / np.bincount(self.life)


def _columns(weight: ArrayLike | None, **given: ArrayLike) -> list[Floats]:
    """Return the given arrays and then the weights, all finite and of one length."""
    rows = np.size(next(iter(given.values())))
    given["weight"] = np.ones(rows) if weight is None else weight
    arrays = [np.asarray(values, np.float64) for values in given.values()]
    for name, values in zip(given, arrays, strict=True):
        if values.shape != (rows,):
            raise ValueError(f"{name} must have shape {(rows,)}, got {values.shape}.")
        if not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite, got {values[~np.isfinite(values)][0]}.")
    if (arrays[-1] < 0).any():
        raise ValueError(f"weight must not be negative, got {arrays[-1].min()}.")
    if not arrays[-1].any():
        raise ValueError(f"A measure needs a row with a positive weight, got none in {rows} rows.")
    return arrays
