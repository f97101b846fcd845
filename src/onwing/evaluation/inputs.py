"""One system's model inputs, taken from the fleet's features: as arrays, and as the SQL that equals them."""

import numpy as np
import polars as pl

from onwing import sql
from onwing.features.catalog import Feature
from onwing.learners.base import Floats

AGE = "part age"


class Inputs:
    """The part's own age, then every feature that does not describe some other part.

    A trailing window that reaches back past the part's renewal holds the old part's readings, so
    it is unknown until the new part has flown all of it.
    """

    def __init__(self, catalog: list[Feature], system: str) -> None:
        self.features = {AGE: Feature(AGE, "age")} | {f.feature: f for f in catalog if f.system is None}
        self._age, self._renewal = (
            {f.position or "": f.feature for f in catalog if f.system == system and f.kind == kind}
            for kind in ("age", "renewal")
        )

    @property
    def names(self) -> list[str]:
        return list(self.features)

    def units(self) -> list[tuple[int, ...]]:
        """Group the columns: each (mean, variance) pair together, and every other by itself."""
        units: dict[object, list[int]] = {}
        for column, f in enumerate(self.features.values()):
            units.setdefault((f.sensor, f.window) if f.kind in ("mean", "variance") else column, []).append(
                column
            )
        return [tuple(columns) for columns in units.values()]

    def matrix(
        self, features: pl.DataFrame, instances: pl.DataFrame, names: list[str] | None = None
    ) -> Floats:
        """Return the inputs of some instances, given by ``flight_id`` and ``position``, in column order."""
        names = self.names if names is None else names
        rows = instances["flight_id"].replace_strict(
            features["flight_id"], pl.int_range(features.height, eager=True)
        )

        def by_position(columns: dict[str, str]) -> Floats:
            values = np.full(instances.height, np.nan)
            for position, name in columns.items():
                values = np.where(instances["position"] == position, features[name].gather(rows), values)
            return values

        flown = by_position(self._renewal)
        X = np.empty((instances.height, len(names)), order="F")
        for column, name in enumerate(names):
            X[:, column] = by_position(self._age) if name == AGE else features[name].gather(rows).to_numpy()
            X[flown < self.features[name].span, column] = np.nan
        return X

    def expression(self, name: str) -> str:
        """Return an input as SQL over ``features``, and over ``position`` if the system has any."""
        if name == AGE:
            return _by_position(self._age)
        span = self.features[name].span
        if span == 1 or not self._renewal:
            return sql.identifier(name)
        return f"CASE WHEN {_by_position(self._renewal)} < {span} THEN NULL ELSE {sql.identifier(name)} END"


def _by_position(columns: dict[str, str]) -> str:
    if "" in columns:
        return sql.identifier(columns[""])
    cases = " ".join(
        f"WHEN {sql.text(position)} THEN {sql.identifier(name)}" for position, name in columns.items()
    )
    return f"CASE position {cases} END"
