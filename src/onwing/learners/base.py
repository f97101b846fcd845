"""What the pipeline needs of a learner."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_VALUES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Sample:
    """Rows to learn from.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_columns), with NaN for what is missing.
    y, weight : ndarray of shape (n_rows,)
    groups : ndarray of shape (n_rows,). Rows of one group are never on both sides of a split.
    """

    X: Floats
    y: Floats
    weight: Floats
    groups: Integers

    def take(self, rows: NDArray[Any] | slice) -> "Sample":
        """Return some rows, given by number or marked. They are a copy, but for a slice."""
        return Sample(self.X[rows], self.y[rows], self.weight[rows], self.groups[rows])

    @property
    def mean(self) -> float:
        """The target's, by weight."""
        return float(np.average(self.y, weights=self.weight))

    @property
    def deviation(self) -> float:
        """The target's standard deviation, by weight."""
        return float(np.sqrt(np.average((self.y - self.mean) ** 2, weights=self.weight)))


class Model(Protocol):
    """A fitted learner."""

    @property
    def leaves(self) -> int: ...

    def predict(self, X: Floats) -> Floats: ...

    def contributions(self) -> dict[int, float]:
        """Return, for each column that it uses, how much the splits on it lowered the loss."""

    def to_json(self) -> dict[str, Any]: ...


def group_folds(groups: Integers, folds: int, rng: np.random.Generator) -> Integers:
    """Return each row's fold, with every group in one fold. With fewer groups than folds, each is a fold."""
    distinct, index = np.unique(groups, return_inverse=True)
    return (rng.permutation(len(distinct)) % folds)[index]


def thinned(rows: int, most: int) -> Integers:
    """Return at most so many of the rows, spread evenly and at no fixed period."""
    if rows <= most:
        return np.arange(rows)
    jitter = np.arange(most) * 0.6180339887498949 % 1
    step = rows / most
    return (np.floor(np.arange(most) * step) + jitter * (rows // most)).astype(np.int64)


def row_blocks(X: NDArray[Any]) -> list[slice]:
    """Cut a matrix's rows into blocks so small that a copy of one costs no memory to speak of."""
    step = max(1, _VALUES_AT_ONCE // max(1, X.shape[1]))
    return [slice(first, first + step) for first in range(0, len(X), step)]


def flat(X: Floats) -> tuple[Floats, int, int]:
    """Return a matrix's values and its steps between rows and columns, so one kernel serves both orders."""
    by_column = X.flags.f_contiguous
    values = np.asarray(X, np.float64).ravel("F" if by_column else "C")
    values.flags.writeable = False
    return (values, 1, len(X)) if by_column else (values, X.shape[1], 1)
