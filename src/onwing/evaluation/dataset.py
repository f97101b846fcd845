"""The instances that one system's models learn from."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onwing.labels.counts import weight
from onwing.learners.base import Floats, Integers
from onwing.progress import log
from onwing.wear.history import History
from onwing.wear.model import Outcomes

# The share of a fold's failing rows that must be left to train on, when shared serials are taken out.
_LEAST_KEPT = 0.1


@dataclass(frozen=True)
class Dataset:
    """The rows of a history that have something observed at every horizon.

    Attributes
    ----------
    places : each row's place in the history.
    y, weight : by horizon.
    groups : numbers the aircraft, from 1.
    remaining, failed : the usage until the part failed, or else until it was last seen.
    conditions : the sensors that are operating conditions.
    serials : numbers the parts' serials, from 1; 0 where there is none.
    at_once : how many folds to fit together, if the memory does not allow one for each core.
    """

    history: History
    places: Integers
    y: dict[int, Floats]
    weight: dict[int, Floats]
    groups: Integers
    remaining: Floats
    failed: NDArray[np.bool_]
    conditions: list[str] = field(default_factory=list)
    life_cap: float = np.inf
    serials: Integers | None = None
    at_once: int | None = None

    @classmethod
    def of(
        cls,
        history: History,
        labels: pl.DataFrame,
        lives: pl.DataFrame,
        conditions: list[str],
        life_cap: float | None,
    ) -> Self:
        keys = ["flight_id", "position"]
        by_horizon = {
            horizon: history.instances.select(keys)
            .join(labels.filter(horizon=horizon), on=keys, maintain_order="left", validate="1:1")
            .with_columns(weight=weight())
            for horizon in labels["horizon"].unique().sort()
        }
        places = np.flatnonzero(np.all([rows["weight"] > 0 for rows in by_horizon.values()], axis=0))
        lives = history.instances.select(keys).join(lives, on=keys, maintain_order="left", validate="1:1")[
            places
        ]
        return cls(
            history,
            places,
            {horizon: np.array(rows["observed"], np.float64)[places] for horizon, rows in by_horizon.items()},
            {horizon: np.array(rows["weight"], np.float64)[places] for horizon, rows in by_horizon.items()},
            np.array(history.instances["aircraft_id"].gather(places).rank("dense"), np.int64),
            np.array(lives["observed"]),
            np.array(lives["failed"]),
            conditions,
            life_cap or np.inf,
            np.array(lives["serial"].rank("dense").fill_null(0), np.int64) if "serial" in lives else None,
        )

    @property
    def instances(self) -> pl.DataFrame:
        return self.history.instances[self.places]

    @property
    def last_seen(self) -> Integers:
        """The place in the history of the flight at which each row's ``remaining`` ends."""
        usage = self.history.instances["usage"].to_numpy()
        # One rising clock across all aircraft, with a gap between each and the next.
        clock = usage + (usage.max() + 1) * np.cumsum(self.history.instances["sequence"].to_numpy() == 1)
        ends = clock[self.places] + self.remaining
        return np.searchsorted(clock, ends - 1e-6).clip(self.places, len(clock) - 1)

    def apart_from(self, rows: Integers) -> Integers:
        """Return the rows to train on when some are held out: the others, less those of the same serials."""
        others = np.delete(np.arange(len(self.groups)), rows)
        if self.serials is None:
            return others
        kept = others[(self.serials[others] == 0) | ~np.isin(self.serials[others], self.serials[rows])]
        if self.failed[kept].sum() < _LEAST_KEPT * self.failed[others].sum() or len(
            set(self.groups[kept])
        ) < min(2, len(set(self.groups[others]))):
            log.warning(
                "Serials move so widely that a fold could not be kept apart from them. Scores may flatter."
            )
            return others
        return kept

    def outcomes(self, rows: Integers) -> Outcomes:
        """Until a late record is filed, a new part's flights seem to be the old one's. They are left out."""
        life = self.history.life
        rows = rows[life[self.last_seen[rows]] == life[self.places[rows]]]
        return Outcomes(self.places[rows], self.groups[rows], self.remaining[rows], self.failed[rows])
