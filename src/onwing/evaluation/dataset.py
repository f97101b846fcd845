"""The instances that one system's models learn from."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onwing.labels.counts import FAILED, weight
from onwing.learners.base import Floats, Integers
from onwing.wear.history import History
from onwing.wear.model import Outcomes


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
    """

    history: History
    places: Integers
    y: dict[int, Floats]
    weight: dict[int, Floats]
    groups: Integers
    remaining: Floats
    failed: NDArray[np.bool_]
    conditions: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, history: History, labels: pl.DataFrame, conditions: list[str]) -> Self:
        keys = ["flight_id", "position"]
        by_horizon = {
            horizon: history.instances.select(keys)
            .join(labels.filter(horizon=horizon), on=keys, maintain_order="left", validate="1:1")
            .with_columns(weight=weight())
            for horizon in labels["horizon"].unique().sort()
        }
        places = np.flatnonzero(np.all([rows["weight"] > 0 for rows in by_horizon.values()], axis=0))
        status = next(iter(by_horizon.values()))["status"]
        usage = pl.col("usage")
        ends = history.instances.select("usage", status=status, life=history.life).select(
            remaining=pl.coalesce(failure := usage.filter(status=FAILED).first(), usage.last()).over("life")
            - usage,
            failed=failure.is_not_null().over("life"),
        )
        # Until a late record is filed, the flights after a failure seem to be the failed part's.
        remaining = ends["remaining"].to_numpy()[places]
        return cls(
            history,
            places,
            {horizon: np.array(rows["observed"], np.float64)[places] for horizon, rows in by_horizon.items()},
            {horizon: np.array(rows["weight"], np.float64)[places] for horizon, rows in by_horizon.items()},
            np.array(history.instances["aircraft_id"].gather(places).rank("dense"), np.int64),
            np.where(remaining >= 0, remaining, np.nan),
            ends["failed"].to_numpy()[places],
            conditions,
        )

    @property
    def instances(self) -> pl.DataFrame:
        return self.history.instances[self.places]

    def outcomes(self, rows: Integers) -> Outcomes:
        return Outcomes(self.places[rows], self.groups[rows], self.remaining[rows], self.failed[rows])
