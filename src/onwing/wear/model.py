"""What one system's training rows say about its wear, and the features that follow from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from onwing.features.catalog import Feature, over_last
from onwing.learners.base import Floats, Integers, thinned
from onwing.stored import Array
from onwing.wear.choice import Search
from onwing.wear.conditions import solve
from onwing.wear.curve import Curve
from onwing.wear.curve_prior import fit_curve
from onwing.wear.history import History
from onwing.wear.lives import first_rows, held, signal_baselines, trailing
from onwing.wear.regime_weights import RegimeWeights
from onwing.wear.signals import Signals

INDEX, LIFE_LEFT, LIFE_DOUBT = "health index", "life left by the wear curve", "doubt in the wear curve"

# As shares of a typical life: the flights that make a baseline, and the time in which the index's
# target, exp(-remaining / time), grows e-fold.
BASELINE_SHARE, TARGET_SHARE = 0.15, 0.25
MAX_OTHER_WAYS, _OTHER_WAY_RATIO = 2, 1.5
INDEX_SPANS = (1, 3, 5, 10, 20, 50, 100, 200)
SIGNAL_SPANS = (5, 20)
PATTERN_SPANS, PATTERN_TREND = (5, 20, 60), 100
# A baseline is one number for a whole life. Among fewer lives than this it only tells a learner which it is.
BASELINE_LIVES = 16
_CURVE_ROWS, _CURVE_LIVES, _FEWEST_CURVES = 60_000, 1000, 3

# What gives the results of `Curve.remaining`.
Follow = Callable[[Curve, Floats, Floats, Integers, NDArray[np.bool_]], Floats]


class Outcomes(NamedTuple):
    """For some ``rows`` of a history: the usage until the part failed, or else until it was last seen."""

    rows: Integers
    groups: Integers
    remaining: Floats
    failed: NDArray[np.bool_]


@dataclass(frozen=True)
class Wear:
    """The signals that change before this system fails, most telling first.

    Attributes
    ----------
    life, life_flights : the median life of the parts that failed, in usage and in flights.
    level, prior : each signal's level in young parts, and how many flights' worth it counts in a baseline.
    weights : each departure's weight in the health index, which is near 0 when new and near 1 at failure.
    shares : each departure's share of the index's variance, negative for a signal that falls with wear.
    others : the weights of further indices for the curve, along which parts wear in their own ways.
    offers_baselines : whether the indices' baselines are features.
    by_regime : how the weights differ between regimes, if there are several.
    """

    signals: Signals
    life: float
    life_flights: int
    level: Array
    prior: Array
    weights: Array
    shares: Array
    curve: Curve | None = None
    others: Array | None = None
    offers_baselines: bool = True
    by_regime: RegimeWeights | None = None

    @classmethod
    def fit(cls, history: History, outcomes: Outcomes, conditions: list[str]) -> Self | None:
        """Return None if no signal changes before failures."""
        rows, groups, remaining, failed = outcomes
        lives = history.life[rows]
        if not failed.any():
            return None
        life, life_flights = _typical_life(history, rows[failed], remaining[failed])
        flights = _baseline_flights(life_flights)
        young = history.missed[lives] + rows - history.starts[lives] < flights
        young = young if young.any() else remaining >= np.median(remaining)

        # A part that was last seen sound tells of wear only where it then still had long to go.
        time = TARGET_SHARE * life
        used = failed | (remaining > 2 * time)
        target = np.exp(-remaining / time - ~failed)[used]
        target -= target.mean()
        survey, kept = Search(history, rows, young, used, target, flights).run(groups, conditions)
        signals, standard, level, prior, departures = survey
        if not len(kept):
            return None
        steady = np.array([held(departures[:, signal], history.starts)[rows[used]] for signal in kept]).T
        steady -= steady.mean(axis=0)
        weights = solve(steady, target, 1e-3 * len(target))
        along = np.einsum("ri,r->i", steady, np.einsum("ri,i->r", steady, weights))
        shares = np.sign(along) * np.maximum(weights * along, 0) / np.maximum(weights * along, 0).sum()
        wear = cls(signals.only(kept), life, life_flights, level[kept], prior[kept], weights, shares)

        others = _other_ways(steady, lives[used], weights)
        wear = replace(wear, others=others, offers_baselines=len(first_rows(lives)) >= BASELINE_LIVES)
        if (count := len(signals.conditions.centres)) > 1:
            filled, regimes = wear._filled(history, standard[:, kept]), signals.conditions.apply(history)[0]
            read, every = rows[~np.isnan(standard[rows][:, kept]).all(axis=1)], np.vstack([weights, others])
            by_regime = RegimeWeights.fit(filled[read], regimes[read], count, history.life[read], every)
            wear = replace(wear, by_regime=by_regime)
        index = wear._indices(history, wear._reweighed(history, standard[:, kept]))
        return replace(wear, curve=_fit_curve(history, index, outcomes, life))

    @property
    def baseline_flights(self) -> int:
        return _baseline_flights(self.life_flights)

    def _baselines(self, history: History, standard: Floats) -> Floats:
        return signal_baselines(history, standard, self.baseline_flights, self.level, self.prior)

    def _filled(self, history: History, standard: Floats) -> Floats:
        """Return the signals against the fleet's young parts, each held through its gaps."""
        return np.column_stack([held(own, history.starts) for own in (standard - self.level).T])

    def _reweighed(self, history: History, standard: Floats) -> Floats:
        """Return the signals as the indices take them. A flight that was unread stays so."""
        if self.by_regime is None:
            return standard
        moved = self.by_regime.apply(
            self._filled(history, standard), self.signals.conditions.apply(history)[0]
        )
        return np.where(np.isnan(standard).all(axis=1, keepdims=True), np.nan, moved + self.level)

    def _combine(self, history: History, signals: Floats, weights: Floats | None = None) -> Floats:
        """Weigh the signals, each held at its last value through a gap."""
        total = np.zeros(len(signals))
        for weight, values in zip(self.weights if weights is None else weights, signals.T, strict=True):
            total += weight * held(np.ascontiguousarray(values), history.starts)
        return np.where(np.isnan(signals).all(axis=1), np.nan, total)

    def _indices(self, history: History, standard: Floats) -> Floats:
        """Return the indices against the fleet's young parts. The curve finds a part's own sound level."""
        weights = [self.weights, *(() if self.others is None else self.others)]
        return np.column_stack([self._combine(history, standard - self.level, own) for own in weights])

    def features(
        self, history: History, follow: Follow = Curve.remaining
    ) -> Iterator[tuple[Feature, Floats]]:
        """Yield each feature of wear, with its value in every row."""
        starts, read = history.starts, self.signals.standard(history)
        standard = self._reweighed(history, read)
        baseline = self._baselines(history, standard)
        build = baseline - self.level
        if self.curve:
            index, age = self._indices(history, standard), history.flown / self.life
            left, doubt = follow(self.curve, index, age, starts, np.isfinite(history.missed))
            yield Feature(LIFE_LEFT, "life"), self.life * left
            yield Feature(LIFE_DOUBT, "life"), self.life * doubt
        for number, weights in enumerate(() if self.others is None else self.others, start=2):
            name, departure = f"wear pattern {number}", self._combine(history, standard - baseline, weights)
            if self.offers_baselines:
                yield Feature(f"{name} baseline", "pattern"), self._combine(history, build, weights)
            for span in PATTERN_SPANS:
                yield Feature(f"{name} {over_last(span)}", "pattern"), trailing(departure, starts, span)[0]
            if self.life_flights >= PATTERN_TREND:
                trend = trailing(departure, starts, PATTERN_TREND)[1]
                yield Feature(f"{name} trend {over_last(PATTERN_TREND)}", "pattern"), trend
        if self.offers_baselines:
            yield Feature(f"{INDEX} baseline", "index"), self._combine(history, build)
        index = self._combine(history, standard - baseline)
        for span in (span for span in INDEX_SPANS if span <= max(5, self.life_flights)):
            mean, trend = trailing(index, starts, span)
            yield Feature(f"{INDEX} {over_last(span)}", "index", None, over_last(span), span), mean
            if span >= 10:
                yield Feature(f"{INDEX} trend {over_last(span)}", "index", None, over_last(span), span), trend

        scale, baseline = self.signals.scale, self._baselines(history, read) if self.by_regime else baseline
        for column, signal in enumerate(self.signals.each):
            unit, own = scale.spread[column], read[:, column]
            for span in SIGNAL_SPANS:
                where = (signal.sensor, over_last(span), span)
                level, trend = trailing(own, starts, span)
                if span == SIGNAL_SPANS[0]:
                    corrected = scale.centre[column] + unit * level
                    yield Feature(f"{signal.name} (corrected) {where[1]}", "corrected", *where), corrected
                else:
                    yield Feature(f"{signal.name} trend {where[1]}", "trend", *where), unit * trend
                departure = unit * (level - baseline[:, column])
                yield Feature(departure_name(signal.name, span), "departure", *where), departure


