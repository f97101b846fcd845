"""Cross-validation of remaining life by aircraft, and its intervals."""

from typing import NamedTuple

import numpy as np

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import Fold
from onwing.evaluation.folds import apart
from onwing.learners.bands import ErrorBands
from onwing.learners.base import Floats, Integers
from onwing.life.fitting import LifeFold
from onwing.parallel import thread_map
from onwing.settings import Training

BANDS = 40


class Predictions(NamedTuple):
    """``draws`` are the rows' equally likely true lives. The rest is by learner."""

    draws: Floats
    predicted: dict[str, Floats]
    leaves: dict[str, float]


def _predict(data: Dataset, train: Integers, settings: Training, rows: Integers) -> Predictions:
    life = LifeFold(Fold(data, train, settings))
    fitted = life.fit_learners()
    return Predictions(
        life.draws[rows],
        {name: np.minimum(own.predict(life.fold, rows), data.life_cap) for name, own in fitted.items()},
        {name: own.model.leaves for name, own in fitted.items()},
    )


def hold_out(data: Dataset, folds: Integers, settings: Training) -> Predictions:
    """Predict each fold, and complete its censored lives, from the others."""
    each = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    everything, order = np.arange(len(folds)), np.argsort(np.concatenate(each))
    parts = list(thread_map(lambda rows: _predict(data, np.delete(everything, rows), settings, rows), each))
    names = parts[0].predicted
    return Predictions(
        np.concatenate([part.draws for part in parts])[order],
        {name: np.concatenate([part.predicted[name] for part in parts])[order] for name in names},
        {name: float(np.mean([part.leaves[name] for part in parts])) for name in names},
    )


def calibrate(
    data: Dataset, rows: Integers, predicted: Floats, draws: Floats, confidence: float
) -> tuple[Floats, Floats]:
    """Return the predictions between bands, and each band's distance to its interval's two ends.

    A censored life counts once, shared among its draws. A life at the cap counts as far beyond it,
    so that an interval which must hold such lives reaches the cap. The confidence is raised as a
    conformal interval's is, with an aircraft, and not a flight, as the unit.
    """
    count, lives = draws.shape[1], np.where(draws < data.life_cap, draws, 2 * data.life_cap)[rows].ravel()
    bands = ErrorBands.fit(np.repeat(predicted[rows], count), lives, np.ones(len(lives)), BANDS, count)
    raised = confidence * (1 + 1 / len(np.unique(data.groups[rows])))
    return bands.edges, bands.offsets(min(raised, (1 + confidence) / 2))


def intervals_apart(
    data: Dataset, folds: Integers, held_out: Predictions, settings: Training
) -> dict[str, Floats]:
    """Give each fold intervals from a calibration that never saw its aircraft."""
    blocks, everything = apart(folds), np.arange(len(folds))
    found = list(
        thread_map(lambda block: _predict(data, np.flatnonzero(~block), settings, everything), blocks)
    )
    intervals = {name: np.empty((len(folds), 2)) for name in held_out.predicted}
    for fold in range(folds.max() + 1):
        own, rows = found[fold % len(blocks)], np.flatnonzero(blocks[fold % len(blocks)] & (folds != fold))
        for name, predicted in held_out.predicted.items():
            edges, offsets = calibrate(data, rows, own.predicted[name], own.draws, settings.confidence)
            now = predicted[folds == fold]
            intervals[name][folds == fold] = now[:, None] + offsets[np.searchsorted(edges, now)]
    return {name: own.clip(0, data.life_cap) for name, own in intervals.items()}
