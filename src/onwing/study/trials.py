"""Every learner, and INGPRET at every resolution, on one split."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onwing.evaluation.fitting import LEARNERS, Fold, Task, fit_tree
from onwing.features.catalog import AGE
from onwing.settings import Training
from onwing.store.files import write_text
from onwing.study.peers import PEERS
from onwing.study.protocols import BY_AIRCRAFT, Split

Trial = dict[str, Any]


def try_split(split: Split, settings: Training) -> list[Trial]:
    """Return each model's sums of errors on the test rows, its size, and its fit's processor time."""
    fold, data, trials = Fold(split.data, split.train, settings), split.data, []
    windows = dict.fromkeys(f.window for f in data.history.features if f.kind == "mean")

    def trial(horizon: int, task: Task, fit: Callable[[], Any], learner: str, resolution: str = "") -> None:
        started = time.thread_time()
        model = fit()
        seconds = time.thread_time() - started
        y, weight = data.y[horizon][split.test], data.weight[horizon][split.test]
        errors = np.maximum(model.predict(fold.take(split.test, task.names)), 0) - y
        sums = {"weight": weight, "squared": weight * errors**2, "absolute": weight * np.abs(errors)}
        trials.append(
            {"protocol": split.protocol, "repeat": split.repeat, "fold": split.fold, "horizon": horizon}
            | {"learner": learner, "resolution": resolution, "leaves": model.leaves, "seconds": seconds}
            | {"inputs": len(task.names), "test_to_train": len(split.test) / len(split.train)}
            | {name: float(values.sum()) for name, values in sums.items()}
        )

    for horizon in data.y:
        shared = fold.task(horizon)
        for name, learner in LEARNERS.items():
            task = shared if learner.inputs is None else fold.task(horizon, learner.inputs)
            trial(horizon, task, partial(learner.fit, task, settings), name)
        for name, fit in PEERS.items():
            trial(horizon, shared, partial(fit, shared.sample, settings.seed), name)
        for window in windows if split.protocol == BY_AIRCRAFT else ():
            task = fold.task(horizon, [AGE, *fold.screened(horizon, window)])
            trial(horizon, task, partial(fit_tree, task, settings), "ingpret", window or "")
    return trials


def resume_split(split: Split, settings: Training, folder: Path) -> list[Trial]:
    """Like :func:`try_split`, but keep the result in a folder, and take it from there if it is."""
    path = folder / f"{split.protocol}-{split.repeat}-{split.fold}.json"
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        trials = try_split(split, settings)
        write_text(path, json.dumps(trials))
        return trials
