"""Fitting every learner on some rows. Whatever is fitted or chosen is so here, from those rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.large import counted_rows, screened_rows
from onwing.features.catalog import AGE, CODE_KINDS, Feature
from onwing.learners.base import Floats, Integers, Model, Sample, group_folds
from onwing.learners.binning import bin_columns
from onwing.learners.boosting import BoostedIngpret, BoostOptions, boost_ingpret
from onwing.learners.ingpret import TreeOptions, fit_ingpret
from onwing.learners.leaves import Leaf
from onwing.learners.screening import SCREENING_BINS, screen, steady_gains
from onwing.learners.tree import IntervalTree
from onwing.learners.xgb import XGBoost
from onwing.parallel import thread_map
from onwing.settings import Training
from onwing.wear.model import Wear
from onwing.wear.values import in_chunks

# Where the rows before failures are this few and this rare, it takes small leaves and several conditions
# to set them apart.
_FEW_FAILING_ROWS, _RARE = 300, 0.02
_FOR_FEW = BoostOptions(max_leaves=8, min_leaf=10.0, ridge=5.0, mahalanobis=False)


@dataclass(frozen=True)
class Task:
    """Some rows of the chosen inputs, with one horizon's labels."""

    sample: Sample
    features: list[Feature]

    @property
    def names(self) -> list[str]:
        return [feature.feature for feature in self.features]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return [(unit[0], unit[1]) for unit in _units(self.features) if len(unit) == 2]

    @property
    def resolutions(self) -> dict[str, list[int]]:
        """For each window over the sensors, its columns and those that are not such windows. Last, all."""
        windows = [None if f.kind == "code" else f.window for f in self.features]
        each = {
            own.window: [column for column, window in enumerate(windows) if window in (own.window, None)]
            for own in self.features
            if own.window and own.sensor
        }
        return each | {"all": list(range(len(windows)))}


def _units(features: list[Feature]) -> list[list[int]]:
    """Group the columns: each (mean, variance) pair together, and every other by itself."""
    units: dict[object, list[int]] = {}
    for column, f in enumerate(features):
        units.setdefault((f.sensor, f.window) if f.kind in ("mean", "variance") else column, []).append(
            column
        )
    return list(units.values())


def _are_few(failures: Floats) -> bool:
    return bool(np.count_nonzero(failures) < min(_FEW_FAILING_ROWS, _RARE * len(failures)))


class Fold:
    """What is fitted on some rows before any learner is: the wear, and the choice of inputs."""

    def __init__(self, data: Dataset, rows: Integers, settings: Training) -> None:
        self.data, self.rows, self.settings = data, rows, settings
        self.inputs = Inputs(data.history, Wear.fit(data.history, data.outcomes(rows), data.conditions))
        self._some, self._factor = screened_rows(data, rows)
        self._unfitted = data.history.features[1:]
        chunks = in_chunks([feature.feature for feature in self._unfitted], len(self._some))
        found = list(thread_map(self._gains, chunks))
        self._screening = {horizon: np.concatenate([own[horizon] for own in found]) for horizon in data.y}
        self._chosen: dict[int, list[str]] = {}

    def take(self, rows: Integers, names: list[str]) -> Floats:
        return self.inputs.take(self.data.places[rows], names)

    def screened(self, horizon: int, window: str | None = None) -> list[str]:
        """Return the unfitted features that tell most at a horizon: of any window, or of one and of none."""
        units = [
            unit
            for unit in _units(self._unfitted)
            if not window or self._unfitted[unit[0]].window in (window, None)
        ]
        kept = screen(self._screening[horizon], units, self.settings.max_inputs)
        return [self._unfitted[column].feature for index in kept for column in units[index]]

    def _gains(self, names: list[str]) -> dict[int, Floats]:
        """Return what some inputs' best single splits gain, at each horizon."""
        data, some = self.data, self._some
        binned = bin_columns(self.take(some, names), SCREENING_BINS)
        halves = group_folds(data.groups[some], 2, np.random.default_rng(self.settings.seed))
        return {
            horizon: steady_gains(binned, y[some], data.weight[horizon][some] * self._factor, halves)
            for horizon, y in data.y.items()
        }

    def chosen(self, horizon: int) -> list[str]:
        """Return the part's age, the features of wear that a rule could name, and the screened ones."""
        if horizon not in self._chosen:
            wear = list(self.inputs.features.values())[len(self.data.history.features) :]
            named = [f.feature for f in wear if f.kind != "pattern"]
            self._chosen[horizon] = [AGE, *named, *self.screened(horizon)]
        return list(self._chosen[horizon])

    @cached_property
    def is_announced(self) -> bool:
        """Whether the failures are few, and a fault code tells at least half as much as any input does.

        The wear was fitted to those same failures, and a learner would then trust it above the code.
        """
        horizon = min(self.data.y)
        names = self.chosen(horizon)
        is_code = np.array([self.inputs.features[name].kind in CODE_KINDS for name in names])
        if not (is_code.any() and _are_few(self.data.y[horizon][self.rows])):
            return False
        gains = self._gains(names)[horizon]
        return bool(2 * gains[is_code].max() > gains.max())

    def task(self, horizon: int, names: list[str] | None = None) -> Task:
        if names is None:
            names = [AGE, *self.screened(horizon)] if self.is_announced else self.chosen(horizon)
        rows, weight = counted_rows(self.data, self.rows, horizon)
        labels = (self.data.y[horizon][rows], weight, self.data.groups[rows])
        return Task(Sample(self.take(rows, names), *labels), [self.inputs.features[name] for name in names])


def fit_tree(task: Task, settings: Training) -> IntervalTree:
    resolutions = task.resolutions if settings.choose_resolution else None
    return fit_ingpret(task.sample, task.pairs, TreeOptions(settings.max_leaves), resolutions, settings.seed)


def fit_boosted(task: Task, settings: Training) -> BoostedIngpret:
    options = _FOR_FEW if _are_few(task.sample.y) else BoostOptions()
    return boost_ingpret(task.sample, task.pairs, options, settings.seed)[0]


class Learner(NamedTuple):
    """``inputs`` is what it takes, or None for all of a task's."""

    fit: Callable[[Task, Training], Model]
    load: Callable[[dict[str, Any]], Model]
    inputs: list[str] | None = None


# From the simplest, which wins a tie.
LEARNERS = {
    "mean": Learner(
        lambda task, _: IntervalTree([Leaf.of(task.sample.y, task.sample.weight)]), IntervalTree.from_json, []
    ),
    "age": Learner(fit_tree, IntervalTree.from_json, [AGE]),
    "ingpret": Learner(fit_tree, IntervalTree.from_json),
    "ingpret_boost": Learner(fit_boosted, BoostedIngpret.from_json),
    "xgboost": Learner(lambda task, settings: XGBoost.fit(task.sample, settings.seed), XGBoost.from_json),
}


@dataclass(frozen=True)
class Fitted:
    """A model, and the inputs that it takes."""

    model: Model
    names: list[str]
