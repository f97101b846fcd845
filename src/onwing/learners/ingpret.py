"""INGPRET: a regression tree on sensors' (mean, variance) pairs, with intervals at its leaves.

The paper's pseudo-code is lost, so this is a reconstruction; ``docs/method.md`` says how it reads
the text. Each pair offers three candidates at a node: its mean, its variance and its distance.
"""

import math
from collections.abc import Sequence

import numpy as np

from onwing.learners.base import Floats, Integers, Sample
from onwing.learners.binning import MISSING, OUTLIER, Codes, bin_columns
from onwing.learners.growing import Grown, grow
from onwing.learners.leaves import Leaf
from onwing.learners.mahalanobis import CONTROL_LIMIT, Ellipse
from onwing.learners.pruning import prune
from onwing.learners.tree import IntervalTree, Split

MIN_SPLIT_ROWS = 30
MIN_LEAF_WEIGHT = 10.0


def fit_ingpret(
    sample: Sample,
    pairs: Sequence[tuple[int, int]] = (),
    max_leaves: int = 32,
    seed: int = 0,
    skip_outliers: bool = False,
) -> IntervalTree:
    """Grow a tree, and prune it by cost-complexity.

    Parameters
    ----------
    pairs : the (mean, variance) columns. Other columns are plain features.
    skip_outliers : leave a row whose pair is past the control limit out of the threshold search
        on that pair's mean and variance. A node where it leaves no rows has no split on them.
    """
    ellipses = [ellipse for pair in pairs if (ellipse := Ellipse.fit(sample.X, *pair))]
    distances = [ellipse.distance(sample.X) for ellipse in ellipses]
    candidates = np.vstack([sample.X.T, *distances])
    codes = bin_columns(candidates.T)
    if skip_outliers:
        for ellipse, distance in zip(ellipses, distances, strict=True):
            for column in (ellipse.mean_column, ellipse.variance_column):
                codes[column, distance > CONTROL_LIMIT] |= OUTLIER
    gradient = -sample.weight * sample.y

    def grow_on(rows: Integers) -> Grown:
        return grow(codes, rows, gradient, sample.weight, max_leaves, MIN_SPLIT_ROWS, MIN_LEAF_WEIGHT)

    grown = grow_on(np.arange(len(sample.y)))
    kept = prune(grown, grow_on, codes, sample, np.random.default_rng(seed))

    subjects: list[int | Ellipse] = [*range(sample.X.shape[1]), *ellipses]
    nodes: list[Split | Leaf] = []
    waiting = [0]
    for node in waiting:
        rows = grown.rows[grown.start[node] : grown.stop[node]]
        if not kept[node]:
            nodes.append(Leaf.of(sample.y[rows], sample.weight[rows]))
            continue
        column = grown.column[node]
        threshold = _threshold(candidates[column, rows], codes[column, rows], grown.last_bin[node])
        nodes.append(
            Split(
                subjects[column],
                threshold,
                bool(grown.missing_left[node]),
                float(grown.gain[node]),
                len(waiting),
            )
        )
        waiting += [grown.left[node], grown.left[node] + 1]
    return IntervalTree(nodes)


def _threshold(values: Floats, codes: Codes, last_bin: int) -> float | None:
    """Return the number with the fewest digits in the middle of the gap between a split's two sides.

    The model then uses that very number, so a printed rule is the model and not a rounding of it.
    """
    bins = codes & (OUTLIER - 1)
    above = values[(bins > last_bin) & (bins != MISSING)]
    if not len(above):
        return None
    low, high = float(values[bins <= last_bin].max()), float(above.min())
    middle, gap = (low + high) / 2, high - low
    for digits in range(-math.ceil(math.log10(max(abs(low), abs(high)))), 330):
        rounded = round(middle, digits) + 0.0
        if abs(rounded - middle) <= gap / 4 and low <= rounded < high:
            return rounded
    return low
