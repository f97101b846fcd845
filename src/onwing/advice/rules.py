"""A tree's leaves as rules, with the evidence behind each."""

import numpy as np
import polars as pl

from onwing.advice.wording import Wording
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import Trained
from onwing.features.catalog import WEAR_KINDS
from onwing.learners.base import Integers
from onwing.learners.tree import IntervalTree, Split
from onwing.tables import TABLES
from onwing.wear.history import KEYS
from onwing.wear.model import departure_name

NEW_PART = "new"
SIGNS_SHOWN = 3


def tree_of(trained: Trained) -> IntervalTree:
    assert isinstance(trained.model, IntervalTree)
    return trained.model


def rule_ids(tree: IntervalTree) -> dict[int, str]:
    """Name each leaf's node: R1 expects the most failures."""
    ranked = sorted(tree.paths(), key=lambda found: (-found[1].mean, found[0]))
    return {node: f"R{rank}" for rank, (node, _, _) in enumerate(ranked, start=1)}


def rules(ingpret: Trained, age: Trained, data: Dataset, wording: Wording) -> pl.DataFrame:
    """Return one horizon's rules: the tree's, then the one for a part that has not flown."""
    tree, inputs = tree_of(ingpret), wording.inputs
    reached = tree.apply(inputs.take(data.places, ingpret.inputs))
    leaves = {node: (leaf, path) for node, leaf, path in tree.paths()}
    rows = []
    for node, rule_id in rule_ids(tree).items():
        (leaf, path), own = leaves[node], np.flatnonzero(reached == node)
        words, condition = wording.describe(path, ingpret.inputs)
        names = [ingpret.inputs[column] for split, _ in path for column in split.columns]
        uses_wear = any(inputs.features[name].kind in WEAR_KINDS for name in names)
        recurrence = [
            f"{subject} {ingpret.recurrence.get(subject, 0):.0%}" for subject in inputs.subjects(names)
        ]
        rows.append(
            {"rule_id": rule_id, "condition": words or "any flight: nothing tells these failures apart"}
            | {"sql": condition, "recurrence": ", ".join(recurrence) or None}
            | {"signs": _signs(data.places[own], wording) if uses_wear else None}
            | _evidence(ingpret, leaf.mean, data, own)
        )

    new = np.zeros((1, 1))
    young = np.flatnonzero(
        tree_of(age).apply(inputs.take(data.places, age.inputs)) == tree_of(age).apply(new)
    )
    words = "the part was renewed after the last flight, and is taken to be like other new parts"
    rows.append(
        {"rule_id": NEW_PART, "condition": words, "sql": "FALSE", "recurrence": None, "signs": None}
        | _evidence(age, age.model.predict(new).item(), data, young)
    )
    for row in rows:
        row["text"] = _sentence(row, wording.usage_unit, ingpret.calibration.confidence)
    return pl.DataFrame(rows, infer_schema_length=None)


def _evidence(trained: Trained, mean: float, data: Dataset, rows: Integers) -> dict[str, object]:
    """A part fails once, so the failures after some flights are the lives in which one followed."""
    estimate = trained.calibration.estimate(np.array([mean]))
    followed = data.places[rows[data.y[trained.horizon][rows] > 0]]
    return {name: values.item() for name, values in estimate._asdict().items()} | {
        "horizon": trained.horizon,
        "support": len(rows),
        "aircraft": len(np.unique(data.groups[rows])),
        "failures": len(np.unique(data.history.life[followed])),
    }


def _signs(places: Integers, wording: Wording) -> str | None:
    """Say what the health index's main sensors read in some flights."""
    wear, signs = wording.inputs.wear, []
    assert wear
    for column in np.argsort(-np.abs(wear.shares), kind="stable")[:SIGNS_SHOWN]:
        signal = wear.signals.each[column]
        name = departure_name(signal.name)
        values = wording.inputs.values[name][places]
        if len(known := values[~np.isnan(values)]):
            median = np.format_float_positional(np.median(known), 2, fractional=False, trim="-", sign=True)
            signs.append(f"{signal.name.removesuffix(' mean')} {median}{wording.unit(name)}")
    return ", ".join(signs) or None


def _sentence(rule: dict, usage_unit: str, confidence: float) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'s' * (count != 1)}"

    opening = "After any flight" if rule["sql"] == "TRUE" else f"If {rule['condition']}"
    signs = f" (typically {rule['signs']} from the part's baseline)" if rule["signs"] else ""
    return (
        f"{opening}{signs}, expect {rule['expected']:.2f} failures within {rule['horizon']} {usage_unit} "
        f"({100 * confidence:g}% interval {rule['lower']} to {rule['upper']}), going by "
        f"{counted(rule['support'], 'flight')} of {rule['aircraft']:,} aircraft "
        f"and {counted(rule['failures'], 'failure')}."
    )


def branches(ingpret: Trained, wording: Wording) -> pl.DataFrame:
    tree = tree_of(ingpret)
    ids = rule_ids(tree)
    rows = [
        (child, parent, wording.describe([(node, child == node.left)], ingpret.inputs)[0], ids.get(child))
        for parent, node in enumerate(tree.nodes)
        if isinstance(node, Split)
        for child in (node.left, node.left + 1)
    ]
    schema = TABLES["branches"].empty().drop("system", "horizon").schema
    return pl.DataFrame(rows, schema, orient="row").with_columns(horizon=ingpret.horizon)


def health_index(wording: Wording) -> pl.DataFrame:
    rows = []
    if wear := wording.inputs.wear:
        weights = wear.weights / wear.signals.scale.spread
        for signal, share, weight in zip(wear.signals.each, wear.shares, weights, strict=True):
            direction, unit = "falls" if np.signbit(share) else "rises", wording.units.get(signal.sensor)
            rows.append((signal.sensor, signal.statistic, direction, abs(share), weight, unit))
    frame = pl.DataFrame(rows, TABLES["health_index"].empty().drop("system").schema, orient="row")
    return frame.sort("share", descending=True, maintain_order=True)


def rule_inputs(inputs: Inputs, trained: list[Trained]) -> pl.DataFrame:
    """Return every instance with the inputs that the rules name."""
    trees = [own for own in trained if own.learner == "ingpret"]
    names = sorted({own.inputs[column] for own in trees for column in own.model.contributions()})
    columns = [pl.Series(name, inputs.values[name], nan_to_null=True) for name in names]
    return inputs.history.instances.select(KEYS).hstack(columns)
