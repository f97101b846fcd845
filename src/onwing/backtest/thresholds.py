"""Choosing the alert that would have cost least on some lives."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from onwing.backtest.alerts import FLOWN, REMAINING, Alert, chance_column, direction, horizons_of, urgency
from onwing.backtest.lives import TICK, Lives
from onwing.learners.base import Floats

_LEVELS = 400
# The margin is this share of the notice, or if that is more, of the usual life, up to that of the horizon.
_OF_NOTICE, _OF_LIFE, _OF_HORIZON = 0.5, 0.02, 0.5
# Remaining life is the plainest signal, and gives a due date. A later one must save this share more.
_WORTH_CHANGING = 0.05
# A smaller chance of failure is no ground for a warning.
_LEAST_CHANCE = 0.05


def margin(lives: Lives) -> float:
    """The cheapest threshold only just catches the hardest failure seen, and would miss a harder one."""
    # With more to spare, a chance within the shortest horizon could never be in time.
    most = _OF_HORIZON * min(horizons_of(lives.flights.columns), default=np.inf)
    return round(max(_OF_NOTICE * lives.terms.notice, min(_OF_LIFE * lives.untouched.usage.sum(), most)), 1)


def best_alert(lives: Lives) -> Alert | None:
    """Return the cheapest alert on one of the model's numbers, or None if none pays."""
    return _cheapest(lives, [REMAINING, *map(chance_column, horizons_of(lives.flights.columns))])


def best_interval(lives: Lives) -> Alert | None:
    return _cheapest(lives, [FLOWN]) if lives.by_age else None


def matched_interval(lives: Lives, failures: float) -> Alert | None:
    """Return the longest interval that, in hindsight, lets no more ``failures`` through than so many."""
    ages = urgency(lives.flights, FLOWN)
    # For each failure, the last age at which an alert is in time.
    in_time = lives.flights["left"].to_numpy() >= lives.terms.notice - TICK
    levels = np.unique(np.maximum.reduceat(ages * in_time, lives.firsts)[lives.failed & lives.counted])
    low, high = 0, len(levels)
    while low < high:
        middle = (low + high) // 2
        through = lives.tally(lives.first(ages >= levels[middle])).failures.sum()
        low, high = (middle + 1, high) if through <= failures + 1e-9 else (low, middle)
    return Alert(FLOWN, float(levels[low - 1])) if low else None


def wider(lives: Lives, alert: Alert, share: float) -> float | None:
    """Return an earlier threshold, which at most a ``share`` of the flights before the ``alert`` reach."""
    values, alerts = urgency(lives.flights, alert.signal), lives.first(alert.raised(lives.flights))
    before = np.arange(len(values)) < np.where(alerts < 0, lives.stops, alerts)[lives.life]
    values = np.sort(values[before & np.isfinite(values)])
    levels = _levels(values)
    if horizons_of([alert.signal]):
        levels = levels[levels >= _LEAST_CHANCE]
    rare = levels[len(values) - np.searchsorted(values, levels) <= share * len(values)]
    return direction(alert.signal) * float(rare[0]) if len(rare) else None


def _cheapest(lives: Lives, signals: Sequence[str]) -> Alert | None:
    best, lowest, spare = None, float(lives.untouched.rate), margin(lives)
    for signal in signals:
        values = urgency(lives.flights, signal)
        if len(levels := _levels(values)):
            rates = lives.rates(lives.first_alerts(values, levels), spare)
            if rates.min() < lowest * (1 - (_WORTH_CHANGING if best else 1e-9)):
                best, lowest = Alert(signal, direction(signal) * float(levels[rates.argmin()])), rates.min()
    return best


def _levels(values: Floats) -> Floats:
    """Return rising thresholds of three digits. They lie between values, which a tree has few of."""
    values = values[np.isfinite(values)]
    if not len(values):
        return values
    seen = np.unique(np.quantile(values, np.linspace(0, 1, _LEVELS + 1), method="lower"))
    return np.unique(pl.Series((seen[1:] + seen[:-1]) / 2).round_sig_figs(3).round(5).to_numpy())
