import re

import duckdb
import numpy as np
import polars as pl
import pytest
from made_up import made_up

from onwing.advice.rules import rule_ids, rules, tree_of
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import Trained, find, train
from onwing.features.catalog import from_table
from onwing.settings import Training


def selected(features, condition):
    return duckdb.sql(f"SELECT coalesce({condition}, FALSE) FROM features").pl().to_series().to_numpy()


def as_printed(text, values):
    """Evaluate a rule's words with nothing but the words."""
    holds = True
    for clause in text.split(", and "):
        name, asked = re.fullmatch(r"(.*?) is ((?:above|at most|known|unknown).*)", clause).groups()
        value, low, high = values[name], re.search(r"above (\S+)", asked), re.search(r"at most (\S+)", asked)
        within = (value > float(low[1] if low else "-inf")) & (value <= float(high[1] if high else "inf"))
        holds &= (within & (asked != "unknown")) | (np.isnan(value) & asked.endswith("unknown"))
    return holds


def test_each_rule_selects_the_rows_of_its_leaf_in_a_real_run(finished):
    features, catalog = finished.table("features"), from_table(finished.table("feature_catalog"))
    instances = features.select("flight_id", position=pl.lit(""))
    for system, text in finished.table("models").filter(learner="ingpret")["system", "model"].rows():
        model = Trained.from_json(text)
        leaves = tree_of(model).apply(Inputs(catalog, system).matrix(features, instances, model.inputs))
        conditions = dict(
            finished.table("rules", system).filter(horizon=model.horizon)["rule_id", "sql"].rows()
        )
        assert len(conditions) > 2
        for node, rule_id in rule_ids(tree_of(model)).items():
            assert np.array_equal(selected(features, conditions[rule_id]), leaves == node)


@pytest.mark.parametrize("seed", range(3))
def test_words_and_sql_agree_with_the_model_at_thresholds_and_on_missing_values(seed):
    rng = np.random.default_rng(seed)
    a, b, mean, variance = rng.normal(size=(4, 3000))
    b[rng.random(3000) < 0.2] = np.nan
    y = rng.poisson(0.1 + 3 * (abs(a) < 0.5) + 3 * np.isnan(b) + 4 * (mean**2 + variance**2 > 3))
    data = made_up({'a "x"': 1e9 + a, "b's": 1e-7 * b, "pair": (mean, variance + 9)}, y, 100)
    trained = train(data, Training(folds=3))
    model = find(trained, 20, "ingpret")
    table = rules(model, find(trained, 20, "age"), data.inputs, "hours")
    assert "unusualness" in " ".join(table["text"])

    X = data.X[:, [data.inputs.names.index(name) for name in model.inputs]]
    splits = [node for node in tree_of(model).nodes if hasattr(node, "on")]
    for split in splits:
        if isinstance(split.on, int) and split.threshold is not None:
            for value in (split.threshold, np.nextafter(split.threshold, np.inf), np.nan):
                X[rng.random(len(X)) < 0.05, split.on] = value
    values = dict(zip(model.inputs, X.T, strict=True))
    features = pl.DataFrame(values, nan_to_null=True).rename({"part age": "pump part age"})
    values["pair unusualness in flight"] = next(s.on for s in splits if not isinstance(s.on, int)).distance(X)
    leaves = tree_of(model).apply(X)
    for node, rule_id in rule_ids(tree_of(model)).items():
        rule = table.filter(rule_id=rule_id).row(0, named=True)
        assert np.array_equal(selected(features, rule["sql"]), leaves == node)
        assert np.array_equal(as_printed(rule["text"], values), leaves == node)
