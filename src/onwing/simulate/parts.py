"""One system's parts on one aircraft: how they wear, fail and are removed, and the truth about them."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from onwing.simulate.design import LIFE_SPREAD, SHAPE, System

HORIZONS = (20, 50)


@dataclass
class History:
    """By flight: ``wear`` is 0 when new and 1 at the part's own life, and ``truth`` is by horizon.

    ``remaining`` is the life to expect of the part if it is left on.
    ``failures`` and ``scheduled`` list the flights after which a part came off.
    """

    wear: np.ndarray
    truth: dict[int, np.ndarray]
    remaining: np.ndarray
    failures: list[int]
    scheduled: list[int]


def live(system: System, minutes: np.ndarray, flights: int, rng: np.random.Generator) -> History:
    """Fly a system through its flights. ``minutes`` runs on past the last, as far as the longest horizon."""
    lives, ages, failures, scheduled = np.empty(flights), np.empty(flights), [], []
    life = _life(system, rng)
    # The first part is already in service, and no record says since when.
    age = rng.uniform(0, 0.7) * min(life, system.limit)
    for flight, length in enumerate(minutes[:flights].tolist()):
        before, age = age, age + length / 60
        lives[flight], ages[flight] = life, age
        if rng.exponential() < _hazard(system, life, age) - _hazard(system, life, before):
            failures.append(flight)
        elif age >= system.limit or (system.early_rate and rng.random() < system.early_rate * (age - before)):
            scheduled.append(flight)
        else:
            continue
        life, age = _life(system, rng), 0.0
    clock, half_a_flight = np.cumsum(minutes), np.average(minutes, weights=minutes) / 120
    truth = {horizon: _expected_failures(system, lives, ages, clock, horizon) for horizon in HORIZONS}
    remaining = _expected_life(system, lives[:, None], ages[:, None]) + half_a_flight
    return History((ages / lives) ** 2, truth, remaining, failures, scheduled)


def _life(system: System, rng: np.random.Generator) -> float:
    return float(system.life * rng.lognormal(0, LIFE_SPREAD))


def _hazard(system: System, life: Any, age: Any) -> Any:
    """Return the cumulative hazard, of numbers or of arrays."""
    return system.sudden_rate * age + (age / life) ** SHAPE


def _expected_life(system: System, life: np.ndarray, age: np.ndarray) -> np.ndarray:
    """Return the hours to the failure itself. It counts at its flight's end, half a flight later."""
    step = np.maximum(1.25 * life - age, 0.05 * life) / 200
    ahead = age + step * (np.arange(200) + 0.5)
    return step[:, 0] * np.exp(_hazard(system, life, age) - _hazard(system, life, ahead)).sum(axis=1)


_LIFE_QUANTILES = np.exp(LIFE_SPREAD * special.ndtri((np.arange(256) + 0.5) / 256))[:, None]


@functools.lru_cache(maxsize=256)
def _early_failure(life: float, sudden_rate: float) -> np.ndarray:
    """Return the chance that a new part has failed after each minute of the longest horizon."""
    hours = np.arange(60 * max(HORIZONS) + 1) / 60
    return 1 - np.exp(-sudden_rate * hours - (hours / (life * _LIFE_QUANTILES)) ** SHAPE).mean(axis=0)


def _expected_failures(
    system: System, lives: np.ndarray, ages: np.ndarray, clock: np.ndarray, horizon: int
) -> np.ndarray:
    """Return the failures to expect, after each flight, of a part that is left on for a horizon.

    They are its own and its replacement's. A third within one horizon is too rare to count.
    """
    flights, life, age = np.arange(len(ages))[:, None], lives[:, None], ages[:, None]
    last = np.searchsorted(clock, clock[flights] + 60 * horizon, side="right") - 1
    # The last flight within the horizon is repeated to fill a row, and adds nothing then.
    ahead = clock[np.minimum(flights + 1 + np.arange((last - flights).max()), last)] - clock[flights]
    survival = np.exp(_hazard(system, life, age) - _hazard(system, life, age + ahead / 60))
    second = _early_failure(system.life, system.sudden_rate)[ahead[:, -1:] - ahead]
    return np.sum(-np.diff(survival, prepend=1.0) * (1 + second), axis=1)
