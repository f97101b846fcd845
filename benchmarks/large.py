"""What a large fleet's short cuts cost: ``python benchmarks/large.py FLEET SYSTEM AIRCRAFT``.

``FLEET`` has run as far as its labels. The first ``AIRCRAFT`` are trained on, with the short cuts and
without, and the calibrated champions are scored on all the others.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from onwing.evaluation import large, metrics
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.targets import failure_counts
from onwing.evaluation.training import champion, count_models, learn
from onwing.fleet import Fleet
from onwing.life.target import LIFE
from onwing.life.training import life_champion, life_models
from onwing.settings import Training
from onwing.stages.instances import load_dataset
from onwing.stages.runner import open_work
from onwing.wear import history


def some(data: Dataset, kept: np.ndarray) -> Dataset:
    by_row = {name: getattr(data, name)[kept] for name in ("places", "groups", "remaining", "failed")}
    by_horizon = {name: {h: own[kept] for h, own in getattr(data, name).items()} for name in ("y", "weight")}
    return replace(data, **by_row, **by_horizon, serials=None)


def scores(train: Dataset, test: Dataset) -> Iterator[tuple[str, float]]:
    started, settings = time.process_time(), Training()
    learnt = learn(train, [LIFE, *failure_counts(train)], settings)
    trained, life = count_models(learnt), life_champion(life_models(learnt))
    yield "Processor seconds", time.process_time() - started
    inputs = learnt.fold.inputs
    for horizon, y in test.y.items():
        best, weight = champion(trained, horizon), test.weight[horizon]
        estimate = best.estimate(inputs.take(test.places, best.inputs))
        yield f"RMSE of `expected`, {horizon} hours", metrics.rmse(y, estimate.expected, weight)
        yield "Its RMSE in training's cross-validation", best.rmse
        measured = metrics.interval_scores(y, estimate, weight, settings.confidence)
        yield from ((f"`{name}`", measured[name]) for name in ("brier", "coverage", "coverage_failed"))
        yield "Failures expected over those seen", np.sum(weight * estimate.expected) / np.sum(weight * y)
    truth = test.remaining[test.failed]
    remaining, lower, upper = life.estimate(inputs.take(test.places[test.failed], life.inputs)).T
    yield "RMSE of remaining life, in parts that failed", np.sqrt(np.mean((remaining - truth) ** 2))
    yield "Its coverage", np.mean((lower <= truth) & (truth <= upper))
    yield "Its width", np.mean(upper - lower)


def main(folder: str, system: str, aircraft: int) -> None:
    data = load_dataset(open_work(Fleet.open(folder), "train", system))
    train, test = some(data, data.groups <= aircraft), some(data, data.groups > aircraft)
    failures = large.failures(train)
    print(f"{len(train.groups):,} flights and {failures:,} failures; in halves: {large.can_halve(train)}\n")
    short = list(scores(train, test))
    history.LONG_ROWS = large.COUNT_ROWS = sys.maxsize
    print("| | With | Without |\n|---|---|---|")
    for (name, ours), (_, whole) in zip(short, scores(train, test), strict=True):
        print(f"| {name} | {ours:.4g} | {whole:.4g} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
