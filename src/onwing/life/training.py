"""Training one system's learners of remaining life, calibrated, and the champion among them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onwing.evaluation.training import Learnt, best_of, open_model, store_model
from onwing.learners.base import Floats, Model
from onwing.life.fitting import LIFE_LEARNERS
from onwing.life.target import LIFE, LifeBands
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
        bands = LifeBands(np.array(self.edges), np.array(self.offsets), self.cap)
        return np.column_stack(bands.estimate(self.model.predict(X)))

    def to_json(self) -> str:
        return store_model(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = open_model(text)
        stored["model"] = LIFE_LEARNERS[stored["learner"]](stored["model"])
        return cls(**stored)


def life_models(learnt: Learnt) -> list[TrainedLife]:
    """Return each learner of remaining life, calibrated."""
    fold, (draws, held_out), trained = learnt.fold, learnt.held_out[LIFE], []
    for name, fitted in learnt.models[LIFE].items():
        predicted = held_out[name].predicted
        bands = LIFE.calibrate(fold.data, fold.rows, predicted, draws, fold.settings.confidence)
        edges, offsets = bands.edges.tolist(), bands.offsets.tolist()
        error = float(np.sqrt(np.mean((draws - predicted[:, None]) ** 2)))
        trained.append(
            TrainedLife(name, fitted.names, fitted.model, edges, offsets, bands.cap, error, fold.inputs.wear)
        )
    return trained


def life_champion(trained: list[TrainedLife]) -> TrainedLife:
    best = best_of({own.learner: own.rmse for own in trained}, LIFE_LEARNERS)
    return next(own for own in trained if own.learner == best)
