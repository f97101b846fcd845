"""Where a fleet is so large that fitting on less of it does as well. ``docs/method.md`` gives the rules."""

import numpy as np

from onwing.evaluation.dataset import Dataset
from onwing.learners.base import Floats, Integers, thinned

# A model that knows so many failures gains little from more.
ENOUGH_FAILURES = 300
ENOUGH_AIRCRAFT = 15
# On a large fleet, the learners of failure counts take so many rows, or a multiple if failures are few.
COUNT_ROWS, _FOR_FEW = 16_000, 4
# A row is near a failure within so many horizons.
_NEAR = 2
# An even sample must hold so many rows that a failure follows.
ENOUGH_FAILING_ROWS = 300
SCREENING_ROWS = 20_000


def failures(data: Dataset) -> int:
    return len(np.unique(data.last_seen[data.failed]))


def can_halve(data: Dataset) -> bool:
    """Say whether half of the aircraft are enough to learn from. They are not if serials move."""
    if len(data.groups) <= 2 * COUNT_ROWS or data.groups.max() < 2 * ENOUGH_AIRCRAFT:
        return False
    if data.serials is not None:
        known = data.serials > 0
        fitted = data.serials[known] * (data.groups.max() + 1) + data.groups[known]
        if len(np.unique(fitted)) > len(np.unique(data.serials[known])):
            return False
    return failures(data) >= 2 * ENOUGH_FAILURES


def is_large(data: Dataset) -> bool:
    return data.history.is_long or can_halve(data)


def counted_rows(data: Dataset, rows: Integers, horizon: int) -> tuple[Integers, Floats]:
    """Return those of some rows that the learners of a horizon take, and their weights."""
    if not is_large(data):
        return rows, data.weight[horizon][rows]
    most = COUNT_ROWS * (1 if failures(data) >= ENOUGH_FAILURES else _FOR_FEW)
    kept, factor = _favouring_failures(data, rows, horizon, most)
    return kept, data.weight[horizon][kept] * factor


def screened_rows(data: Dataset, rows: Integers) -> tuple[Integers, Floats | float]:
    """Return those of some rows that the inputs are chosen on, and the factor on their weights."""
    if _even_size(data, rows) <= SCREENING_ROWS:
        return rows[thinned(len(rows), SCREENING_ROWS)], 1.0
    return _favouring_failures(data, rows, max(data.y), SCREENING_ROWS)


def calibrating(data: Dataset, rows: Integers) -> Integers:
    """Return the places among some rows of those that calibrate a fold, in a cross-validation by halves."""
    return thinned(len(rows), max(COUNT_ROWS, _even_size(data, rows)))


def _even_size(data: Dataset, rows: Integers) -> int:
    """Return how large an even sample of some rows must be, to hold enough of those before a failure."""
    return ENOUGH_FAILING_ROWS * len(rows) // max(int(np.count_nonzero(data.y[min(data.y)][rows])), 1)


def _favouring_failures(data: Dataset, rows: Integers, horizon: int, most: int) -> tuple[Integers, Floats]:
    """Return a sample of some rows, and the factors on their weights that leave every rate as it was.

    Those near a failure get half of the places if they can fill them, and a factor of 1.
    """
    is_near = (data.y[horizon] > 0) | (data.failed & (data.remaining <= _NEAR * horizon))
    near, far = rows[is_near[rows]], rows[~is_near[rows]]
    kept_near = near[thinned(len(near), max(most // 2, most * len(near) // len(rows)))]
    kept_far = far[thinned(len(far), most - len(kept_near))]
    kept = np.sort(np.append(kept_near, kept_far))
    factor = np.ones(len(kept))
    if len(kept_near) and len(kept_far):
        factor[~is_near[kept]] = len(far) / len(kept_far) * len(kept_near) / len(near)
    return kept, factor
