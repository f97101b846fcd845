"""Training one system: every learner on all its rows, calibrated, and the champion among them."""

import collections
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import TypeAdapter

from onwing.errors import StoreError
from onwing.evaluation.calibration import Calibration, Estimate
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import LEARNERS, Fitted, Fold
from onwing.evaluation.folds import HeldOut, assign_folds, hold_out
from onwing.evaluation.metrics import rmse
from onwing.evaluation.targets import Failures, Target
from onwing.learners.base import Floats, Model
from onwing.parallel import thread_map
from onwing.settings import Training
from onwing.wear.model import Wear

MODEL_FORMAT = 4
MIN_FAILURES = 5
MIN_AIRCRAFT = 3

WEAR: TypeAdapter[Wear | None] = TypeAdapter(Wear | None)


@dataclass(frozen=True)
class Trained:
    """One learner at one horizon.

    Attributes
    ----------
    inputs : names the model's columns, some of which ``wear`` makes. A system's models share one wear.
    rmse : on held-out aircraft.
    recurrence : for each sensor or record, the share of those folds whose model used it.
    """

    horizon: int
    learner: str
    inputs: list[str]
    model: Model
    calibration: Calibration
    rmse: float
    wear: Wear | None = None
    recurrence: dict[str, float] = field(default_factory=dict)

    def estimate(self, X: Floats) -> Estimate:
        return self.calibration.estimate(np.maximum(self.model.predict(X), 0))

    def to_json(self) -> str:
        return store_model(vars(self) | {"calibration": asdict(self.calibration)})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = open_model(text)
        stored["model"] = LEARNERS[stored["learner"]].load(stored["model"])
        stored["calibration"] = Calibration(**stored["calibration"])
        return cls(**stored)


def store_model(fields: dict[str, Any]) -> str:
    """Return a model's fields as JSON, its ``model`` and ``wear`` among them."""
    parts = {"model": fields["model"].to_json(), "wear": WEAR.dump_python(fields["wear"])}
    return json.dumps({"format": MODEL_FORMAT} | fields | parts, allow_nan=False)


def open_model(text: str) -> dict[str, Any]:
    """Return a stored model's fields, with its wear read back."""
    stored = json.loads(text)
    if stored.pop("format") > MODEL_FORMAT:
        raise StoreError("This model was stored by a later release of onwing; upgrade to read it.")
    return stored | {"wear": WEAR.validate_python(stored.get("wear"))}


def why_not_scored(failures: dict[str, int], data: Dataset) -> str | None:
    """Say why a system cannot be learnt, given the failures on each aircraft that may be trained on."""
    count = sum(failures.values())
    if count < MIN_FAILURES or len(failures) < MIN_AIRCRAFT:
        return (
            f"too few failures to learn from: {count} on {len(failures)} aircraft, "
            f"where {MIN_FAILURES} on {MIN_AIRCRAFT} are needed"
        )
    for horizon, y in data.y.items():
        if len(np.unique(data.groups[y > 0])) < MIN_AIRCRAFT:
            return f"too few failures come within the horizon of {horizon} after a flight's end; lengthen it"
    return None


class Learnt(NamedTuple):
    """The models of a ``fold`` that holds every row, and the cross-validation that is to calibrate them."""

    fold: Fold
    models: dict[Target, dict[str, Fitted]]
    held_out: dict[Target, HeldOut]


def learn(data: Dataset, targets: Sequence[Target], settings: Training) -> Learnt:
    """Fit every learner of some targets, on all rows and in one seeded cross-validation by aircraft."""
    held_out = hold_out(data, targets, assign_folds(data, settings, repeat=0), settings)
    fold = Fold(data, np.arange(len(data.groups)), settings)
    models = thread_map(lambda target: target.fit(fold).models, targets)
    return Learnt(fold, dict(zip(targets, models, strict=True)), held_out)


def count_models(learnt: Learnt) -> list[Trained]:
    """Return each learner of the failures at each horizon, calibrated."""
    fold, data, trained = learnt.fold, learnt.fold.data, []
    for horizon, y in data.y.items():
        target = Failures(horizon)
        for learner, fitted in learnt.models[target].items():
            own = learnt.held_out[target].learners[learner]
            calibration = target.calibrate(data, fold.rows, own.predicted, y, fold.settings.confidence)
            uses = collections.Counter(subject for subjects in own.subjects for subject in subjects)
            recurrence = {subject: count / len(own.subjects) for subject, count in sorted(uses.items())}
            error, wear = rmse(y, own.predicted, data.weight[horizon]), fold.inputs.wear
            trained.append(
                Trained(horizon, learner, fitted.names, fitted.model, calibration, error, wear, recurrence)
            )
    return trained


def best_of(errors: dict[str, float], simplest_first: Iterable[str]) -> str:
    """Return the learner with the lowest pooled RMSE; of several, the simplest."""
    lowest = min(errors.values())
    return next(name for name in simplest_first if errors.get(name, np.inf) <= lowest * (1 + 1e-9))


def champion(trained: list[Trained], horizon: int) -> Trained:
    errors = {t.learner: t.rmse for t in trained if t.horizon == horizon}
    return find(trained, horizon, best_of(errors, LEARNERS))


def find(trained: list[Trained], horizon: int, learner: str) -> Trained:
    return next(t for t in trained if (t.horizon, t.learner) == (horizon, learner))
