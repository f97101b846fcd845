"""What an alert is. The backtest and the day's advice both raise theirs here."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onwing.learners.base import Floats

MODEL, INTERVAL, MATCHED, RUN_TO_FAILURE = "model", "interval", "matched_interval", "run_to_failure"
FAILURE, REMOVAL = "failure", "removal"
REMAINING, FLOWN = "remaining", "flown"

_CHANCE = "probability_"


class Terms(NamedTuple):
    """One system's prices, the notice that its planner needs, and its longest horizon."""

    failure: float
    removal: float
    notice: float
    horizon: float


class Alert(NamedTuple):
    """It is raised at a ``threshold`` of remaining life or less, or of any other ``signal`` or more."""

    signal: str
    threshold: float

    @classmethod
    def before(cls, interval: float, notice: float) -> "Alert":
        """Return the alert that gives notice of a fixed interval."""
        return cls(FLOWN, round(interval - notice, 9))

    def raised(self, parts: pl.DataFrame) -> NDArray[np.bool_]:
        return urgency(parts, self.signal) >= direction(self.signal) * self.threshold


def direction(signal: str) -> int:
    return -1 if signal == REMAINING else 1


def urgency(parts: pl.DataFrame, signal: str) -> Floats:
    """Return a signal, turned so that more is worse. Where there is none, no alert is raised."""
    return (direction(signal) * parts[signal].cast(pl.Float64)).fill_nan(None).fill_null(-np.inf).to_numpy()


def chance_column(horizon: int) -> str:
    return f"{_CHANCE}{horizon}"


def horizons_of(columns: Iterable[str]) -> list[int]:
    return sorted(int(name.removeprefix(_CHANCE)) for name in columns if name.startswith(_CHANCE))
