"""What stands behind each part's forecast: its rule with its own readings, and what drove the champion."""

import json

import numpy as np
import polars as pl

from onwing.advice.drivers import drivers
from onwing.advice.rules import rule_ids, tree_of
from onwing.advice.status import RENEWED
from onwing.advice.unfamiliar import warnings
from onwing.advice.wording import Wording
from onwing.evaluation.training import Trained, champion, find
from onwing.features.catalog import AGE
from onwing.tables.schema import PLACE

# The rule shown is that of the shortest horizon at which it, or the champion, gives this chance.
NOTABLE = 0.25
# Two chances disagree if they are this far apart, or the smaller distance apart and one is thrice the other.
FAR_APART, APART = 0.25, 0.1


def evidence(
    forecast: pl.DataFrame,
    rules: pl.DataFrame,
    trained: list[Trained],
    wording: Wording,
    ranges: pl.DataFrame,
) -> pl.DataFrame:
    """Return a row for each part of a forecast, which also has their ``flight_id`` and ``starting_age``."""
    inputs, chances = wording.inputs, ("probability", "rule_probability")
    ruled = forecast.join(
        rules.select("horizon", "rule_id", "condition", rule_probability="probability"),
        on=["horizon", "rule_id"],
        validate="m:1",
    )
    high, low = pl.max_horizontal(chances), pl.min_horizontal(chances)
    shown = (
        ruled.filter((high >= NOTABLE) | (pl.col("horizon") == pl.col("horizon").max()))
        .sort("horizon")
        .unique(PLACE, keep="first", maintain_order=True)
        .with_columns(rule_agrees=(high - low < APART) | ((high - low < FAR_APART) & (high < 3 * low)))
    )
    places = inputs.history.rows_of(shown)
    shown = shown.with_columns(
        row=places, warning=pl.Series(warnings(wording, places, ranges), dtype=pl.String)
    )
    frames = []
    for (horizon,), parts in shown.partition_by("horizon", as_dict=True).items():
        rows, best = parts["row"].to_numpy(), champion(trained, horizon)
        is_new = parts["status"] == RENEWED

        def flown(values: list, is_new: pl.Series = is_new) -> pl.Series:
            """What the last flight showed is about the old part, if that has been renewed since."""
            return pl.Series(values, dtype=pl.String).set(is_new, None)

        age = np.where(is_new, parts["starting_age"], inputs.values[AGE][rows])
        values = inputs.take(rows, best.inputs).tolist()
        frames.append(
            parts.with_columns(
                age=pl.Series(age, nan_to_null=True),
                flown=np.where(is_new, np.nan_to_num(age), inputs.history.flown[rows]),
                rule=flown(_fired(find(trained, horizon, "ingpret"), wording, parts)).fill_null(
                    parts["condition"]
                ),
                drivers=flown(drivers(best, inputs, rows)),
                inputs=flown([_json(best.inputs, own) for own in values]),
            )
        )
    return pl.concat(frames).sort(PLACE)


def _fired(tree: Trained, wording: Wording, parts: pl.DataFrame) -> list[str | None]:
    ids = rule_ids(tree_of(tree))
    paths = {ids[node]: path for node, _, path in tree_of(tree).paths()}
    X = wording.inputs.take(parts["row"].to_numpy(), tree.inputs)
    return [
        wording.describe(paths.get(rule_id, []), tree.inputs, X[[place]])[0] or None
        for place, rule_id in enumerate(parts["rule_id"])
    ]


def _json(names: list[str], values: list[float]) -> str:
    known = {name: value if value == value else None for name, value in zip(names, values, strict=True)}
    return json.dumps(known, ensure_ascii=False)
