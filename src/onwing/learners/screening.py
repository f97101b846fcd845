"""Choosing the inputs worth learning from, out of thousands."""

from collections.abc import Sequence

import numpy as np

from onwing.learners.base import Floats
from onwing.learners.binning import Codes
from onwing.learners.ingpret import MIN_LEAF_WEIGHT
from onwing.learners.splitting import column_gains

SCREENING_BINS = 32


def screen(
    codes: Codes, y: Floats, weight: Floats, inputs: Sequence[tuple[int, ...]], keep: int
) -> list[int]:
    """Return, in their own order, the ``keep`` inputs whose best single split gains the most.

    An input is a column, or a (mean, variance) pair, which is kept whole.
    """
    gains = column_gains(codes, -weight * y, weight, MIN_LEAF_WEIGHT).tolist()
    best = np.array([max(gains[column] for column in columns) for columns in inputs])
    return sorted(np.argsort(-best, kind="stable")[:keep].tolist())
