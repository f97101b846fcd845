"""The instances that one system's models learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from onwing.evaluation.inputs import Inputs
from onwing.labels.counts import weight
from onwing.learners.base import Floats, Integers


@dataclass(frozen=True)
class Dataset:
    """``y`` and ``weight`` are by horizon; ``groups`` numbers the aircraft."""

    inputs: Inputs
    instances: pl.DataFrame
    X: Floats
    y: dict[int, Floats]
    weight: dict[int, Floats]
    groups: Integers

    @classmethod
    def of(cls, inputs: Inputs, features: pl.DataFrame, labels: pl.DataFrame, aircraft: pl.DataFrame) -> Self:
        """Gather every instance with something observed, but none of a benchmark's test aircraft."""
        keys = ["aircraft_id", "position", "flight_id"]
        usable = (
            labels.join(
                aircraft.filter(~pl.col("held_out")), on="aircraft_id", how="semi", maintain_order="left"
            )
            .with_columns(weight=weight())
            .filter((pl.col("weight") > 0).all().over(keys))
        )
        by_horizon = {
            horizon: usable.filter(horizon=horizon) for horizon in labels["horizon"].unique().sort()
        }
        instances = next(iter(by_horizon.values())).select(keys)
        return cls(
            inputs,
            instances,
            inputs.matrix(features, instances),
            {horizon: np.array(rows["observed"], np.float64) for horizon, rows in by_horizon.items()},
            {horizon: np.array(rows["weight"], np.float64) for horizon, rows in by_horizon.items()},
            np.array(instances["aircraft_id"].rank("dense"), np.int64),
        )

    def take(self, rows: Integers, columns: list[int] | None = None) -> Floats:
        """Return some of ``X``, still in column order."""
        return (self.X.T if columns is None else self.X.T[columns]).take(rows, axis=1).T
