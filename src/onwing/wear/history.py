"""One system's instances in the order in which they were flown, with their unfitted inputs."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onwing.features.catalog import AGE, IN_FLIGHT, STUCK_SHARE, Feature
from onwing.features.moments import floats
from onwing.learners.base import Floats, Integers
from onwing.parts.sensors import View
from onwing.tables import TABLES
from onwing.wear.values import Table, Values

KEYS = ["aircraft_id", "position", "flight_id"]
# An age and a usage that differ by less than this differ only by rounding.
_LEAST_CARRIED = 1e-6
# A history of more rows than this is long, and some things are fitted on a sample of it.
LONG_ROWS = 65_536


@dataclass(frozen=True)
class Points:
    """The operating points of a history's ``flights``, in their order.

    A point's ``flight`` is that flight's row at the first position, and ``share`` its part of the readings.
    Where positions see different sensors, each has its own points, and ``flights`` counts every row.
    """

    table: pl.DataFrame
    flights: int
    flight: Integers
    share: Floats

    @classmethod
    def of(cls, points: pl.DataFrame, flights: pl.DataFrame) -> Self:
        keys = ["flight_id", *["position"] * ("position" in points)]
        places = flights.select(keys).with_row_index("place")
        table = points.join(places, on=keys).sort("place", "point")
        share = table.select(pl.col("count") / pl.col("count").sum().over("place")).to_series()
        return cls(table, flights.height, table["place"].to_numpy().astype(np.int64), share.to_numpy())

    def column(self, name: str) -> Floats:
        """One that the fleet no longer has is missing throughout."""
        return floats(self.table.get_column(name, default=pl.repeat(None, len(self.share), eager=True)))

    def total(self, values: Floats) -> Floats:
        """Add up a value for each point into one for each flight."""
        return np.bincount(self.flight, values, self.flights).astype(np.float64)

    def at(self, flights: Integers, along: Floats) -> Integers:
        """Return the point of each flight that lies so far ``along`` its readings, from 0 to 1."""
        firsts, stops = (np.searchsorted(self.flight, flights + step) for step in (0, 1))
        counts = self.table["count"].to_numpy()
        ends = np.cumsum(counts)
        before = ends[firsts] - counts[firsts]
        return np.searchsorted(ends, before + (along * (ends[stops - 1] - before)).astype(np.int64), "right")


@dataclass(frozen=True)
class History:
    """Rows are in order of position, aircraft and flight, so each part's life is a run of them.

    Attributes
    ----------
    instances : the rows' ``KEYS``, and their flights' ``sequence``, ``start``, ``end`` and ``usage``.
    features : the part's own age, then the features that its position sees, under their common names.
    values : each of those in every row, by name. A column is read each time that it is asked for.
    starts : each life's first row, and after them the number of rows.
    missed : for each life, the flights that the part had flown before that row; infinite if unknown.
    flown : the part's age, or if that is unknown, the usage since it was first seen.
    points : the flights' operating points, if the fleet names conditions.
    """

    instances: pl.DataFrame
    features: list[Feature]
    values: Mapping[str, Floats]
    starts: Integers
    missed: Floats
    flown: Floats
    points: Points

    @classmethod
    def of(
        cls,
        system: str,
        catalog: list[Feature],
        features: Table,
        flights: pl.DataFrame,
        points: pl.DataFrame | None = None,
        view: View | None = None,
    ) -> Self:
        """Gather the instances of some ``flights``, which hold all of each of their aircraft's."""
        ages, renewals = (
            {f.position or "": f.feature for f in catalog if f.system == system and f.kind == kind}
            for kind in ("age", "renewal")
        )
        flights = flights.select("aircraft_id", "flight_id", "sequence", "start", "end", "usage")
        flights = flights.sort("aircraft_id", "sequence")
        view = view or View(sorted(ages | renewals))
        positions, inputs = view.positions, view.inputs(catalog)
        instances = pl.concat(flights.with_columns(position=pl.lit(position)) for position in positions)
        places = features["flight_id"].to_frame().with_row_index("place")
        rows = flights.join(places, on="flight_id", maintain_order="left")["place"].cast(pl.Int64).to_numpy()
        values = Values(features, rows.copy(), list(positions), ages, renewals, inputs)
        firsts, missed, flown = _lives(instances, values[AGE], values.since)
        points = TABLES["operating_points"].empty() if points is None else points
        seen = Points.of(view.points(points), instances) if view.differs else Points.of(points, flights)
        own = [Feature(AGE, "age"), *inputs]
        return cls(instances, own, values, np.append(firsts, instances.height), missed, flown, seen)

    def __len__(self) -> int:
        return self.instances.height

    @property
    def is_long(self) -> bool:
        return len(self) > LONG_ROWS

    def holding(self, names: list[str]) -> Self:
        """Return the same history with some columns kept in memory, for work that reads them often."""
        held = {name: self.values[name] for name in names if name in self.values}
        return replace(self, values=ChainMap(held, self.values))  # type: ignore[arg-type]

    @cached_property
    def life(self) -> Integers:
        """Each row's life."""
        return np.repeat(np.arange(len(self.missed)), np.diff(self.starts))

    @cached_property
    def hours(self) -> Floats:
        """Each row's flight's length."""
        return (self.instances["end"] - self.instances["start"]).dt.total_microseconds().to_numpy() / 3.6e9

    def column(self, name: str) -> Floats:
        """One that the fleet no longer has is missing throughout."""
        return self.values[name] if name in self.values else np.full(len(self), np.nan)

    def columns(self, names: list[str], rows: Integers | slice = slice(None)) -> Floats:
        X = np.empty((len(self.flown[rows]), len(names)), order="F")
        for place, name in enumerate(names):
            X[:, place] = self.column(name)[rows]
        return X

    def successive(self, rows: Integers) -> Integers:
        """Return those of some ``rows`` whose part's previous flight is among them too."""
        return rows[np.isin(rows - 1, rows) & ~np.isin(rows, self.starts)]

    def sticking(self, rows: Integers, sensors: list[str]) -> list[str]:
        """Return the sensors that vary in so many of some rows' flights that they are stuck in the others."""
        return [sensor for sensor in sensors if seldom_still(self._variances([sensor])[:, 0][rows])]

    def stuck(self, sensors: list[str]) -> NDArray[np.bool_]:
        """Mark, for each row and each of some sensors, whether it did not vary in that flight."""
        return self._variances(sensors) == 0

    def _variances(self, sensors: list[str]) -> Floats:
        return self.columns([Feature.pair(sensor, IN_FLIGHT)[1].feature for sensor in sensors])

    def rows_of(self, instances: pl.DataFrame) -> Integers:
        """Return the rows of some instances, given by ``flight_id`` and ``position``."""
        keys = ["flight_id", "position"]
        places = self.instances.select(keys).with_row_index("place")
        found = instances.select(keys).join(places, on=keys, maintain_order="left")
        return found["place"].to_numpy().astype(np.int64)


