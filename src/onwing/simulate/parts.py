"""One system's parts on one aircraft: how they wear, fail and are removed, and the truth about them."""

from dataclasses import dataclass, field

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
    failures: list[int] = field(default_factory=list)
    scheduled: list[int] = field(default_factory=list)


def live(system: System, minutes: np.ndarray, flights: int, rng: np.random.Generator) -> History:
    """Fly a system through its flights. ``minutes`` runs on past the last, as far as the longest horizon."""
    history = History(
        np.empty(flights), {horizon: np.empty(flights) for horizon in HORIZONS}, np.empty(flights)
    )
    clock, half_a_flight = np.cumsum(minutes), np.average(minutes, weights=minutes) / 120
    life = _life(system, rng)
    # The first part is already in service, and no record says since when.
    age = rng.uniform(0, 0.7) * min(life, system.limit)
    for flight in range(flights):
        before, age = age, age + minutes[flight] / 60
        history.wear[flight] = (age / life) ** 2
        history.remaining[flight] = _expected_life(system, life, age) + half_a_flight
        for horizon, truth in history.truth.items():
            ahead = clock[flight + 1 : np.searchsorted(clock, clock[flight] + 60 * horizon, side="right")]
            truth[flight] = _expected_failures(system, life, age, (ahead - clock[flight]) / 60)
        if rng.exponential() < _hazard(system, life, age) - _hazard(system, life, before):
            history.failures.append(flight)
        elif age >= system.limit or (system.early_rate and rng.random() < system.early_rate * (age - before)):
            history.scheduled.append(flight)
        else:
            continue
        life, age = _life(system, rng), 0.0
    return history


def _life(system: System, rng: np.random.Generator) -> float:
    return float(system.life * rng.lognormal(0, LIFE_SPREAD))


def _hazard(system: System, life: float | np.ndarray, age: float | np.ndarray) -> np.ndarray:
    """Return the cumulative hazard."""
    return np.asarray(system.sudden_rate * age + (age / life) ** SHAPE)


def _expected_life(system: System, life: float, age: float) -> float:
    """Return the hours to the failure itself. It counts at its flight's end, half a flight later."""
    step = max(1.25 * life - age, 0.05 * life) / 200
    ahead = age + step * (np.arange(200) + 0.5)
    return float(step * np.exp(_hazard(system, life, age) - _hazard(system, life, ahead)).sum())


_LIFE_QUANTILES = np.exp(LIFE_SPREAD * special.ndtri((np.arange(256) + 0.5) / 256))[:, None]


def _expected_failures(system: System, life: float, age: float, ahead: np.ndarray) -> float:
    """Return the failures to expect of a part left on for flights that end ``ahead`` hours on.

    They are its own and its replacement's. A third within one horizon is too rare to count.
    """
    if not len(ahead):
        return 0.0
    survival = np.exp(_hazard(system, life, age) - _hazard(system, life, age + ahead))
    first = -np.diff(survival, prepend=1.0)
    second = 1 - np.exp(-_hazard(system, system.life * _LIFE_QUANTILES, ahead[-1] - ahead)).mean(axis=0)
    return float(np.sum(first * (1 + second)))
