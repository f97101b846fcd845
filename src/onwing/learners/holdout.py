"""Rows that a learner sets aside to judge itself."""

import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Integers, group_folds


def held_out(groups: Integers, parts: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Mark the rows of one in ``parts`` of the groups. A lone group gives its last rows, a lone row none."""
    if (groups == groups[0]).all():
        return np.arange(len(groups)) >= max(1, len(groups) * (parts - 1) // parts)
    return group_folds(groups, parts, rng) == 0
