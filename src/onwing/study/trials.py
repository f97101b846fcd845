"""Every learner, and INGPRET at every resolution, on one split."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from onwing.evaluation import BY_AIRCRAFT
from onwing.evaluation.fitting import LEARNERS, Fold, Task, fit_tree
from onwing.evaluation.targets import Failures
from onwing.features.catalog import AGE
from onwing.learners.base import Floats
from onwing.life.completion import complete
from onwing.life.fitting import LifeFold
from onwing.life.target import LIFE
from onwing.settings import Training
from onwing.study.peers import PEERS
from onwing.study.protocols import Split
from onwing.study.second_paper import SECOND_PAPER

Trial = dict[str, Any]


class _Truth(NamedTuple):
    """The test rows' labels: for each, one or more equally likely values."""

    target: str
    draws: Floats
    weight: Floats
    cap: float = np.inf


def try_split(split: Split, settings: Training) -> list[Trial]:
    """Return each model's sums of errors on the test rows, its size, and its fit's processor time.

    The first paper's learners are tried on the failure counts, and the second's on remaining life.
    """
    fold, data, test, trials = Fold(split.data, split.train, settings), split.data, split.test, []
    windows = dict.fromkeys(f.window for f in data.history.features if f.kind == "mean")

    def record(
        truth: _Truth, learner: str, names: list[str], model: Any, seconds: float, window: str = ""
    ) -> None:
        errors = model.predict(fold.take(test, names)).clip(0, truth.cap)[:, None] - truth.draws
        sums = {"weight": 1.0, "squared": np.mean(errors**2, axis=1), "absolute": np.abs(errors).mean(axis=1)}
        trials.append(
            {"protocol": split.protocol, "repeat": split.repeat, "fold": split.fold, "target": truth.target}
            | {"learner": learner, "resolution": window, "leaves": model.leaves or None, "seconds": seconds}
            | {"inputs": len(names), "test_to_train": len(test) / len(split.train)}
            | {name: float(np.sum(truth.weight * values)) for name, values in sums.items()}
        )

    def trial(truth: _Truth, learner: str, task: Task, fit: Callable[[], Any], window: str = "") -> None:
        started = time.thread_time()
        model = fit()
        record(truth, learner, task.names, model, time.thread_time() - started, window)

    for horizon, y in data.y.items():
        truth, shared = (
            _Truth(Failures(horizon).name, y[test, None], data.weight[horizon][test]),
            fold.task(horizon),
        )
        for name, learner in LEARNERS.items():
            task = shared if learner.inputs is None else fold.task(horizon, learner.inputs)
            trial(truth, name, task, partial(learner.fit, task, settings))
        for name, fit in PEERS.items():
            trial(truth, name, shared, partial(fit, shared.sample, settings.seed))
        for window in windows if split.protocol == BY_AIRCRAFT else ():
            task = fold.task(horizon, [AGE, *fold.screened(horizon, window)])
            trial(truth, "ingpret", task, partial(fit_tree, task, settings), window or "")

    life = LifeFold(fold)
    draws = life.draws if split.whole is data else complete(split.whole, fold.inputs, split.train, data)
    truth, shared = _Truth(LIFE.name, draws[test], np.ones(len(test)), data.life_cap), life.task()
    for name, fitted in life.fit_learners().items():
        record(truth, name, fitted.names, fitted.model, life.seconds[name])
    for name, second in SECOND_PAPER.items():
        trial(truth, name, shared, partial(second, shared.sample, settings.seed))
    return trials
