"""Cross-validation by aircraft."""

from dataclasses import dataclass

import numpy as np

from onwing.evaluation.calibration import Calibration, Estimate
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import Fold, fit_learners
from onwing.learners.base import Floats, Integers, group_folds
from onwing.learners.tree import IntervalTree
from onwing.parallel import thread_map
from onwing.settings import Training

Key = tuple[int, str]


@dataclass
class HeldOut:
    """One learner's results at one horizon, each row's from a model that never saw its aircraft.

    ``own_interval`` is a tree's uncalibrated leaf interval, of shape (n_rows, 2). ``leaves`` and
    ``subjects``, the sensors and records that the model used, are by fold.
    """

    predicted: Floats
    own_interval: Floats
    leaves: list[int]
    subjects: list[set[str]]


def assign_folds(data: Dataset, settings: Training, repeat: int) -> Integers:
    """Repeat 0 chooses the champion; those from 1 on score it."""
    return group_folds(data.groups, settings.folds, np.random.default_rng([settings.seed, repeat]))


def hold_out(data: Dataset, folds: Integers, settings: Training) -> dict[Key, HeldOut]:
    """Predict each fold from the others."""

    def predict(number: int) -> dict[Key, HeldOut]:
        fold, rows = Fold(data, np.flatnonzero(folds != number), settings), np.flatnonzero(folds == number)
        results = {}
        for key, fitted in fit_learners(fold).items():
            model, interval = fitted.model, np.full((len(rows), 2), np.nan)
            if isinstance(model, IntervalTree):
                interval = model.predict_interval(fold.take(rows, fitted.names), settings.confidence)
            used = fold.inputs.subjects([fitted.names[column] for column in model.contributions()])
            results[key] = HeldOut(fitted.predict(fold, rows), interval, [model.leaves], [set(used)])
        return results

    held_out: dict[Key, HeldOut] = {}
    for number, results in enumerate(thread_map(predict, range(folds.max() + 1))):
        for key, part in results.items():
            own = held_out.setdefault(key, HeldOut(np.empty(len(folds)), np.empty((len(folds), 2)), [], []))
            own.predicted[folds == number], own.own_interval[folds == number] = (
                part.predicted,
                part.own_interval,
            )
            own.leaves += part.leaves
            own.subjects += part.subjects
    return held_out


def apart(folds: Integers) -> list[np.ndarray]:
    """Return blocks of rows. Fold k is calibrated on the rest of block ``k % n``, as predicted without it.

    The other folds' held-out predictions will not do, since their models trained on this fold.
    Two halves cost two more fits, where nesting would cost ninety.
    """
    count = folds.max() + 1
    if count >= 4:
        return [folds % 2 == 0, folds % 2 == 1]
    return [(folds == fold) | (folds == (fold + 1) % count) for fold in range(count)]


def calibrate_apart(
    data: Dataset, folds: Integers, held_out: dict[Key, HeldOut], settings: Training
) -> dict[Key, Estimate]:
    """Give each fold intervals and probabilities from a calibration that never saw its aircraft."""
    count, blocks = folds.max() + 1, apart(folds)

    def predict(block: np.ndarray) -> dict[Key, Floats]:
        fold, everything = Fold(data, np.flatnonzero(~block), settings), np.arange(len(folds))
        return {key: fitted.predict(fold, everything) for key, fitted in fit_learners(fold).items()}

    found = list(thread_map(predict, blocks))

    estimates = {}
    for key, own in held_out.items():
        y, weight = data.y[key[0]], data.weight[key[0]]
        estimate = Estimate(np.empty_like(y), np.empty_like(folds), np.empty_like(folds), np.empty_like(y))
        for fold in range(count):
            rows = np.flatnonzero(blocks[fold % len(blocks)] & (folds != fold))
            predicted = found[fold % len(blocks)][key][rows]
            calibration = Calibration.fit(predicted, y[rows], weight[rows], settings.confidence)
            for whole, part in zip(estimate, calibration.estimate(own.predicted[folds == fold]), strict=True):
                whole[folds == fold] = part
        estimates[key] = estimate
    return estimates
