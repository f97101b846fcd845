"""What the pipeline needs of a learner."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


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
