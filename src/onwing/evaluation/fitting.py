"""Fitting every learner on some rows. Whatever is fitted or chosen is so here, from those rows alone."""

from dataclasses import dataclass

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.inputs import AGE
from onwing.learners.base import Integers, Model, Sample
from onwing.learners.binning import bin_columns
from onwing.learners.boosted import BoostedTrees
from onwing.learners.ingpret import fit_ingpret
from onwing.learners.leaves import Leaf
from onwing.learners.screening import SCREENING_BINS, screen
from onwing.learners.tree import IntervalTree
from onwing.settings import Training

# From the simplest, which wins a tie, with the kind of model that each gives.
LEARNERS: dict[str, type[IntervalTree] | type[BoostedTrees]] = {
    "mean": IntervalTree,
    "age": IntervalTree,
    "ingpret": IntervalTree,
    "xgboost": BoostedTrees,
}


@dataclass(frozen=True)
class Fitted:
    """A model, and the columns of the data set that it takes."""

    model: Model
    columns: list[int]


def fit_learners(data: Dataset, rows: Integers, settings: Training) -> dict[tuple[int, str], Fitted]:
    """Return each learner's model for each horizon. The tree and XGBoost get the same inputs."""
    codes = bin_columns(data.take(rows), SCREENING_BINS)
    units, age, groups = data.inputs.units(), [data.inputs.names.index(AGE)], data.groups[rows]
    fitted: dict[tuple[int, str], Fitted] = {}
    for horizon in data.y:
        y, weight = data.y[horizon][rows], data.weight[horizon][rows]
        chosen = [units[index] for index in screen(codes, y, weight, units, settings.max_inputs)]
        columns = sorted({*age, *(column for unit in chosen for column in unit)})
        pairs = [(columns.index(unit[0]), columns.index(unit[1])) for unit in chosen if len(unit) == 2]
        screened, age_only = (Sample(data.take(rows, c), y, weight, groups) for c in (columns, age))
        fitted |= {
            (horizon, "mean"): Fitted(IntervalTree([Leaf.of(y, weight)]), []),
            (horizon, "age"): Fitted(fit_ingpret(age_only, (), settings.max_leaves, settings.seed), age),
            (horizon, "ingpret"): Fitted(
                fit_ingpret(screened, pairs, settings.max_leaves, settings.seed), columns
            ),
            (horizon, "xgboost"): Fitted(BoostedTrees.fit(screened, settings.seed), columns),
        }
    return fitted
