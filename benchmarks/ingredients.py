"""What each ingredient adds: ``python benchmarks/ingredients.py SCRATCH_FOLDER CMAPSS_FOLDER``.

Each cell is a variant's pooled RMSE over the mean rule's, in one 5-fold cross-validation by
aircraft, averaged over systems and horizons. A tree's mean leaves are in brackets.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from fleets import fleets

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import Fold
from onwing.evaluation.folds import assign_folds
from onwing.features.catalog import AGE
from onwing.fleet import Fleet
from onwing.learners.boosting import BoostOptions, boost_ingpret
from onwing.learners.ingpret import TreeOptions, fit_ingpret
from onwing.parallel import thread_map
from onwing.settings import Training
from onwing.stages.instances import load_dataset
from onwing.stages.runner import open_work

SETTINGS, SEED = Training(folds=5), 1

Variant = Callable[[Fold, int], tuple[Any, list[str]]]


def without(*kinds: str) -> Callable[[Fold, int], list[str]]:
    return lambda fold, horizon: [f.feature for f in fold.task(horizon).features if f.kind not in kinds]


def unscreened(fold: Fold, horizon: int) -> list[str]:
    return list(fold.inputs.features)


def moments(fold: Fold, horizon: int) -> list[str]:
    return [AGE, *fold.screened(horizon)]


def tree(inputs: Callable = without(), choose: bool = True, **options: Any) -> Variant:  # noqa: B008
    def fit(fold: Fold, horizon: int) -> tuple[Any, list[str]]:
        task = fold.task(horizon, inputs(fold, horizon))
        resolutions = task.resolutions if choose else None
        return fit_ingpret(task.sample, task.pairs, TreeOptions(**options), resolutions), task.names

    return fit


def boosted(inputs: Callable = without(), **options: Any) -> Variant:  # noqa: B008
    def fit(fold: Fold, horizon: int) -> tuple[Any, list[str]]:
        task = fold.task(horizon, inputs(fold, horizon))
        return boost_ingpret(task.sample, task.pairs, BoostOptions(**options))[0], task.names

    return fit


VARIANTS = {
    "One tree, by default": tree(),
    "without Mahalanobis splits": tree(mahalanobis=False),
    "with outliers skipped": tree(skip_outliers=True),
    "without the stop at normal nodes": tree(stop_when_normal=False),
    "without pruning": tree(gamma=None),
    "without choosing a resolution": tree(choose=False),
    "without selecting sensors": tree(unscreened),
    "without the wear curve": tree(without("life")),
    "without that and the health index": tree(without("life", "index")),
    "One tree on moments alone, as in the paper": tree(moments),
    "on moments, without Mahalanobis splits": tree(moments, mahalanobis=False),
    "on moments, with outliers skipped": tree(moments, skip_outliers=True),
    "on moments, without choosing a resolution": tree(moments, choose=False),
    "Boosted, by default": boosted(),
    "boosted with Poisson loss": boosted(loss="poisson"),
    "boosted with every threshold offered": boosted(threshold_share=1.0),
    "boosted without Mahalanobis splits": boosted(mahalanobis=False),
    "boosted on moments alone": boosted(moments),
}


def measure(data: Dataset) -> np.ndarray:
    """Return each variant's relative RMSE and its leaves, averaged over the horizons."""
    folds = assign_folds(data, SETTINGS, repeat=1)

    def sums(number: int) -> np.ndarray:
        fold, rows = Fold(data, np.flatnonzero(folds != number), SETTINGS), np.flatnonzero(folds == number)
        found = []
        for horizon, y in data.y.items():
            weight = data.weight[horizon]
            baseline = weight[rows] @ (y[rows] - np.average(y[fold.rows], weights=weight[fold.rows])) ** 2
            for fit in VARIANTS.values():
                model, names = fit(fold, horizon)
                errors = np.maximum(model.predict(fold.take(rows, names)), 0) - y[rows]
                found.append((weight[rows] @ errors**2, baseline, model.leaves))
        return np.reshape(found, (len(data.y), len(VARIANTS), 3))

    squared, baseline, leaves = np.mean(list(thread_map(sums, range(SETTINGS.folds))), axis=0).T
    return np.array([np.sqrt(squared / baseline).mean(axis=1), leaves.mean(axis=1)]).T


def measure_fleet(fleet: Fleet) -> np.ndarray:
    return np.mean([measure(load_dataset(open_work(fleet, "train", s))) for s in fleet.systems()], axis=0)


if __name__ == "__main__":
    results = {
        name: measure_fleet(f) for name, f in fleets(Path(sys.argv[1]), Path(sys.argv[2]), SEED, "labels")
    }
    print(f"| Variant | {' | '.join(results)} |\n|{'---|' * (1 + len(results))}")
    for row, variant in enumerate(VARIANTS):
        shown = "{:.3f}" if "oosted" in variant else "{:.3f} ({:.0f})"
        print(f"| {variant} | {' | '.join(shown.format(*own[row]) for own in results.values())} |")
