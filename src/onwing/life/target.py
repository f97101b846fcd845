"""Remaining life as a target of the fold loop, and its intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.fitting import Fold
from onwing.evaluation.targets import Fits
from onwing.learners.bands import ErrorBands
from onwing.learners.base import Floats, Integers
from onwing.life.fitting import LifeFold

BANDS = 40


class LifeBands(NamedTuple):
    """The predictions between bands, and each band's distance to its interval's two ends."""

    edges: Floats
    offsets: Floats
    cap: float | None

    def estimate(self, predicted: Floats) -> list[Floats]:
        """Return the remaining life, and its interval's lower and upper ends."""
        predicted = predicted.clip(0, self.cap)
        ends = predicted + self.offsets[np.searchsorted(self.edges, predicted)].T
        return [predicted, *ends.clip(0, self.cap)]


@dataclass(frozen=True)
class RemainingLife:
    """A row's truth is its equally likely remaining lives, as a fold's training rows complete them."""

    name = "remaining_life"

    def fit(self, fold: Fold) -> Fits:
        life = LifeFold(fold)
        return Fits(life.fit_learners(), life.draws, fold.data.life_cap)

    def calibrate(
        self, data: Dataset, rows: Integers, predicted: Floats, truth: Floats, confidence: float
    ) -> LifeBands:
        """A censored life counts once, shared among its draws.

        A life at the cap counts as far beyond it, so that an interval which must hold such lives
        reaches the cap. The confidence is raised as a conformal interval's is, with an aircraft,
        and not a flight, as the unit.
        """
        count, cap = truth.shape[1], data.life_cap
        lives = np.where(truth < cap, truth, 2 * cap).ravel()
        bands = ErrorBands.fit(np.repeat(predicted, count), lives, np.ones(len(lives)), BANDS, count)
        raised = confidence * (1 + 1 / len(np.unique(data.groups[rows])))
        offsets = bands.offsets(min(raised, (1 + confidence) / 2))
        return LifeBands(bands.edges, offsets, cap if np.isfinite(cap) else None)


LIFE = RemainingLife()
