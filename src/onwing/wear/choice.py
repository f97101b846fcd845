"""Choosing, among every sensor's signals, those that change before a system fails."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from onwing.features.catalog import IN_FLIGHT, Feature
from onwing.learners.base import Floats, Integers
from onwing.parallel import thread_map
from onwing.wear.conditions import Conditions
from onwing.wear.history import History
from onwing.wear.lives import first_rows, signal_baselines
from onwing.wear.signals import Signal, Signals, sensors_to_search
from onwing.wear.values import in_chunks

MAX_SIGNALS, FEWEST_SIGNALS = 16, 3


class Survey(NamedTuple):
    """Some signals, their values in every row, and each one's ``level`` and ``prior`` as in a wear."""

    signals: Signals
    standard: Floats
    level: Floats
    prior: Floats
    departures: Floats


@dataclass(frozen=True)
class Search:
    """A search among a history's training ``rows``. It has a ``target`` for those that are ``used``."""

    history: History
    rows: Integers
    young: NDArray[np.bool_]
    used: NDArray[np.bool_]
    target: Floats
    baseline_flights: int

    def run(self, groups: Integers, named: list[str]) -> tuple[Survey, Integers]:
        """Return a survey, and its signals that tell most. Many sensors are surveyed a few at a time."""
        history, rows = self.history, self.rows
        conditions, lives = Conditions.fit(history, rows, groups, named), history.life[rows]
        placed = conditions.place(history)

        def surveyed(sensors: list[str]) -> Survey:
            own = history.holding([f.feature for name in sensors for f in Feature.pair(name, IN_FLIGHT)])
            signals = Signals.fit(own, rows, sensors, named, conditions, placed)
            standard = signals.standard(own, placed)
            level, prior = _young_parts(standard[rows[self.young]], lives[self.young])
            baselines = signal_baselines(history, standard, self.baseline_flights, level, prior)
            return Survey(signals, standard, level, prior, standard - baselines)

        def scored(survey: Survey) -> tuple[list[Signal], Floats]:
            departures = survey.departures[rows[self.used]]
            return survey.signals.each, _scores(departures, self.target, lives[self.used])

        first, *rest = in_chunks(sensors_to_search(history, named), 2 * len(history))
        survey = surveyed(first)
        found = [scored(survey), *thread_map(lambda sensors: scored(surveyed(sensors)), rest)]
        each, (t, strength) = [s for own, _ in found for s in own], np.hstack([own for _, own in found])
        chosen = [each[place] for place in _telling(t, strength, len(first_rows(lives[self.used])))]
        if rest and chosen:
            survey = surveyed(list(dict.fromkeys(signal.sensor for signal in chosen)))
        return survey, np.array([survey.signals.each.index(signal) for signal in chosen], np.int64)


def _young_parts(standard: Floats, lives: Integers) -> tuple[Floats, Floats]:
    """What one flight of a part has in common with its next is the part's own; the rest is noise."""
    counts = np.maximum(np.count_nonzero(~np.isnan(standard), axis=0), 1)
    level = np.nansum(standard, axis=0) / counts
    off, same = np.nan_to_num(standard - level), lives[1:] == lives[:-1]
    own = np.maximum(np.sum((off[1:] * off[:-1])[same], axis=0) / max(same.sum(), 1), 1e-9)
    return level, np.clip(np.mean(off**2, axis=0) / own - 1, 0.1, 1e3)


def _scores(departures: Floats, target: Floats, lives: Integers) -> Floats:
    """Return how steadily each signal goes with the target from life to life, as a t, and how strongly."""
    counts = np.maximum(np.count_nonzero(~np.isnan(departures), axis=0), 1)
    off = np.nan_to_num(departures - np.nansum(departures, axis=0) / counts)
    by_life = np.add.reduceat(off * target[:, None], first_rows(lives))
    size = np.sqrt(np.sum(off**2, axis=0))
    t = np.abs(by_life.mean(axis=0)) / (by_life.std(axis=0) + 1e-12) * np.sqrt(len(by_life) - 1)
    return np.array([t * (size > 1e-6), np.abs(by_life.sum(axis=0)) / (size + 1e-6)])


def _telling(t: Floats, strength: Floats, lives: int) -> Integers:
    """Choose the signals that go with the target in life after life, and not in a few long runs of rows.

    The t-test allows for the number of signals. The best few need only pass it by themselves.
    """
    if lives < 3 or not len(t):
        return np.empty(0, np.int64)
    ranked = np.argsort(-strength, kind="stable")
    needed = np.full(len(t), special.stdtrit(lives - 1, 1 - 0.025 / len(t)))
    needed[:FEWEST_SIGNALS] = 2.0
    return ranked[t[ranked] > needed][:MAX_SIGNALS]
