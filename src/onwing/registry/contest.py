"""A challenger against the champion, on today's labels, and neither on rows that it trained on."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.targets import Failures, Target
from onwing.evaluation.training import MIN_AIRCRAFT, Learnt, Trained, champion
from onwing.learners.base import Floats, Integers
from onwing.life.target import LIFE
from onwing.life.training import TrainedLife, life_champion
from onwing.registry.basis import ROW, Basis
from onwing.store.snapshot import Snapshot

# Two trainings on much the same data differ by noise, which must not keep the older one in use.
MARGIN, FALSE_REJECTIONS = 1.05, 0.05


class Models(NamedTuple):
    counts: list[Trained]
    lives: list[TrainedLife]

    @classmethod
    def of(cls, tables: Snapshot) -> "Models":
        return cls(
            [Trained.from_json(text) for text in tables.read("models")["model"]],
            [TrainedLife.from_json(text) for text in tables.read("life_models")["model"]],
        )

    def in_use(self) -> dict[Target, Trained | TrainedLife]:
        horizons = sorted({own.horizon for own in self.counts})
        return {LIFE: life_champion(self.lives), **{Failures(h): champion(self.counts, h) for h in horizons}}


class Result(NamedTuple):
    """``ratio`` is the challenger's RMSE over the champion's, on the target that decided, or its worst."""

    is_worse: bool
    ratio: float | None
    verdict: str


def held_out(learnt: Learnt, models: Models) -> pl.DataFrame:
    """Return each training row's predictions, by the learners in use as fitted without its aircraft."""
    return learnt.fold.data.instances.select(ROW).with_columns(
        pl.Series(target.name, learnt.held_out[target].learners[model.learner].predicted)
        for target, model in models.in_use().items()
    )


def contest(learnt: Learnt, challenger: Models, holder: Models, basis: Basis, only_new: bool) -> Result:
    """Compare them on the challenger's rows, or only on those that are new to the ``holder``.

    The challenger's predictions are out of fold. So are the holder's, for the rows that it trained on.
    """
    data, ours, results = learnt.fold.data, held_out(learnt, challenger), []
    stored = ours.select(ROW).join(basis.rows, on=ROW, how="left", maintain_order="left")
    inputs = Inputs(data.history, holder.counts[0].wear)
    for target, model in holder.in_use().items():
        name, truth = target.name, learnt.held_out[target].truth
        is_new, cap = stored[name].is_null().to_numpy(), data.life_cap if target is LIFE else np.inf
        live = model.model.predict(inputs.take(data.places, model.inputs)).clip(0, cap)
        theirs = np.where(is_new, live, stored[name].to_numpy())
        weight = _weights(data, target) * (is_new | (not only_new))
        losses = [_losses(truth, own) * weight for own in (ours[name].to_numpy(), theirs)]
        if _failing_aircraft(data, target, weight) >= MIN_AIRCRAFT:
            kept = weight > 0
            ratio, chance = compare(losses[0][kept], losses[1][kept], data.groups[kept])
            results.append((ratio > MARGIN and chance < FALSE_REJECTIONS / (len(data.y) + 1), ratio, name))
    if not results:
        return Result(False, None, "Too few failures have come since the old champion to compare them on.")
    is_worse, ratio, name = max(results)
    errors = f"its RMSE of {name} is {ratio:.2f} times the champion's"
    return Result(
        is_worse, ratio, f"It is worse: {errors}." if is_worse else f"It is no worse: at most, {errors}."
    )


def compare(ours: Floats, theirs: Floats, groups: Integers) -> tuple[float, float]:
    """Return the ratio of two RMSEs, given each row's losses, and the chance of one as high between equals.

    The chance is a one-sided t-test's, of the aircraft's differences.
    """
    excess = np.bincount(np.unique(groups, return_inverse=True)[1], ours - theirs)
    t = excess.mean() * np.sqrt(len(excess)) / (excess.std(ddof=1) + 1e-12)
    ratio = np.sqrt((ours.sum() + 1e-12) / (theirs.sum() + 1e-12))
    return float(ratio), float(special.stdtr(len(excess) - 1, -t))


def _losses(truth: Floats, predicted: Floats) -> Floats:
    """A censored life's truth is several equally likely ones."""
    return np.mean((truth.reshape(len(predicted), -1) - predicted[:, None]) ** 2, axis=1)


def _weights(data: Dataset, target: Target) -> Floats:
    return data.weight[target.horizon] if isinstance(target, Failures) else np.ones(len(data.groups))


def _failing_aircraft(data: Dataset, target: Target, weight: Floats) -> int:
    """Without failures, whichever model expects fewer would win."""
    fails = data.y[target.horizon] > 0 if isinstance(target, Failures) else data.failed
    return len(np.unique(data.groups[fails & (weight > 0)]))
