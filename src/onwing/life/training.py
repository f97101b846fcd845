"""Training one system's learners of remaining life, calibrated, and the champion among them."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import Fold
from onwing.evaluation.folds import assign_folds
from onwing.evaluation.training import MODEL_FORMAT, WEAR, open_model
from onwing.learners.base import Floats, Model
from onwing.life.fitting import LIFE_LEARNERS, LifeFold
from onwing.life.folds import calibrate, hold_out
from onwing.settings import Training
from onwing.wear.model import Wear


@dataclass(frozen=True)
class TrainedLife:
    """One learner of remaining life.

    Attributes
    ----------
    inputs : names the model's columns, some of which ``wear`` makes.
    edges, offsets : the predictions between bands, and each band's distance to its interval's two ends.
    rmse : on held-out aircraft.
    """

    learner: str
    inputs: list[str]
    model: Model
    edges: list[float]
    offsets: list[list[float]]
    cap: float | None
    rmse: float
    wear: Wear | None

    def estimate(self, X: Floats) -> Floats:
        """Return the remaining life, and its interval's lower and upper ends, in three columns."""
        predicted = self.model.predict(X).clip(0, self.cap)
        offsets = np.array(self.offsets)[np.searchsorted(self.edges, predicted)]
        return np.column_stack([predicted, predicted[:, None] + offsets]).clip(0, self.cap)

    def to_json(self) -> str:
        parts = {"model": self.model.to_json(), "wear": WEAR.dump_python(self.wear)}
        return json.dumps({"format": MODEL_FORMAT} | vars(self) | parts, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = open_model(text)
        stored["model"] = LIFE_LEARNERS[stored["learner"]](stored["model"])
        return cls(**stored)


def train_life(data: Dataset, settings: Training) -> list[TrainedLife]:
    """Fit every learner, and calibrate each on the cross-validation that chooses the champion."""
    held_out = hold_out(data, assign_folds(data, settings, repeat=0), settings)
    fold = Fold(data, np.arange(len(data.groups)), settings)
    cap, trained = data.life_cap if np.isfinite(data.life_cap) else None, []
    for name, fitted in LifeFold(fold).fit_learners().items():
        bands = calibrate(data, fold.rows, held_out.predicted[name], held_out.draws, settings.confidence)
        edges, offsets = (values.tolist() for values in bands)
        error = float(np.sqrt(np.mean((held_out.draws - held_out.predicted[name][:, None]) ** 2)))
        trained.append(
            TrainedLife(name, fitted.names, fitted.model, edges, offsets, cap, error, fold.inputs.wear)
        )
    return trained


def life_champion(trained: list[TrainedLife]) -> TrainedLife:
    """Return the learner with the lowest pooled RMSE; of several, the simplest."""
    lowest = min(own.rmse for own in trained)
    rivals = [own for own in trained if own.rmse <= lowest * (1 + 1e-9)]
    return min(rivals, key=lambda own: list(LIFE_LEARNERS).index(own.learner))
