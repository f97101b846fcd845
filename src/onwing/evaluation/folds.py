"""Cross-validation by aircraft. Each fold is fitted once, for every target."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import Fold
from onwing.evaluation.large import calibrating, can_halve
from onwing.evaluation.targets import Target
from onwing.learners.base import Floats, Integers, group_folds
from onwing.learners.tree import IntervalTree
from onwing.parallel import thread_map
from onwing.settings import Training


class Predictions(NamedTuple):
    """One learner's, for some rows.

    ``own_interval`` is a tree's uncalibrated leaf interval, of shape (n_rows, 2). ``leaves`` and
    ``subjects``, the sensors and records that the model used, are by fold.
    """

    predicted: Floats
    own_interval: Floats
    leaves: list[int]
    subjects: list[set[str]]


class HeldOut(NamedTuple):
    """One target's truth and predictions, each row's from a fold that never saw its aircraft."""

    truth: Floats
    learners: dict[str, Predictions]

    @classmethod
    def of(cls, target: Target, fold: Fold, rows: Integers) -> Self:
        fits, learners = target.fit(fold), {}
        for name, fitted in fits.models.items():
            model, interval = fitted.model, np.full((len(rows), 2), np.nan)
            if isinstance(model, IntervalTree):
                interval = model.predict_interval(fold.take(rows, fitted.names), fold.settings.confidence)
            used = fold.inputs.subjects([fitted.names[column] for column in model.contributions()])
            learners[name] = Predictions(
                fits.predict(name, fold, rows), interval, [model.leaves], [set(used)]
            )
        return cls(fits.truth[rows], learners)

    @classmethod
    def joined(cls, parts: Sequence[Self], order: Integers) -> Self:
        learners = {}
        for name in parts[0].learners:
            predicted, intervals, leaves, subjects = zip(
                *(part.learners[name] for part in parts), strict=True
            )
            learners[name] = Predictions(
                np.concatenate(predicted)[order],
                np.concatenate(intervals)[order],
                [count for own in leaves for count in own],
                [used for own in subjects for used in own],
            )
        return cls(np.concatenate([part.truth for part in parts])[order], learners)


class Repeat(NamedTuple):
    """One cross-validation. ``estimates`` is by target and learner, of shape (n_numbers, n_rows)."""

    held_out: dict[Target, HeldOut]
    estimates: dict[Target, dict[str, Floats]]


def assign_folds(data: Dataset, settings: Training, repeat: int) -> Integers:
    """Repeat 0 chooses the champion; those from 1 on score it."""
    return group_folds(data.groups, settings.folds, np.random.default_rng([settings.seed, repeat]))


def fits_of(data: Dataset, settings: Training) -> int:
    """Return how many models predict a repeat's folds."""
    return len(held_together(data, assign_folds(data, settings, repeat=0)))


def hold_out(
    data: Dataset, targets: Sequence[Target], folds: Integers, settings: Training
) -> dict[Target, HeldOut]:
    """Predict each fold from other folds."""
    each = held_together(data, folds)
    return _joined(_predict(data, targets, each, settings), each)


def cross_validate(data: Dataset, targets: Sequence[Target], folds: Integers, settings: Training) -> Repeat:
    """Predict each fold, and give it estimates from a calibration that never saw its aircraft."""
    blocks, order = _apart(folds), np.argsort(np.argsort(folds, kind="stable"))
    found = _predict(data, targets, blocks, settings)
    in_halves = _in_halves(data, folds)
    held_out = _joined(found, blocks) if in_halves else hold_out(data, targets, folds, settings)

    def estimate(target: Target, name: str, fold: int) -> Floats:
        block, own = blocks[fold % len(blocks)], found[fold % len(blocks)][target]
        others = np.flatnonzero(folds[block] != fold)
        others = others[calibrating(data, block[others])] if in_halves else others
        predicted, truth = own.learners[name].predicted[others], own.truth[others]
        calibrated = target.calibrate(data, block[others], predicted, truth, settings.confidence)
        return np.array(calibrated.estimate(held_out[target].learners[name].predicted[folds == fold]))

    def of_all(target: Target, name: str) -> Floats:
        return np.hstack([estimate(target, name, fold) for fold in range(folds.max() + 1)])[:, order]

    estimates = {}
    for target, (_, learners) in held_out.items():
        estimates[target] = dict(zip(learners, thread_map(partial(of_all, target), learners), strict=True))
    return Repeat(held_out, estimates)


def _in_halves(data: Dataset, folds: Integers) -> bool:
    return len(_apart(folds)) == 2 and can_halve(data)


def held_together(data: Dataset, folds: Integers) -> list[Integers]:
    """Return the rows that each model is to predict: a fold's, or on a large fleet a half's."""
    if _in_halves(data, folds):
        return _apart(folds)
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]


def _joined(found: list[dict[Target, HeldOut]], blocks: list[Integers]) -> dict[Target, HeldOut]:
    order = np.argsort(np.concatenate(blocks))
    return {target: HeldOut.joined([own[target] for own in found], order) for target in found[0]}


def _predict(
    data: Dataset, targets: Sequence[Target], blocks: list[Integers], settings: Training
) -> list[dict[Target, HeldOut]]:
    """Predict each block of rows from the rows of other aircraft and serials."""

    def predict(rows: Integers) -> dict[Target, HeldOut]:
        fold = Fold(data, data.apart_from(rows), settings)
        return {target: HeldOut.of(target, fold, rows) for target in targets}

    return list(thread_map(predict, blocks, data.at_once))


def _apart(folds: Integers) -> list[Integers]:
    """Return blocks of rows. Fold k is calibrated on the rest of block ``k % n``, as predicted without it.

    The other folds' held-out predictions will not do, since their models trained on this fold.
    Two halves cost two more fits, where nesting would cost ninety.
    """
    count = folds.max() + 1
    if count >= 4:
        return [np.flatnonzero(folds % 2 == half) for half in (0, 1)]
    return [np.flatnonzero((folds == fold) | (folds == (fold + 1) % count)) for fold in range(count)]