def seldom_still(variances: Floats) -> NDArray[np.bool_]:
    """Say, for each column, whether a variance of 0 is so rare that it means a stuck sensor."""
    return np.sum(variances == 0, axis=0) < STUCK_SHARE * np.sum(variances >= 0, axis=0)


def _lives(instances: pl.DataFrame, age: Floats, since: Floats) -> tuple[Integers, Floats, Floats]:
    """Return each life's first row, and a history's ``missed`` and ``flown``.

    A part that comes from another place starts a life, with its flights there among those missed.
    """
    sequence, usage = instances["sequence"].to_numpy(), instances["usage"].to_numpy()
    fitted_after = np.nan_to_num(sequence - since).astype(np.int64)
    here = usage - np.where(fitted_after > 0, usage[np.arange(len(usage)) - sequence + fitted_after], 0)
    carried = np.where(age - here > _LEAST_CARRIED, age - here, 0)
    is_first = (sequence == 1) | (np.diff(fitted_after, prepend=-1) != 0)
    firsts = np.flatnonzero(is_first | (np.abs(np.diff(carried, prepend=0)) > _LEAST_CARRIED))
    elsewhere = carried * sequence / np.maximum(usage, _LEAST_CARRIED)
    missed = np.where(np.isnan(age), np.inf, sequence - fitted_after - 1 + elsewhere)[firsts]
    return firsts, missed, np.where(np.isnan(age), here, age)
