"""What a system's learners predict. The fold loop knows a target only by its two steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from onwing.evaluation.calibration import Calibration
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import LEARNERS, Fitted, Fold
from onwing.learners.base import Floats, Integers


class Fits(NamedTuple):
    """Each learner's model, and every row's ``truth`` as the fold that fitted them knows it."""

    models: dict[str, Fitted]
    truth: Floats
    cap: float = np.inf

    def predict(self, learner: str, fold: Fold, rows: Integers) -> Floats:
        model, names = self.models[learner].model, self.models[learner].names
        return model.predict(fold.take(rows, names)).clip(0, self.cap)


class Calibrated(Protocol):
    def estimate(self, predicted: Floats) -> Sequence[Any]:
        """Return what users are shown: an array for each of its numbers."""


class Target(Protocol):
    @property
    def name(self) -> str:
        """What the tables call it."""

    def fit(self, fold: Fold) -> Fits:
        """Fit every learner on the fold's rows."""

    def calibrate(
        self, data: Dataset, rows: Integers, predicted: Floats, truth: Floats, confidence: float
    ) -> Calibrated:
        """Fit to some rows' truth, and their predictions by models that did not train on them."""


@dataclass(frozen=True)
class Failures:
    """The number of failures within a horizon."""

    horizon: int

    @property
    def name(self) -> str:
        return f"failures_{self.horizon}"

    def fit(self, fold: Fold) -> Fits:
        return Fits(self.fit_learners(fold), fold.data.y[self.horizon])

    def fit_learners(self, fold: Fold, only: str | None = None) -> dict[str, Fitted]:
        shared, models = fold.task(self.horizon), {}
        for name, learner in LEARNERS.items():
            if only in (None, name):
                task = shared if learner.inputs is None else fold.task(self.horizon, learner.inputs)
                models[name] = Fitted(learner.fit(task, fold.settings), task.names)
        return models

    def calibrate(
        self, data: Dataset, rows: Integers, predicted: Floats, truth: Floats, confidence: float
    ) -> Calibration:
        return Calibration.fit(predicted, truth, data.weight[self.horizon][rows], confidence)


def failure_counts(data: Dataset) -> list[Target]:
    return [Failures(horizon) for horizon in data.y]
