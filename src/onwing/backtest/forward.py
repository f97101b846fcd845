"""History replayed: retraining at a few past times, on what had been filed by each."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from onwing.backtest.predictions import followed, with_folds, with_signals
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import Fold
from onwing.evaluation.folds import assign_folds, held_together
from onwing.evaluation.large import ENOUGH_FAILURES, is_large
from onwing.evaluation.past import Past, pasts, until_next
from onwing.evaluation.targets import Failures
from onwing.evaluation.training import why_not_scored
from onwing.labels.records import Records
from onwing.learners.base import Floats, Integers
from onwing.life.fitting import LifeFold
from onwing.parallel import thread_map
from onwing.settings import Training

# The shares of the flights, in order of time, after which the models may be trained again.
CUTS = (1 / 2, 2 / 3, 5 / 6)
# They are, once so many more failures are known; on a large fleet that had enough already, twice as many.
NEW_FAILURES = 10
FOLDS = 3


class Champions(NamedTuple):
    """The learner of remaining life, and that of the failures at each horizon."""

    life: str
    counts: Mapping[int, str]


def replay(
    data: Dataset, records: Records, life_labels: pl.DataFrame, champions: Champions, settings: Training
) -> Iterator[pl.DataFrame]:
    """Yield the rows of the table ``replayed``: for each cut, the flights before it and to the next."""
    cuts, settings = list(_retrainings(data, records)), settings.model_copy(update={"folds": FOLDS})
    flights = followed(data.history, life_labels)
    for past, in_use in until_next(cuts):
        later = data.places[data.instances.select(in_use).to_series().to_numpy()]
        remaining, chances, folds = _estimates(past.known, later, champions, settings)
        places = np.append(past.known.places, later)
        before = with_signals(followed(data.history, past.life_labels), places, remaining, chances)
        after = with_signals(flights.filter(in_use), places, remaining, chances)
        both = pl.concat([with_folds(before, past.known, folds), after], how="diagonal")
        yield both.with_columns(cut=past.cut)


def _retrainings(data: Dataset, records: Records) -> Iterator[Past]:
    needed = 0
    for past in pasts(data, records, CUTS):
        count = sum(past.failures.values())
        if count >= needed and not why_not_scored(past.failures, past.known):
            needed = 2 * count if count >= ENOUGH_FAILURES and is_large(data) else count + NEW_FAILURES
            yield past


def _estimates(
    known: Dataset, later: Integers, champions: Champions, settings: Training
) -> tuple[Floats, dict[int, Floats], Integers]:
    """Return the remaining life and the chances after the known rows, out of fold, and then ``later`` places.

    The known rows' folds come last.
    """
    folds, rows = assign_folds(known, settings, repeat=0), np.arange(len(known.places))
    each = held_together(known, folds)
    fits = [(rows, later), *((known.apart_from(own), known.places[own]) for own in each)]
    ahead, *apart = thread_map(
        lambda fit: _predict(Fold(known, fit[0], settings), fit[1], champions), fits, known.at_once
    )
    remaining, *counts = np.hstack([np.hstack(apart)[:, np.argsort(np.concatenate(each))], ahead])
    chances = {}
    for (horizon, y), predicted in zip(known.y.items(), counts, strict=True):
        calibration = Failures(horizon).calibrate(known, rows, predicted[rows], y, settings.confidence)
        chances[horizon] = calibration.estimate(predicted).probability
    return remaining.clip(max=known.life_cap), chances, folds


def _predict(fold: Fold, places: Integers, champions: Champions) -> Floats:
    """Return the remaining life, and then each horizon's failures, of shape (1 + n_horizons, n_places)."""
    fitted = [LifeFold(fold).fit_learners(only=champions.life)[champions.life]]
    for horizon in fold.data.y:
        learner = champions.counts[horizon]
        fitted.append(Failures(horizon).fit_learners(fold, only=learner)[learner])
    return np.array([own.model.predict(fold.inputs.take(places, own.names)) for own in fitted]).clip(0)
