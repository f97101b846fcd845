"""The statistics behind the paper's tables and figures."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from onwing.learners.base import Floats


class Comparison(NamedTuple):
    """``t`` is negative, and ``confidence`` above 0.5, when the first learner's error is the lower."""

    t: float
    confidence: float


def corrected_t_test(differences: Sequence[float] | Floats, test_to_train: float) -> Comparison:
    """Return the paired t-test, with its variance widened for the training rows that folds share.

    Parameters
    ----------
    differences : of shape (n_folds,). The first learner's error less the second's, over all repeats.
    test_to_train : n_test / n_train, such as 1/9 for ten folds. 0 gives the plain paired test.

    Returns
    -------
    t, and the one-sided confidence that the first learner's error is lower. Fewer than two folds, or
    differences that are all zero, are no evidence: (0, 0.5). Any other constant gives an infinite t.
    """
    d = np.asarray(differences, dtype=np.float64)
    if d.ndim != 1 or not np.isfinite(d).all():
        raise ValueError(f"differences must be one finite number for each fold, got {d.tolist()}")
    if not 0 <= test_to_train < math.inf:
        raise ValueError(f"test_to_train must be finite and not negative, got {test_to_train}")
    if len(d) < 2 or not d.any():
        return Comparison(0.0, 0.5)
    d = d / np.abs(d).max()  # Equal differences become exactly 1 or -1, so their variance is exactly 0.
    spread = math.sqrt((1 / len(d) + test_to_train) * d.var(ddof=1))
    t = float(d.mean() / spread) if spread > 0 else math.copysign(math.inf, d[0])
    return Comparison(t, float(stats.t.sf(t, len(d) - 1)))


def table_gamma(rmse: Mapping[str, float], leaves: Mapping[str, float | None]) -> float:
    """Return a leaf's price in the paper's tables: the tree learners' lowest RMSE over their lowest size.

    A tree learner is one with a size in ``leaves``. Leave the mean rule out: one leaf would set the price.
    """
    sizes = {name: size for name, size in leaves.items() if size is not None}
    if not sizes:
        raise ValueError(f"gamma needs a learner with a size, got {dict(leaves)}")
    for name, size in sizes.items():
        if not size > 0:
            raise ValueError(f"a tree's size must be positive, got {size} for {name!r}")
    return min(rmse[name] for name in sizes) / min(sizes.values())
