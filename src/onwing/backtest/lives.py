"""Parts' lives, and what alerts would have made of them.

A part comes off one notice after its first alert, unless it has failed by then. Lives that are seen only
in part would make failures look rare and young, so whatever happens at an age counts for the share of
parts that reach that age (Kaplan-Meier) over the number that were watched at it. Sums over the lives are
then expectations for one new part, and their ratio is the long-run cost of a unit of usage.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onwing.backtest.alerts import FAILURE, REMOVAL, Terms
from onwing.evaluation.training import MIN_FAILURES
from onwing.learners.base import Floats, Integers

# Usages that differ by less than this differ only by rounding.
TICK = 1e-6
# Ages are followed for as long as one life counts for at most so many usual ones.
_HEAVIEST = 5
# Parts of known age are judged alone if they hold this share of the failures, or so many.
_LEAST_KNOWN, _ENOUGH_KNOWN = 1 / 3, 10


def has_ages(flights: pl.DataFrame) -> bool:
    """Say whether enough failures came at a known age to leave the other lives out of the rates."""
    known = flights.filter(ended_by=FAILURE).unique("life")["age_known"].to_numpy()
    return bool(known.sum() >= max(MIN_FAILURES, min(_LEAST_KNOWN * len(known), _ENOUGH_KNOWN)))


class Weights:
    """What an event counts for at each age, up to the ``oldest`` at which enough lives were watched."""

    def __init__(self, entry: Floats, end: Floats, failed: NDArray[np.bool_]) -> None:
        self._ages = np.unique([0.0, *entry, *end])
        # Each of these is for the span that ends at an age.
        watched = np.searchsorted(np.sort(entry), self._ages) - np.searchsorted(np.sort(end), self._ages)
        failures = np.bincount(np.searchsorted(self._ages, end[failed]), minlength=len(self._ages))
        # That the only part in sight failed does not show that none gets older.
        hazard = failures / np.maximum(watched, failures + 1)
        reaching = np.append(1, np.cumprod(1 - hazard)[:-1])
        weight, spans = reaching / np.maximum(watched, 1), np.diff(self._ages, prepend=0)
        usual = np.sum(reaching * spans * (watched > 0)) / max(np.sum(watched * spans), TICK)
        self.oldest = self._ages[(weight <= _HEAVIEST * usual) & (watched > 0)].max(initial=0)
        self._weight = np.append(np.minimum(weight, _HEAVIEST * usual) * (self._ages <= self.oldest), 0)
        self._total = np.cumsum(self._weight[:-1] * spans)

    def at(self, ages: Floats) -> Floats:
        return self._weight[np.searchsorted(self._ages, ages - TICK)]

    def until(self, ages: Floats) -> Floats:
        """Return the weighted usage of one life from new to some ages."""
        return np.interp(ages, self._ages, self._total)


class Tally(NamedTuple):
    """Each life's weighted part in what one new part can expect. Lives are on the last axis."""

    cost: Floats
    usage: Floats
    failures: Floats
    false_alerts: Floats

    @property
    def rate(self) -> Floats:
        return _rate(self.cost, self.usage)


def _rate(cost: Floats, usage: Floats) -> Floats:
    return cost.sum(axis=-1) / np.maximum(usage.sum(axis=-1), TICK)


