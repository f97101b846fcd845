"""A fitted interval tree: predicting with it, walking its paths, and storing it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.learners.leaves import Leaf
from onwing.learners.mahalanobis import Ellipse, distances


@dataclass(frozen=True)
class Split:
    """Rows go left if a column, or a pair's distance, is at most the threshold.

    With no threshold, every known value goes left. The right child is the node after the left.
    """

    on: int | Ellipse
    threshold: float | None
    missing_left: bool
    gain: float
    left: int

    def goes_left(self, X: Floats, rows: Integers) -> NDArray[np.bool_]:
        if isinstance(self.on, Ellipse):
            pair = self.on._replace(mean_column=0, variance_column=1)
            values = distances(X[rows[:, None], self.columns], [pair])[:, 0]
        else:
            values = X[rows, self.on]
        limit = np.inf if self.threshold is None else self.threshold
        return np.where(np.isnan(values), self.missing_left, values <= limit)

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.on.mean_column, self.on.variance_column) if isinstance(self.on, Ellipse) else (self.on,)


# The splits from the root to a leaf, each with whether the way leads left.
Path = list[tuple[Split, bool]]


@dataclass(frozen=True)
class IntervalTree:
    """The nodes in one flat list, the root first and children after their parent.

    ``resolution`` is the one that was chosen, if there was a choice.
    """

    nodes: list[Split | Leaf]
    resolution: str | None = None

    @property
    def leaves(self) -> int:
        return (len(self.nodes) + 1) // 2

    def apply(self, X: Floats) -> Integers:
        """Return the node at which each row ends."""
        reached, waiting = np.zeros(len(X), np.int64), {0: np.arange(len(X))}
        for index, node in enumerate(self.nodes):
            rows = waiting.pop(index)
            if isinstance(node, Split):
                left = node.goes_left(X, rows)
                waiting |= {node.left: rows[left], node.left + 1: rows[~left]}
            else:
                reached[rows] = index
        return reached

    def predict(self, X: Floats) -> Floats:
        return np.array([node.mean if isinstance(node, Leaf) else np.nan for node in self.nodes])[
            self.apply(X)
        ]

    def predict_interval(self, X: Floats, confidence: float = 0.9) -> Floats:
        """Return the leaves' own intervals, of shape (n_rows, 2)."""
        unused = (np.nan, np.nan)
        return np.array([n.interval(confidence) if isinstance(n, Leaf) else unused for n in self.nodes])[
            self.apply(X)
        ]

    def paths(self, index: int = 0) -> Iterator[tuple[int, Leaf, Path]]:
        """Yield each leaf with its node and the way to it."""
        node = self.nodes[index]
        if isinstance(node, Leaf):
            yield index, node, []
            return
        for child in (node.left, node.left + 1):
            for end, leaf, path in self.paths(child):
                yield end, leaf, [(node, child == node.left), *path]

    def contributions(self) -> dict[int, float]:
        gains: dict[int, float] = {}
        for node in self.nodes:
            if isinstance(node, Split):
                for column in node.columns:
                    gains[column] = gains.get(column, 0.0) + node.gain / len(node.columns)
        return gains

    def to_json(self) -> dict[str, Any]:
        nodes = [
            vars(node) | {"on": node.on._asdict()}
            if isinstance(node, Split) and isinstance(node.on, Ellipse)
            else vars(node)
            for node in self.nodes
        ]
        return {"nodes": nodes, "resolution": self.resolution}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def node(fields: dict[str, Any]) -> Split | Leaf:
            if "on" not in fields:
                return Leaf(**fields)
            if isinstance(fields["on"], dict):
                fields = fields | {"on": Ellipse(**fields["on"])}
            return Split(**fields)

        return cls([node(fields) for fields in stored["nodes"]], stored.get("resolution"))
