"""A network's settings, and the rows that they set aside for validation."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Integers, Sample
from onwing.learners.network_kernels import GAUSSIAN, LINEAR, TANH

Penalty = Literal["squared", "absolute", "weight_decay", "none"]
Validation = Literal["holdback", "kfold", "column", "none"]


@dataclass(frozen=True)
class NetworkOptions:
    """The default shape is the paper's NTanH(3)NBoost(20).

    Attributes
    ----------
    tanh, linear, gaussian : the nodes of each kind in a component's layer on the inputs.
    second_layer : the same three counts, for a layer between that one and the output.
    components : the most networks that are boosted. 1 is a plain network.
    learning_rate : the scale of every component but the last.
    penalty, penalty_weight : what is added to the mean loss. Validation chooses a weight of None.
    tours : the starts for each component, of which validation keeps one.
    refit : whether the merged components' output weights are corrected together, if that validates better.
    validation : by a ``holdback`` share of the groups, by ``folds`` whose networks are averaged, by the
        rows where ``validation_column`` is above 0, or "none", which judges by the training rows.
    steps : the optimiser's steps between two validations. None is 8 when boosting and 40 otherwise.
    max_rows : the most rows that one component is fitted on, or validated on. None is 30,000 when boosting
        and 200,000 otherwise. The last of several components and the refit take up to four times as many.
    """

    tanh: int = 3
    linear: int = 0
    gaussian: int = 0
    second_layer: tuple[int, int, int] = (0, 0, 0)
    components: int = 20
    learning_rate: float = 0.1
    penalty: Penalty = "squared"
    penalty_weight: float | None = None
    tours: int = 1
    refit: bool = True
    validation: Validation = "holdback"
    holdback: float = 1 / 3
    folds: int = 5
    validation_column: int | None = None
    steps: int | None = None
    max_rows: int | None = None

    def __post_init__(self) -> None:
        nodes, by_column = (self.tanh, self.linear, self.gaussian), self.validation == "column"
        if min(nodes) < 0 or not sum(nodes):
            raise ValueError(f"tanh, linear and gaussian must count at least one node, got {nodes}.")
        rules = {
            "second_layer": (len(self.second_layer) == 3 and min(self.second_layer) >= 0, "three counts"),
            "learning_rate": (0 < self.learning_rate <= 1, "above 0 and at most 1"),
            "penalty": (self.penalty in get_args(Penalty), f"one of {get_args(Penalty)}"),
            "penalty_weight": (0 <= (self.penalty_weight or 0) < np.inf, "finite and not negative"),
            "validation": (self.validation in get_args(Validation), f"one of {get_args(Validation)}"),
            "holdback": (0 < self.holdback < 1, "between 0 and 1"),
            "folds": (self.folds >= 2, "at least 2"),
            "validation_column": (
                by_column == (self.validation_column is not None),
                'given if and only if validation is "column"',
            ),
        }
        for name in ("components", "tours", "steps", "max_rows"):
            rules[name] = (getattr(self, name) is None or getattr(self, name) >= 1, "at least 1")
        for name, (holds, wanted) in rules.items():
            if not holds:
                raise ValueError(f"{name} must be {wanted}, got {getattr(self, name)!r}.")

    @property
    def stage_steps(self) -> int:
        return self.steps or (8 if self.components > 1 else 40)

    @property
    def component_rows(self) -> int:
        return self.max_rows or (30_000 if self.components > 1 else 200_000)

    def kinds(self) -> list[Integers]:
        """Return each hidden layer's activations."""
        layers = ((self.tanh, self.linear, self.gaussian), self.second_layer)
        return [np.repeat([TANH, LINEAR, GAUSSIAN], counts) for counts in layers if sum(counts)]


def validation_sets(
    sample: Sample, options: NetworkOptions, rng: np.random.Generator
) -> list[NDArray[np.bool_]]:
    """Mark the validation rows of each network to fit. A lone group is cut into runs of rows."""
    rows, used = len(sample.y), sample.weight > 0
    if used.any() and not used.all():
        found = validation_sets(sample.take(used), options, rng)
        return [used & own[used.cumsum() - 1] for own in found]
    if options.validation_column is not None:
        held = sample.X[:, options.validation_column] > 0
        if held.all() or not held.any():
            raise ValueError(
                f"validation_column must mark some rows but not all, got {held.sum()} of {rows}."
            )
        return [held]
    if options.validation == "none" or used.sum() <= 1:
        return [np.zeros(rows, bool)]
    index = np.unique(sample.groups, return_inverse=True)[1]
    groups = index.max() + 1
    if groups == 1:
        if options.validation == "holdback":
            return [np.arange(rows) >= np.clip(round(rows * (1 - options.holdback)), 1, rows - 1)]
        fold = np.arange(rows) * min(options.folds, rows) // rows
        return [fold == own for own in range(fold.max() + 1)]
    # Groups are ranked by their mean target, and each run of ranks is a stratum.
    means = np.bincount(index, sample.y * sample.weight) / np.bincount(index, sample.weight)
    shuffled = rng.permutation(groups)
    ranked = shuffled[means[shuffled].argsort()]
    if options.validation == "holdback":
        strata = int(np.clip(round(groups * options.holdback), 1, groups - 1))
        edges = np.arange(strata + 1) * groups // strata
        chosen = np.zeros(groups, bool)
        chosen[ranked[rng.integers(edges[:-1], edges[1:])]] = True
        return [chosen[index]]
    folds, fold = min(options.folds, groups), np.empty(groups, np.int64)
    fold[ranked] = rng.permuted(np.tile(np.arange(folds), (-(-groups // folds), 1)), axis=1).ravel()[:groups]
    return [fold[index] == own for own in range(folds)]
