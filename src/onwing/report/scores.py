"""A system's rules and scores at each horizon."""

from dataclasses import dataclass

import polars as pl

from onwing.evaluation.targets import Failures
from onwing.report.content import Row, System

LEARNER_NAMES = {
    "mean": "Mean",
    "age": "Age only",
    "ingpret": "INGPRET tree",
    "ingpret_boost": "Boosted INGPRET",
    "xgboost": "XGBoost",
    "additive_regression": "Additive regression",
    "m5p": "M5P",
    "bagged_m5p": "Bagged M5P",
    "m5_rules": "M5 Rules",
    "reptree": "REPTree",
    "random_forest": "Random forest",
    "mlp": "MLP",
    "svm": "RBF SVM",
    "network": "Network",
    "ensemble": "Network with boosted INGPRET",
    "bootstrap_forest": "Bootstrap forest",
    "boosted_tree": "Boosted tree",
    "knn": "kNN",
    "boosted_network": "Boosted network",
    "fusion": "Fusion",
    "stacking": "Stacking",
    "best_possible": "Best possible",
}


@dataclass(frozen=True)
class Horizon:
    """One system's results at one horizon.

    ``branches`` is by parent, ``scores`` by protocol, then learner, then metric, and ``charts`` by kind.
    """

    horizon: int
    champion: str
    rules: list[Row]
    branches: dict[int, list[Row]]
    scores: dict[str, dict[str, dict[str, Row]]]
    charts: dict[str, Row]


def by_protocol(scores: pl.DataFrame) -> dict[str, dict[str, dict[str, Row]]]:
    nested: dict[str, dict[str, dict[str, Row]]] = {}
    for row in scores.iter_rows(named=True):
        nested.setdefault(row["protocol"], {}).setdefault(row["learner"], {})[row["metric"]] = row
    return nested


def horizons_of(system: System) -> list[Horizon]:
    if system.problem:
        return []
    champions = system.tables["models"].filter("champion").select("horizon", "learner")
    return [_at(system, horizon, champion) for horizon, champion in champions.iter_rows()]


def _at(system: System, horizon: int, champion: str) -> Horizon:
    scores = by_protocol(system.tables["scores"].filter(target=Failures(horizon).name))
    rules = system.tables["rules"].filter(horizon=horizon)
    branches = (
        system.tables["branches"]
        .filter(horizon=horizon)
        .join(rules.select("rule_id", "probability", "support"), on="rule_id", how="left")
        .sort("node")
        .rows_by_key("parent", named=True)
    )
    bands = system.tables["reliability"].filter(horizon=horizon).drop("system", "horizon")
    charts = {
        "ev": _explained(scores.get("by_aircraft", {}), champion),
        "calibration": bands.to_dict(as_series=False),
    }
    return Horizon(horizon, champion, rules.to_dicts(), branches, scores, charts)


def _explained(scores: dict[str, dict[str, Row]], champion: str) -> Row:
    rows = {learner: scores[learner]["ev"] for learner in LEARNER_NAMES if "ev" in scores.get(learner, {})}
    return {
        "names": [LEARNER_NAMES[learner] + " (in use)" * (learner == champion) for learner in rows],
        "values": [row["mean"] for row in rows.values()],
        "errors": [row["std"] for row in rows.values()],
        "chosen": [learner == champion for learner in rows],
        "title": "Explained variability (EV), %",
    }