def departure_name(signal: str, span: int = SIGNAL_SPANS[0]) -> str:
    return f"{signal} departure {over_last(span)}"


def _baseline_flights(life_flights: int) -> int:
    return max(3, int(BASELINE_SHARE * life_flights))


def _typical_life(history: History, rows: Integers, remaining: Floats) -> tuple[float, int]:
    """Prefer the parts whose whole life was seen."""
    firsts = first_rows(history.life[rows])
    whole = np.isfinite(history.missed[history.life[rows[firsts]]])
    firsts = firsts[whole] if whole.sum() >= _FEWEST_CURVES else firsts
    life = float(np.median(history.flown[rows[firsts]] + remaining[firsts]))
    per_flight = (
        history.instances["usage"].to_numpy()[rows].sum()
        / history.instances["sequence"].to_numpy()[rows].sum()
    )
    return max(life, 1e-6), round(life / max(per_flight, 1e-6))


def _other_ways(departures: Floats, lives: Integers, weights: Floats) -> Floats:
    """Return the directions, with noise independent of the index's, in which departures most exceed it."""
    steps = np.diff(departures, axis=0)[lives[1:] == lives[:-1]]
    noise, spread = (np.einsum("ri,rj->ij", X, X) / max(len(X), 1) for X in (steps / np.sqrt(2), departures))
    noise += 1e-4 * np.eye(len(weights))
    apart = linalg.null_space((noise @ weights)[None])
    if not apart.size:
        return apart.T
    ratios, directions = linalg.eigh(apart.T @ spread @ apart, apart.T @ noise @ apart)
    return (apart @ directions).T[ratios > _OTHER_WAY_RATIO][::-1][:MAX_OTHER_WAYS]


def _fit_curve(history: History, index: Floats, outcomes: Outcomes, life: float) -> Curve | None:
    lives = np.where(np.isnan(index[outcomes.rows, 0]), -1, history.life[outcomes.rows])
    distinct = np.unique(lives[lives >= 0])
    most = np.clip(len(distinct) * _CURVE_ROWS // len(lives), 30, _CURVE_LIVES)
    kept = np.isin(lives, distinct[thinned(len(distinct), most)])
    rows, remaining, firsts = outcomes.rows[kept], outcomes.remaining[kept], first_rows(lives[kept])
    failed = outcomes.failed[kept][firsts]
    if failed.sum() < _FEWEST_CURVES:
        return None
    age, seen_new = history.flown[rows] / life, np.isfinite(history.missed[lives[kept][firsts]])
    return fit_curve(index[rows], age, age + remaining / life, np.append(firsts, len(rows)), seen_new, failed)
