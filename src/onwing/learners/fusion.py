"""Two ways to join the forest and the network: the second paper's fusion, and stacking."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers, Sample
from onwing.learners.ensemble import Ensemble
from onwing.learners.forest import Forest, ForestOptions, fit_forest
from onwing.learners.network import CHUNK_ROWS, Network, NetworkOptions, fit_validated
from onwing.learners.network_options import validation_sets
from onwing.learners.nodes import LEAF

SPLITS = 16


@dataclass(frozen=True)
class Splits:
    """The top of a tree, parents first. Split k is reached from ``side[k]`` of split ``parent[k]``."""

    parent: Integers
    side: Integers
    column: Integers
    threshold: Floats
    missing_left: NDArray[np.bool_]

    @classmethod
    def of(cls, tree: Ensemble, most: int) -> Self:
        """Take the tree's splits best first, from its root."""
        frontier, taken = [(int(tree.roots[0]), -1, 0)], np.empty((0, 3), np.int64)
        while (frontier := [own for own in frontier if tree.left[own[0]] != LEAF]) and len(taken) < most:
            frontier.sort(key=lambda own: tree.gain[own[0]])
            best = frontier.pop()
            left = int(tree.left[best[0]])
            frontier += [(left, len(taken), -1), (left + 1, len(taken), 1)]
            taken = np.vstack([taken, best])
        nodes, parent, side = taken.T
        return cls(parent, side, tree.column[nodes], tree.threshold[nodes], tree.missing_left[nodes])

    def sides(self, X: Floats) -> NDArray[np.int8]:
        """Return a column for each split: -1 if the row goes left, 1 if right, 0 if it never gets there."""
        found = np.zeros((len(X), len(self.parent)), np.int8, order="F")
        for own, parent in enumerate(self.parent):
            x = X[:, self.column[own]]
            left = np.where(np.isnan(x), self.missing_left[own], x <= self.threshold[own])
            found[:, own] = np.where(left, -1, 1) * (parent < 0 or found[:, parent] == self.side[own])
        return found

    def to_json(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {name: np.array(values) for name, values in stored.items()}
        return cls(**arrays)


@dataclass(frozen=True)
class Fusion:
    """For each fold, a tree's splits and a network on the ``width`` columns and those. They are averaged."""

    members: list[tuple[Splits, Network]]
    width: int

    @property
    def leaves(self) -> int:
        return sum(len(splits.parent) + 1 for splits, _ in self.members)

    def predict(self, X: Floats) -> Floats:
        total = np.zeros(len(X))
        for first in range(0, len(X), CHUNK_ROWS):
            rows = X[first : first + CHUNK_ROWS]
            for splits, network in self.members:
                total[first : first + CHUNK_ROWS] += network.predict(np.hstack([rows, splits.sides(rows)]))
        return total / len(self.members)

    def contributions(self) -> dict[int, float]:
        """A split's effect goes to the column that it tests."""
        found: dict[int, float] = {}
        for splits, network in self.members:
            sources = [*range(self.width), *splits.column.tolist()]
            for own, effect in network.contributions().items():
                found[sources[own]] = found.get(sources[own], 0.0) + effect / len(self.members)
        return found

    def to_json(self) -> dict[str, Any]:
        members = [[splits.to_json(), network.to_json()] for splits, network in self.members]
        return {"members": members, "width": self.width}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        members = [(Splits.from_json(splits), Network.from_json(own)) for splits, own in stored["members"]]
        return cls(members, stored["width"])


@dataclass(frozen=True)
class Stack:
    """A weighted mean, of which the forest has ``share``."""

    forest: Forest
    network: Network
    share: float

    def predict(self, X: Floats) -> Floats:
        return self.share * self.forest.predict(X) + (1 - self.share) * self.network.predict(X)


def fit_fusion(
    sample: Sample,
    forest: ForestOptions = ForestOptions(),
    network: NetworkOptions = NetworkOptions(),
    splits: int = SPLITS,
    seed: int = 0,
) -> tuple[Fusion, Floats]:
    """Return the fusion, and validation rows' predictions as :func:`fit_validated` gives them.

    The forest never sees the network's validation rows, whose targets its splits would give away.
    """
    members, predicted = [], np.full(len(sample.y), np.nan)
    for fold, held in enumerate(validation_sets(sample, network, np.random.default_rng(seed))):
        top = Splits.of(fit_forest(_training(sample, held, network), forest, seed + fold).best_tree(), splits)
        inputs = replace(sample, X=np.hstack([sample.X, top.sides(sample.X)]))
        fitted, found = fit_validated(inputs, network, seed + fold, sets=[held])
        members.append((top, fitted))
        predicted[held] = found[held]
    return Fusion(members, sample.X.shape[1]), predicted


def fit_stack(
    sample: Sample,
    forest: ForestOptions = ForestOptions(),
    network: NetworkOptions = NetworkOptions(),
    seed: int = 0,
) -> Stack:
    """Choose the share by least squares on the network's validation rows, then refit the forest on all."""
    sets = validation_sets(sample, network, np.random.default_rng(seed))
    fitted, by_network = fit_validated(sample, network, seed, sets=sets)
    by_forest = np.full(len(sample.y), np.nan)
    for held in filter(np.any, sets):
        by_forest[held] = fit_forest(_training(sample, held, network), forest, seed).predict(sample.X[held])
    apart = by_forest - by_network
    spread = np.nansum(sample.weight * apart**2)
    share = np.nansum(sample.weight * apart * (sample.y - by_network)) / spread if spread > 0 else 0.5
    whole = fit_forest(_training(sample, np.zeros(len(sample.y), bool), network), forest, seed)
    return Stack(whole, fitted, float(np.clip(share, 0, 1)))


def _training(sample: Sample, held: NDArray[np.bool_], options: NetworkOptions) -> Sample:
    """Return the rows for a forest, to which the validation column is no input either."""
    rows = sample.take(~held & (sample.weight > 0))
    if options.validation_column is not None:
        rows.X[:, options.validation_column] = 0
    return rows
