"""A tree's leaves as rules, in words and as SQL. Both select exactly the model's rows."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from onwing import sql
from onwing.evaluation.inputs import AGE, Inputs
from onwing.evaluation.training import Trained
from onwing.learners.mahalanobis import Ellipse
from onwing.learners.tree import IntervalTree, Path

NEW_PART = "new"


@dataclass
class _Range:
    """What one path asks of one input: above ``low`` and at most ``high``, or perhaps unknown."""

    low: float = -math.inf
    high: float = math.inf
    unknown: bool = True

    def words(self, name: str, unit: str) -> str:
        low, high = (np.format_float_positional(bound, trim="-") + unit for bound in (self.low, self.high))
        if self.low >= self.high:
            return f"{name} is unknown"
        limits = [f"above {low}"] * (self.low > -math.inf) + [f"at most {high}"] * (self.high < math.inf)
        return f"{name} is {' but '.join(limits) or 'known'}{' or unknown' * self.unknown}"

    def condition(self, value: str) -> str:
        if self.low >= self.high:
            return f"{value} IS NULL"
        limits = [
            f"{value} {operator} {sql.double(bound)}"
            for operator, bound in ((">", self.low), ("<=", self.high))
            if math.isfinite(bound)
        ]
        if not limits:
            return f"{value} IS NOT NULL"
        return f"({' AND '.join(limits)}) IS {'NOT FALSE' if self.unknown else 'TRUE'}"


def tree_of(trained: Trained) -> IntervalTree:
    assert isinstance(trained.model, IntervalTree)
    return trained.model


def rule_ids(tree: IntervalTree) -> dict[int, str]:
    """Name each leaf's node: R1 expects the most failures."""
    ranked = sorted(tree.paths(), key=lambda found: (-found[1].mean, found[0]))
    return {node: f"R{rank}" for rank, (node, _, _) in enumerate(ranked, start=1)}


def rules(ingpret: Trained, age: Trained, inputs: Inputs, usage_unit: str) -> pl.DataFrame:
    """Return one horizon's rules: the tree's, then the one for a part that has not flown."""
    tree = tree_of(ingpret)
    leaves = {node: (leaf, path) for node, leaf, path in tree.paths()}
    rows = []
    for node, rule_id in rule_ids(tree).items():
        leaf, path = leaves[node]
        words, condition = _describe(path, ingpret.inputs, inputs, usage_unit)
        rows.append(_row(ingpret, rule_id, words, condition, leaf.mean, leaf.rows))

    youngest = tree_of(age).apply(np.zeros((1, 1)))[0]
    leaf = next(leaf for node, leaf, _ in tree_of(age).paths() if node == youngest)
    words = "the part was renewed after the last flight, and is taken to be like other new parts"
    rows.append(_row(age, NEW_PART, words, "FALSE", leaf.mean, leaf.rows))
    return pl.DataFrame(rows)


def _row(
    trained: Trained, rule_id: str, words: str, condition: str, mean: float, support: int
) -> dict[str, object]:
    estimate = trained.calibration.estimate(np.array([mean]))
    numbers = {name: values.item() for name, values in estimate._asdict().items()}
    return {
        "horizon": trained.horizon,
        "rule_id": rule_id,
        "text": words,
        "sql": condition,
        "support": support,
    } | numbers


def _describe(path: Path, names: list[str], inputs: Inputs, usage_unit: str) -> tuple[str, str]:
    ranges: dict[int | Ellipse, _Range] = {}
    for split, left in path:
        asked = ranges.setdefault(split.on, _Range())
        threshold = math.inf if split.threshold is None else split.threshold
        asked.low, asked.high = (
            (asked.low, min(asked.high, threshold)) if left else (max(asked.low, threshold), asked.high)
        )
        asked.unknown &= split.missing_left == left

    words, conditions = [], []
    for on, asked in ranges.items():
        if isinstance(on, Ellipse):
            feature = inputs.features[names[on.mean_column]]
            words.append(asked.words(f"{feature.sensor} unusualness {feature.window}", ""))
            conditions.append(asked.condition(_distance(on, names, inputs)))
        else:
            words.append(asked.words(names[on], f" {usage_unit}" if names[on] == AGE else ""))
            conditions.append(asked.condition(inputs.expression(names[on])))
    return ", and ".join(words) or "any flight: nothing tells this system's failures apart", " AND ".join(
        conditions
    ) or "TRUE"


def _distance(ellipse: Ellipse, names: list[str], inputs: Inputs) -> str:
    """Write :meth:`Ellipse.distance` in SQL, in the same order of operations."""
    dm = f"({inputs.expression(names[ellipse.mean_column])} - {sql.double(ellipse.mean)})"
    dv = f"({inputs.expression(names[ellipse.variance_column])} - {sql.double(ellipse.variance)})"
    a, b, c = map(sql.double, (ellipse.a, ellipse.b, ellipse.c))
    return f"(pow({a} * {dm}, 2) + pow({b} * {dv} + {c} * {dm}, 2))"
