"""A history's unfitted inputs, read one column at a time so that memory does not grow with their number."""

from collections.abc import Iterator, Mapping
from typing import Protocol, TypeVar

import numpy as np
import polars as pl

from onwing.features.catalog import AGE, Feature
from onwing.learners.base import Floats, Integers

Item = TypeVar("Item")

# Work on many columns takes about so many values at a time, unless there are no more than `_WHOLE` in all.
_CHUNK, _WHOLE = 1_000_000, 4_000_000


class Table(Protocol):
    def __getitem__(self, name: str, /) -> pl.Series: ...


def in_chunks(items: list[Item], values_each: int) -> list[list[Item]]:
    """Cut a list into one or more pieces. They go by its size alone, so no result depends on memory."""
    if len(items) * values_each <= _WHOLE:
        return [items]
    size = max(_CHUNK // values_each, 1)
    return [items[first : first + size] for first in range(0, len(items), size)]


class Values(Mapping[str, Floats]):
    """The part's age and the ``inputs``, in some ``rows`` of the table ``features`` at each position in turn.

    ``ages``, ``renewals`` and each of the ``inputs`` give a column of that table for each position.
    """

    def __init__(
        self,
        features: Table,
        rows: Integers,
        positions: list[str],
        ages: dict[str, str],
        renewals: dict[str, str],
        inputs: dict[Feature, dict[str, str]],
    ) -> None:
        self._features, self._rows, self._positions = features, rows, positions
        self._inputs = {AGE: (Feature(AGE, "age"), ages)} | {f.feature: (f, inputs[f]) for f in inputs}
        self.since = self._column(renewals, np.nan)
        self._too_new = {span: np.flatnonzero(self.since < span) for span in {f.span for f in inputs}}

    def __iter__(self) -> Iterator[str]:
        return iter(self._inputs)

    def __len__(self) -> int:
        return len(self._inputs)

    def __contains__(self, name: object) -> bool:
        return name in self._inputs

    def __getitem__(self, name: str) -> Floats:
        feature, names = self._inputs[name]
        # A fault code that one position has never had is counted there as 0.
        values = self._column(names, 0.0 if feature.kind == "code" and feature.window else np.nan)
        if name != AGE:
            # A window that reaches back past the part's renewal holds the old part's readings.
            values[self._too_new[feature.span]] = np.nan
        return values

    def _column(self, names: dict[str, str], default: float) -> Floats:
        values = np.empty((len(self._positions), len(self._rows)))
        for position, own in zip(self._positions, values, strict=True):
            if position in names:
                stored = np.asarray(self._features[names[position]].to_numpy(), np.float64)
                stored.take(self._rows, out=own, mode="clip")
            else:
                own[:] = default
        return values.ravel()
