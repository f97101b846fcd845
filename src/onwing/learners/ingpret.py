"""INGPRET: a regression tree on sensors' (mean, variance) pairs, with intervals at its leaves.

The paper's pseudo-code is lost, so this is a reconstruction; ``docs/learners.md`` says how it reads
the text. Each pair offers three candidates at a node: its mean, its variance and its distance.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from onwing.learners.base import Floats, Integers, Sample, group_folds, thinned
from onwing.learners.binning import Binned
from onwing.learners.candidates import bin_candidates
from onwing.learners.growing import Grown, Limits, grow
from onwing.learners.leaves import Leaf
from onwing.learners.mahalanobis import Ellipse, Pairs
from onwing.learners.pruning import GAMMA, Pruned, errors_by_price, prune
from onwing.learners.tree import IntervalTree, Split
from onwing.parallel import thread_map

INNER_FOLDS = 3
# The price of a leaf is chosen on at most so many rows.
PRUNING_ROWS = 60_000


@dataclass(frozen=True)
class TreeOptions:
    """The parameters of :class:`onwing.learners.IngpretRegressor`, which describes them."""

    max_leaves: int = 32
    min_split: float = 30.0
    min_leaf: float = 10.0
    gamma: float | None = GAMMA
    mahalanobis: bool = True
    skip_outliers: bool = False
    stop_when_normal: bool = True


def fit_ingpret(
    sample: Sample,
    pairs: Pairs = (),
    options: TreeOptions = TreeOptions(),
    resolutions: Mapping[str, Sequence[int]] | None = None,
    seed: int = 0,
) -> IntervalTree:
    """Grow a tree, and prune it by cost-complexity.

    Parameters
    ----------
    pairs : the (mean, variance) columns. Other columns are plain features.
    resolutions : for each resolution, the columns that it offers. The tree with the lowest CCM is kept.
    """
    binned, ellipses = bin_candidates(sample, pairs, options.mahalanobis, options.skip_outliers)
    subjects: list[int | Ellipse] = [*range(sample.X.shape[1]), *ellipses]
    offers: dict[str | None, Integers | None] = {
        name: np.flatnonzero([{*s[:2]} <= own if isinstance(s, Ellipse) else s in own for s in subjects])
        for name, columns in (resolutions or {}).items()
        for own in [set(columns)]
    } or {None: None}
    trees = {
        name: _grow_and_prune(binned, sample, columns, options, seed) for name, columns in offers.items()
    }
    resolution = min(trees, key=lambda name: trees[name][1].ccm)
    grown, pruned = trees[resolution]

    y, weight, thresholds = sample.y[grown.rows], sample.weight[grown.rows], grown.thresholds(binned.edges)
    nodes: list[Split | Leaf] = []
    waiting = [0]
    for node in waiting:
        own = slice(grown.start[node], grown.stop[node])
        leaf, gain = Leaf.of(y[own], weight[own]), float(grown.gain[node])
        if not pruned.kept[node] or (options.stop_when_normal and _is_done(leaf, gain, len(subjects))):
            nodes.append(leaf)
            continue
        threshold = float(thresholds[node]) if thresholds[node] < np.inf else None
        on, missing_left = subjects[grown.column[node]], bool(grown.missing_left[node])
        nodes.append(Split(on, threshold, missing_left, gain, len(waiting)))
        waiting += [grown.left[node], grown.left[node] + 1]
    return IntervalTree(nodes, resolution)


def _is_done(leaf: Leaf, gain: float, candidates: int) -> bool:
    """The first stopping rule: the targets are normal, and no split gains more than noise would offer.

    The best of k splits of pure noise gains about 2 ln(k) variances, and a column offers about
    eight that are independent.
    """
    return leaf.normal and gain < 2 * math.log(8 * candidates) * leaf.std**2


def _grow_and_prune(
    binned: Binned, sample: Sample, columns: Integers | None, options: TreeOptions, seed: int
) -> tuple[Grown, Pruned]:
    """Flights of one aircraft resemble each other, so training error would keep splits that only tell
    aircraft apart. The RMSE in the CCM is therefore cross-validated by group, where there are two.
    """
    weight, limits = sample.weight, Limits(options.max_leaves, options.min_split, options.min_leaf)
    y = sample.y - sample.y[0]
    y -= np.average(y, weights=weight)
    variance, gradient = float(np.average(y * y, weights=weight)), -weight * y
    some = thinned(len(y), PRUNING_ROWS)
    folds = group_folds(sample.groups[some], INNER_FOLDS, np.random.default_rng(seed))
    inner = range(folds.max() + 1 if folds.any() and options.gamma is not None else 0)

    def grow_on(rows: Integers) -> Grown:
        return grow(binned, rows, gradient, weight, limits, columns)

    def errors(tree: Grown, rows: Integers) -> Floats:
        return errors_by_price(tree, binned.codes, rows, y, weight, variance)

    grown, *others = thread_map(grow_on, [np.arange(len(y)), *(some[folds != fold] for fold in inner)])
    held_out = [errors(tree, some[folds == fold]) for fold, tree in enumerate(others)] or [
        errors(grown, some)
    ]
    pruned = prune(grown, np.sum(held_out, axis=0) / weight[some].sum(), variance, options.gamma or 0.0)
    return grown, pruned if options.gamma is not None else pruned._replace(kept=grown.gain > 0)
