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
    """Return a sample of some rows, with weights that leave every rate as it was.

    Those near a failure get half of the places if they can fill them, and weigh what their labels do.
    """
    most = COUNT_ROWS * (1 if failures(data) >= ENOUGH_FAILURES else _FOR_FEW)
    is_near = (data.y[horizon] > 0) | (data.failed & (data.remaining <= _NEAR * horizon))
    near, far = rows[is_near[rows]], rows[~is_near[rows]]
    kept_near = near[thinned(len(near), max(most // 2, most * len(near) // len(rows)))]
    kept_far = far[thinned(len(far), most - len(kept_near))]
    kept = np.sort(np.append(kept_near, kept_far))
    weight = data.weight[horizon][kept]
    if len(kept_near) and len(kept_far):
        weight[~is_near[kept]] *= len(far) / len(kept_far) * len(kept_near) / len(near)
    return kept, weight
