"""Growing a bootstrap forest's trees, and stopping on validation rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onwing.learners.bagging import Bagged, BagLimits, grow_bagged
from onwing.learners.base import Floats, Integers, Sample
from onwing.learners.binning import Binned, bin_columns, encode
from onwing.learners.ensemble import Ensemble
from onwing.learners.forest_summary import TreeSummary, Validated, ranked, summarise, validate
from onwing.learners.growing import leaves_of
from onwing.parallel import thread_map

# A growing tree holds several numbers for each row, so these bound the memory on any number of cores.
TREES_AT_ONCE, ROWS_AT_ONCE = 16, 24_000_000


@dataclass(frozen=True)
class ForestOptions:
    """See :class:`~onwing.learners.BootstrapForestRegressor`.

    ``by_groups`` draws whole groups, not rows. Unless ``threaded``, the calling thread grows every tree.
    """

    trees: int = 100
    column_share: float = 1 / 3
    min_leaf: float = 5.0
    min_splits: int = 10
    max_splits: int = 2000
    split_patience: int = 50
    tree_patience: int | None = 10
    bins: int = 128
    by_groups: bool = False
    threaded: bool = True


class Planted(NamedTuple):
    """A forest's trees. Their values are in ``values``, of shape (n_targets, n_nodes).

    ``out_of_bag``, of shape (n_targets, n_rows), is each row's mean over the trees that did not draw
    it, and NaN if all did.
    """

    trees: Ensemble
    values: Floats
    summary: list[TreeSummary]
    cumulative: list[Validated]
    out_of_bag: Floats


def plant(
    sample: Sample, classes: int, options: ForestOptions, seed: int, validation: Sample | None
) -> Planted:
    """Grow a forest for a continuous response if ``classes`` is 0, or else for classes numbered from 0."""
    if not len(sample.y) or not (sample.weight > 0).all():
        raise ValueError("A forest needs at least one row, and a positive weight for each.")
    # Sums of squares about the mean lose no digits to it.
    centre = 0.0 if classes else sample.mean
    binned, targets = bin_columns(sample.X, options.bins), _targets(sample.y - centre, classes)
    judge = None if validation is None else _Judge(validation, binned.edges, classes, centre)
    patience = None if judge is None else options.tree_patience

    trees, values, summary = [], [], []
    sums, counts = np.zeros(targets.shape), np.zeros(len(sample.y), np.int32)
    kept, best = 0, (sums, counts)
    for bagged, own, outside in _trees(sample, binned, targets, options, seed):
        trees.append(bagged.tree)
        values.append(bagged.values)
        summary.append(own)
        for total, value in zip(sums, bagged.values.T, strict=True):
            total += value[bagged.reached] * outside
        counts += outside
        improved = judge is not None and judge.improves(bagged)
        if patience is None:
            kept = len(trees)
        elif improved:
            kept, best = len(trees), (sums.copy(), counts.copy())
        elif len(trees) - kept >= patience:
            break

    low, high = (0, 1) if classes else (sample.y.min(), sample.y.max())
    return Planted(
        Ensemble.of(trees[:kept], binned.edges, [], 1.0),
        np.ascontiguousarray((np.concatenate(values[:kept]).T + centre).clip(low, high)),
        ranked(summary[:kept]),
        [] if judge is None else judge.scores,
        best[0] / np.where(best[1] > 0, best[1], np.nan) + centre,
    )


def _targets(y: Floats, classes: int) -> Floats:
    return (y == np.arange(classes)[:, None] if classes else y[None]).astype(np.float64)


def _trees(
    sample: Sample, binned: Binned, targets: Floats, options: ForestOptions, seed: int
) -> Iterator[tuple[Bagged, TreeSummary, np.ndarray]]:
    """Yield each tree, its summary and which rows it did not draw. Each has a generator of its own."""
    weight = np.array(sample.weight, np.float64)
    prior = np.average(targets, axis=1, weights=weight) if len(targets) > 1 else np.empty(0)
    columns = max(1, math.ceil(options.column_share * sample.X.shape[1] - 1e-9))
    limits = BagLimits(
        columns, options.min_leaf, options.min_splits, options.max_splits, options.split_patience
    )
    # A lone group would be in every bag.
    grouped = options.by_groups and (sample.groups != sample.groups[0]).any()
    unit = np.unique(sample.groups, return_inverse=True)[1] if grouped else None
    units = len(weight) if unit is None else int(unit.max()) + 1

    def grow(index: int) -> tuple[Bagged, TreeSummary, np.ndarray]:
        rng = np.random.default_rng([seed, index])
        draws: Integers = np.bincount(rng.integers(units, size=units), minlength=units)
        draws = draws if unit is None else draws[unit]
        bagged = grow_bagged(binned, targets, weight, draws, prior, limits, rng)
        return bagged, summarise(index + 1, bagged, targets, weight, draws), draws == 0

    step = min(TREES_AT_ONCE, max(1, ROWS_AT_ONCE // targets.size)) if options.threaded else 1
    for first in range(0, options.trees, step):
        yield from thread_map(grow, range(first, min(first + step, options.trees)))


class _Judge:
    """Scores a growing forest on validation rows."""

    def __init__(self, validation: Sample, edges: Floats, classes: int, centre: float) -> None:
        if validation.X.shape[1] != len(edges) or not len(validation.y):
            raise ValueError(f"validation needs rows of {len(edges)} columns, got {validation.X.shape}.")
        self.codes = np.empty(validation.X.shape, np.uint8)
        encode(validation.X, edges, self.codes, 0)
        self.targets, self.weight = _targets(validation.y - centre, classes), validation.weight
        self.total, self.least = np.zeros(self.targets.shape), np.inf
        self.scores: list[Validated] = []

    def improves(self, bagged: Bagged) -> bool:
        """Add a tree, and say whether the loss is the lowest yet."""
        self.total += bagged.values[leaves_of(bagged.tree, self.codes, np.arange(len(self.codes)))].T
        trees = len(self.scores) + 1
        self.scores.append(validate(trees, self.total / trees, self.targets, self.weight))
        before, self.least = self.least, min(self.least, self.scores[-1].loss_per_n)
        return trees == 1 or self.least < before
