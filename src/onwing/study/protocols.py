"""The ways to split a data set: by aircraft, forward in time, and the papers' own, by random rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from onwing.evaluation import BY_AIRCRAFT, FORWARD, RANDOM_ROWS
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.folds import assign_folds, held_together
from onwing.evaluation.past import pasts, until_next
from onwing.labels.records import Records
from onwing.learners.base import Integers, group_folds
from onwing.settings import Training

# The shares of the flights, in order of time, after which the forward protocol trains.
FORWARD_CUTS = (0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class Split:
    """``data`` is as the training rows may know it, and ``whole`` as it is known now."""

    protocol: str
    repeat: int
    fold: int
    data: Dataset
    train: Integers
    test: Integers
    whole: Dataset


def splits(data: Dataset, settings: Training, repeats: int, records: Records | None) -> Iterator[Split]:
    """The folds by aircraft are those of the ``evaluate`` stage. Without a calendar, give no ``records``."""
    rows = np.arange(len(data.groups))
    for repeat in range(1, repeats + 1):
        rng = np.random.default_rng([settings.seed, repeat])
        for protocol, folds in (
            (BY_AIRCRAFT, assign_folds(data, settings, repeat)),
            (RANDOM_ROWS, group_folds(rows, settings.folds, rng)),
        ):
            for fold, test in enumerate(held_together(data, folds)):
                train = data.apart_from(test) if protocol == BY_AIRCRAFT else np.delete(rows, test)
                yield Split(protocol, repeat, fold, data, train, test, data)
    if records:
        yield from forward(data, records)


def forward(data: Dataset, records: Records) -> Iterator[Split]:
    """Train on the flights up to a cut, as the records filed by then label them, and test on the next."""
    for fold, (past, in_use) in enumerate(until_next(list(pasts(data, records, FORWARD_CUTS)))):
        test = np.flatnonzero(data.instances.select(in_use).to_series())
        _, train, own = np.intersect1d(data.places, past.known.places, return_indices=True)
        if len(train) and len(test):
            yield Split(FORWARD, 1, fold, _relabelled(data, train, past.known, own), train, test, data)


def _relabelled(data: Dataset, rows: Integers, known: Dataset, own: Integers) -> Dataset:
    """Give some ``rows`` the labels that the ``known`` data has in its ``own``."""

    def put(now: np.ndarray, then: np.ndarray) -> np.ndarray:
        values = now.copy()
        values[rows] = then[own]
        return values

    return replace(
        data,
        y={horizon: put(y, known.y[horizon]) for horizon, y in data.y.items()},
        weight={horizon: put(weight, known.weight[horizon]) for horizon, weight in data.weight.items()},
        remaining=put(data.remaining, known.remaining),
        failed=put(data.failed, known.failed),
    )
