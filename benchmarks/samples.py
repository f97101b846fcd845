"""The inputs on which the learners are measured, and the sides that fit one learner to one input."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from harness import Clock, cached

from onwing.learners.base import Sample, row_blocks

TEST_ROWS, WARM_UP_ROWS = 10_000, 1_000

Generator = np.random.Generator


def _sample(X: np.ndarray, y: np.ndarray, group_rows: int = 20) -> Sample:
    return Sample(X, y, np.ones(len(y)), np.arange(len(y)) // group_rows)


def pairs_of(columns: int) -> list[tuple[int, int]]:
    return [(column, column + 1) for column in range(0, columns, 2)]


def pairs(rows: int, columns: int, rng: Generator) -> Sample:
    """(Mean, variance) pairs, five of which matter."""
    X = rng.normal(size=(rows, columns))
    X[:, 1::2] = np.exp(X[:, 1::2] / 3)
    y = np.sin(2 * X[:, 0]) + X[:, 2] * X[:, 4] / 2 + 2 * X[:, 3] + np.abs(X[:, 6]) + (X[:, 8] > 1)
    return _sample(X, y + rng.normal(0, 0.5, rows))


def flights(rows: int, columns: int, rng: Generator) -> Sample:
    """Pairs that differ by aircraft, of which a tenth follow a part's wear, and a count of failures."""
    flown = int(rng.integers(35, 55))
    aircraft = np.arange(rows) // flown
    worn = (np.cumsum(rng.exponential(1 / 25, rows)) % 1) ** 3
    follows = rng.permutation(columns // 2).repeat(2) < columns // 20
    X = rng.normal(size=(rows, columns)) + rng.normal(0, 0.5, (aircraft[-1] + 1, columns))[aircraft]
    X += worn[:, None] * follows * rng.normal(0, 3, columns)
    X[:, 1::2] = np.exp(X[:, 1::2] / 3)
    return _sample(X, rng.poisson(0.1 + 3 * worn).astype(float), flown)


def wear(rows: int, columns: int, rng: Generator) -> Sample:
    """Readings that follow the flight condition and, faintly, an engine's wear; and its remaining life."""
    mixing, X, left = rng.normal(size=(6, columns)), np.empty((rows, columns)), rng.uniform(0, 90, rows)
    for own in row_blocks(X):
        n = len(left[own])
        worn = np.exp(-left[own, None] / [25, 60]) * rng.normal(2, 0.1, (n, 2))
        causes = np.column_stack([rng.normal(0, 0.5, (n, 4)), worn])
        X[own] = np.einsum("ij,jk->ik", causes, mixing) + rng.normal(0, 0.1, (n, columns))
    return _sample(X, left)


def smooth(rows: int, columns: int, rng: Generator) -> Sample:
    """Correlated columns, and a sine, a product and a tanh of them."""
    X = rng.normal(0, 0.8, (rows, columns))
    X += rng.normal(0, 0.6, (rows, 1))
    y = np.sin(1.5 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + np.tanh(2 * X[:, 3:].mean(axis=1))
    return _sample(X, y + rng.normal(0, 0.3, rows))


def stepped(rows: int, columns: int, rng: Generator) -> Sample:
    """The smooth target, which jumps within a box."""
    sample = smooth(rows, columns, rng)
    return _sample(sample.X, sample.y + 2.0 * ((sample.X[:, 3] > 0) & (sample.X[:, 4] < 0.5)))


def friedman_1(rows: int, columns: int, rng: Generator) -> Sample:
    from sklearn.datasets import make_friedman1

    return _sample(*make_friedman1(rows, columns, noise=1, random_state=rng.integers(2**31)))


def friedman_3(rows: int, columns: int, rng: Generator) -> Sample:
    """Its four columns, and noise in the others."""
    from sklearn.datasets import make_friedman3

    X, y = make_friedman3(rows, noise=0.1, random_state=rng.integers(2**31))
    return _sample(np.hstack([X, rng.random((rows, columns - 4))]), y)


@dataclass(frozen=True)
class MadeUp:
    make: Callable[[int, int, Generator], Sample]
    rows: int
    columns: int
    seed: int

    @classmethod
    def about(cls, make: Callable[..., Sample], rows: int, columns: int, seed: int) -> Self:
        """The seed moves the shape too, by up to a quarter."""
        by_rows, by_columns = np.random.default_rng([seed, rows]).uniform(0.75, 1.25, 2)
        return cls(make, round(rows * by_rows), round(columns * by_columns), seed)

    def describe(self) -> str:
        return f"{self.make.__name__.replace('_', ' ')}, {self.rows:,} x {self.columns}"

    def load(self) -> tuple[Sample, Sample]:
        """Return the rows to fit, and some held out."""
        both = self.make(self.rows + TEST_ROWS, self.columns, np.random.default_rng([self.seed, 1]))
        return both.take(slice(self.rows)), both.take(slice(self.rows, None))


@dataclass(frozen=True)
class Engines:
    """The study's inputs for remaining life, with a quarter of C-MAPSS's training engines held out."""

    name: str
    folder: Path

    def describe(self) -> str:
        return "{}, {:,} x {}".format(self.name, *self.load()[0].X.shape)

    def load(self) -> tuple[Sample, Sample]:
        arrays = np.load(self.folder / "sample.npz")
        sample = Sample(*(arrays[name] for name in ("X", "y", "weight", "groups")))
        return sample, _sample(arrays["new_X"], arrays["new_y"])


Input = MadeUp | Engines


def engines(seed: int, scratch: Path) -> Iterator[Engines]:
    """Yield FD001 and FD002, from the folder ``cmapss`` in ``ONWING_DATASETS``."""
    for name in ("FD001", "FD002"):
        source = Path(os.environ["ONWING_DATASETS"], "cmapss", f"train_{name}.txt")
        yield Engines(name, cached(scratch / f"engines-{name}-{seed}", partial(_write_engines, source, seed)))


def _write_engines(source: Path, seed: int, folder: Path) -> None:
    from fleets import brought_up

    from onwing.evaluation.fitting import Fold
    from onwing.life.fitting import LifeFold
    from onwing.stages.instances import load_dataset
    from onwing.stages.runner import open_work

    # Apart from NASA's other files, so that no test engine is read.
    fleet = brought_up(Path(shutil.copy(source, folder)), folder / "fleet", "labels")
    data = load_dataset(open_work(fleet, "train", "engine"))
    held = np.random.default_rng(seed).permutation(data.groups.max() + 1)[data.groups] % 4 == 0
    life = LifeFold(Fold(data, np.flatnonzero(~held), fleet.settings.training))
    task, rows = life.task(), np.flatnonzero(held & ~np.isnan(data.remaining))
    new = {"new_X": life.fold.take(rows, task.names), "new_y": life.draws[rows, 0]}
    np.savez(folder / "sample.npz", **vars(task.sample), **new)


def rmse(predicted: np.ndarray, new: Sample) -> float:
    return float(np.sqrt(np.mean((predicted - new.y) ** 2)))


def fitting(fit: Callable[[Sample], Any], given: Input, clock: Clock) -> float:
    """Time a fit, and return its held-out RMSE."""
    sample, new = given.load()
    model = clock(partial(fit, sample), warm_up=partial(fit, sample.take(slice(WARM_UP_ROWS))))
    return rmse(model.predict(new.X), new)


def both_errors(ours: float, theirs: float) -> str:
    assert np.isfinite([ours, theirs]).all(), (ours, theirs)
    return f"held-out RMSE {ours:#.4g}, {theirs:#.4g}"
