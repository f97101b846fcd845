"""Many fitted trees as flat arrays, whose leaves' values add up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers, flat, row_blocks
from onwing.learners.growing import Grown
from onwing.learners.mahalanobis import Ellipse, distances
from onwing.learners.nodes import LEAF

_LARGEST = float(np.finfo(np.float64).max)
_TYPES = {"roots": int, "left": int, "column": int, "threshold": float, "missing_left": bool}
_TYPES |= {"gain": float, "value": float}


@dataclass(frozen=True)
class Ensemble:
    """The trees' nodes, one tree after another. Columns from ``width`` on are the ellipses' distances."""

    roots: Integers
    left: Integers
    column: Integers
    threshold: Floats
    missing_left: NDArray[np.bool_]
    gain: Floats
    value: Floats
    width: int
    ellipses: list[Ellipse] = field(default_factory=list)

    @classmethod
    def of(cls, trees: Sequence[Grown], edges: Floats, ellipses: Sequence[Ellipse], scale: float) -> Self:
        """Join some trees, each of whose values is to count ``scale`` times."""
        roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])
        left, column, missing_left, gain, value = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("left", "column", "missing_left", "gain", "value")
        )
        left = np.where(left == LEAF, LEAF, left + np.repeat(roots, np.diff(roots, append=len(left))))
        threshold = np.minimum(np.concatenate([tree.thresholds(edges) for tree in trees]), _LARGEST)
        width = len(edges) - len(ellipses)
        return cls(roots, left, column, threshold, missing_left, gain, scale * value, width, list(ellipses))

    @property
    def leaves(self) -> int:
        return int(np.count_nonzero(self.left == LEAF))

    def total(self, X: Floats) -> Floats:
        """Return the sum of the trees' values for each row."""
        nodes = (self.roots, self.left, self.column, self.threshold, self.missing_left, self.value)
        totals = np.empty(len(X))
        for own in row_blocks(X) if self.ellipses else [slice(None)]:
            rows = np.hstack([X[own], distances(X[own], self.ellipses)]) if self.ellipses else X
            values, row_step, column_step = flat(rows)
            totals[own] = _total(values, row_step, column_step, len(rows), *nodes)
        return totals

    def contributions(self) -> dict[int, float]:
        gains = np.bincount(self.column, self.gain, self.width + len(self.ellipses))
        for ellipse, gain in zip(self.ellipses, gains[self.width :], strict=True):
            gains[[ellipse.mean_column, ellipse.variance_column]] += gain / 2
        return {column: gain for column, gain in enumerate(gains[: self.width].tolist()) if gain > 0}

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in _TYPES}
        return arrays | {"width": self.width, "ellipses": [ellipse._asdict() for ellipse in self.ellipses]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {name: np.array(stored[name], kind) for name, kind in _TYPES.items()}
        return cls(**arrays, width=stored["width"], ellipses=[Ellipse(**e) for e in stored["ellipses"]])


@njit(cache=True, nogil=True)
def _total(
    X: Floats,
    row_step: int,
    column_step: int,
    rows: int,
    roots: Integers,
    left: Integers,
    column: Integers,
    threshold: Floats,
    missing_left: NDArray[np.bool_],
    value: Floats,
) -> Floats:
    totals = np.zeros(rows)
    # A block of rows meets one tree at a time, so that both stay in the cache.
    for first in range(0, rows, 512):
        for root in roots:
            for row in range(first, min(first + 512, rows)):
                node = np.uint64(root)
                while left[node] != LEAF:
                    x = X[np.uint64(row * row_step + column[node] * column_step)]
                    is_left = x <= threshold[node] if x == x else missing_left[node]
                    node = np.uint64(left[node] + (not is_left))
                totals[row] += value[node]
    return totals
