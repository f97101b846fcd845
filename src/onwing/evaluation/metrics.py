"""Scores, pooled over all the rows given and weighted by how much of each label was observed."""

import math
from typing import TypeVar

import numpy as np
import polars as pl

from onwing.evaluation.calibration import Estimate
from onwing.learners.base import Floats
from onwing.learners.pruning import GAMMA

ALERT_PROBABILITY = 0.5
RELIABILITY_EDGES = (0.02, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95)

# The study works a measure out for many models at once, in a frame.
Number = TypeVar("Number", float, pl.Expr)


def rmse(y: Floats, predicted: Floats, weight: Floats) -> float:
    return math.sqrt(np.average((y - predicted) ** 2, weights=weight))


def explained(error: Number, baseline: Number) -> Number:
    """Return the explained variability in per cent, given a learner's RMSE and the mean rule's."""
    return 100 * (1 - (error / baseline) ** 2)


def ccm(error: Number, baseline: Number, leaves: Number) -> Number:
    """Return the cost-complexity measure, given a learner's RMSE and the mean rule's."""
    return error + GAMMA * baseline * leaves


def point_scores(
    y: Floats, predicted: Floats, mean_rule: Floats, weight: Floats, leaves: float | None = None
) -> dict[str, float]:
    """Return the paper's measures (equations 4 to 7), given the mean rule's predictions for the same rows."""
    error, baseline = rmse(y, predicted, weight), rmse(y, mean_rule, weight)
    mae = float(np.average(np.abs(y - predicted), weights=weight))
    scores = {"rmse": error, "mae": mae, "rmae": math.sqrt(mae)}
    if baseline > 0:
        scores["ev"] = explained(error, baseline)
    if leaves is not None:
        scores |= {"leaves": leaves, "ccm": ccm(error, baseline, leaves)}
    return scores


def coverage(y: Floats, lower: np.ndarray, upper: np.ndarray, weight: Floats) -> float:
    return float(np.average((lower <= y) & (y <= upper), weights=weight))


def interval_score(
    y: Floats, lower: np.ndarray, upper: np.ndarray, weight: Floats, confidence: float
) -> float:
    missed_by = np.abs(y - np.clip(y, lower, upper))
    return float(np.average(upper - lower + 2 / (1 - confidence) * missed_by, weights=weight))


def interval_scores(y: Floats, estimate: Estimate, weight: Floats, confidence: float) -> dict[str, float]:
    """On a rare event [0, 0] covers 90% by saying nothing, so coverage is also given where it matters."""
    scores = {
        "width": float(np.average(estimate.upper - estimate.lower, weights=weight)),
        "interval_score": interval_score(y, estimate.lower, estimate.upper, weight, confidence),
        "brier": float(np.average((estimate.probability - (y > 0)) ** 2, weights=weight)),
    }
    among = {
        "coverage": y >= 0,
        "coverage_failed": y > 0,
        "coverage_alerted": estimate.probability >= ALERT_PROBABILITY,
    }
    for name, rows in among.items():
        if rows.any():
            scores[name] = coverage(y, estimate.lower, estimate.upper, weight * rows)
    return scores


def band_sums(y: Floats, probability: Floats, weight: Floats) -> Floats:
    """Return the flights, their probabilities and their failures, of shape (3, n_bands)."""
    band, bands = np.digitize(probability, RELIABILITY_EDGES), len(RELIABILITY_EDGES) + 1
    return np.array([np.bincount(band, weight * values, bands) for values in (1, probability, y > 0)])


def reliability(sums: Floats) -> pl.DataFrame:
    """Return, for each band of probability, the mean that was given and the share that failed."""
    flights, given, failed = sums
    used = flights > 0
    return pl.DataFrame(
        {
            "predicted": given[used] / flights[used],
            "observed": failed[used] / flights[used],
            "flights": flights[used],
        }
    )