class Lives:
    """The lives of some ``flights``, as in the table ``out_of_fold``.

    With ``by_age``, only those of known age count in a :class:`Tally`. Otherwise all do, from when
    each was first seen. A part that is not new then is watched from its ``entry``, one notice later,
    since no alert could have taken it off before that.
    """

    def __init__(self, flights: pl.DataFrame, terms: Terms, by_age: bool) -> None:
        self.flights, self.terms, self.by_age = flights, terms, by_age
        self.life = flights["life"].rle_id().to_numpy().astype(np.int64)
        self.firsts = np.flatnonzero(np.diff(self.life, prepend=-1))
        self.stops = np.append(self.firsts[1:], flights.height)
        first = flights[self.firsts]
        self.is_new = (first["age_known"] & (first["flown"] - first["used"] < TICK)).to_numpy()
        self.entry = np.where(self.is_new, 0, (first["flown"] + terms.notice).round(6))
        self.end = (first["flown"] + first["left"]).round(6).to_numpy()
        self.failed, self.removed = (
            first["ended_by"].eq_missing(how).to_numpy() for how in (FAILURE, REMOVAL)
        )
        self.aircraft = first["aircraft_id"].rank("dense").to_numpy() - 1
        self.counted = (first["age_known"].to_numpy() | (not by_age)) & (self.end > self.entry)
        self._left = np.append(flights["left"].to_numpy(), np.nan)
        self._outcomes: dict[float, Tally] = {}

    @cached_property
    def weights(self) -> Weights:
        return Weights(self.entry[self.counted], self.end[self.counted], self.failed[self.counted])

    def first_alerts(self, urgency: Floats, levels: Floats) -> Integers:
        """Return each life's first row to reach each of some rising ``levels``, or -1. Lives are last."""
        span, reached = len(levels) + 1, np.searchsorted(levels, urgency, side="right")
        # After the flight in which a part fails, there is nothing to warn of.
        reached[self.stops[self.failed] - 1] = 0
        highest = np.maximum.accumulate(self.life * span + reached)
        # In rising order, the searches are quick.
        wanted = np.arange(len(self.firsts))[:, None] * span + np.arange(1, span)
        rows = np.ascontiguousarray(np.searchsorted(highest, wanted).T)
        return np.where(rows < self.stops, rows, -1)

    def first(self, raised: NDArray[np.bool_]) -> Integers:
        """Return each life's first row with an alert, or -1."""
        return self.first_alerts(raised.astype(np.float64), np.ones(1))[0]

    def leads(self, alerts: Integers) -> Floats:
        """Return the usage from each life's first alert to its end; NaN if it had none."""
        return self._left[alerts]

    def tally(self, alerts: Integers, margin: float = 0.0) -> Tally:
        """With a ``margin``, a failure is only avoided by an alert that comes so much earlier."""
        return self._tally(alerts, margin, np.arange(len(self.firsts)))

    def rates(self, alerts: Integers, margin: float) -> Floats:
        """Return the tally's rate for each of many sets of alerts. A row's outcome is worked out once."""
        if margin not in self._outcomes:
            rows, lives = np.arange(len(self.life)), np.arange(len(self.firsts))
            every = np.append(rows, np.full(len(lives), -1))
            self._outcomes[margin] = self._tally(every, margin, np.append(self.life, lives))
        places = np.where(alerts >= 0, alerts, len(self.life) + np.arange(len(self.firsts)))
        cost, usage, *_ = self._outcomes[margin]
        return _rate(cost[places], usage[places])

    def _tally(self, alerts: Integers, margin: float, lives: Integers) -> Tally:
        """``lives`` gives the life of each alert."""
        terms, weights, lead = self.terms, self.weights, self.leads(alerts)
        entry, end, counted = self.entry[lives], self.end[lives], self.counted[lives]
        alerted_at = np.where(alerts >= 0, end - lead, np.inf)
        comes_off, long = alerted_at + terms.notice, terms.notice + terms.horizon
        # Lives that failed or reached the oldest age stand for all, since it is known how they turned out.
        failed = self.failed[lives] & (end <= weights.oldest)
        lasted = ~failed & (end >= weights.oldest) & (entry < weights.oldest)
        share = (failed | lasted) * weights.at(np.minimum(end, weights.oldest))
        fails = failed & ~(lead >= terms.notice + margin - TICK)
        # Where the oldest parts were taken off sound, as at a limit, no strategy saves that removal.
        is_removed = ~fails & (self.removed[lives] | (comes_off <= weights.oldest + TICK))
        usage = weights.until(comes_off.clip(entry, end)) - weights.until(entry)
        # A used part that is alerted as it comes into sight would have come off before.
        is_false = (lead > long + TICK) & (self.is_new[lives] | (alerts > self.firsts[lives]))
        return Tally(
            counted * share * (terms.failure * fails + terms.removal * is_removed),
            counted * usage,
            counted * share * fails,
            counted * is_false * weights.at(alerted_at + long + 2 * TICK),
        )

    @property
    def untouched(self) -> Tally:
        """The tally with no alerts."""
        return self.tally(np.full(len(self.firsts), -1))
