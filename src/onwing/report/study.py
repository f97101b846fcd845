"""A system's study, arranged as the paper's tables and figures."""

from dataclasses import dataclass

import polars as pl

from onwing.evaluation.targets import Failures
from onwing.life.target import LIFE
from onwing.report.content import Row, System
from onwing.report.scores import LEARNER_NAMES, by_protocol
from onwing.study import BASELINES

CONFIDENCE_LEVEL = 0.9


@dataclass(frozen=True)
class Studied:
    """One horizon's study.

    Attributes
    ----------
    scores : by protocol, then learner, then metric.
    beats_ingpret : by learner, the confidence that its RMSE by aircraft is lower than the tree's.
    chart : the confidence that each learner beats the worst: the paper's Figures 3 and 4.
    """

    horizon: int
    scores: dict[str, dict[str, dict[str, Row]]]
    beats_ingpret: dict[str, float]
    resolutions: list[Row]
    chart: Row


def studied(system: System) -> list[Studied]:
    return [_at(system, own["horizon"]) for own in system.facts.get("study", {}).get("sets", ())]


def studied_life(system: System) -> dict[str, dict[str, dict[str, Row]]]:
    return by_protocol(system.tables["study"].filter(target=LIFE.name))


def _at(system: System, horizon: int) -> Studied:
    scores, tests, resolutions = (
        system.tables[name].filter(target=Failures(horizon).name)
        for name in ("study", "comparisons", "resolutions")
    )
    rivals = pl.col("protocol").eq("by_aircraft") & ~pl.col("learner").is_in(BASELINES)

    def confidences(metric: str, against: str, among: pl.Expr) -> dict[str, float]:
        return dict(tests.filter(among, metric=metric, against=against)["learner", "confidence"].rows())

    worst = {
        metric: scores.filter(rivals, metric=metric).sort("mean")["learner"][-1]
        for metric in ("rmse", "table_ccm")
    }
    against_worst = {metric: confidences(metric, name, rivals) for metric, name in worst.items()}
    # The worst by RMSE keeps its place, for its bar by CCM.
    against_worst["rmse"][worst["rmse"]] = 0.0
    learners = [learner for learner in LEARNER_NAMES if learner in against_worst["rmse"]]
    bars = {
        f"{name}, against {LEARNER_NAMES[worst[metric]]}": [
            against_worst[metric].get(own) for own in learners
        ]
        for metric, name in (("rmse", "RMSE"), ("table_ccm", "CCM"))
    }
    return Studied(
        horizon,
        by_protocol(scores),
        confidences("rmse", "ingpret", pl.col("protocol") == "by_aircraft"),
        resolutions.sort("ccm").to_dicts(),
        {"names": [LEARNER_NAMES[own] for own in learners], "bars": bars, "level": CONFIDENCE_LEVEL},
    )
