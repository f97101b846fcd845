"""Accuracy with default settings: ``python benchmarks/accuracy.py SCRATCH_FOLDER CMAPSS_FOLDER SEED``.

Scores are the pipeline's own, by aircraft, from one repeat of 10-fold cross-validation. Ratios
are taken for each system and horizon, then averaged.
"""

import sys
from pathlib import Path

import polars as pl
from fleets import fleets


def of(learner: str, metric: str) -> pl.Expr:
    return pl.col("mean").filter(learner=learner, metric=metric).first()


FIGURES = {
    "EV of one tree, %": of("ingpret", "ev"),
    "EV of boosted INGPRET, %": of("ingpret_boost", "ev"),
    "EV of XGBoost, %": of("xgboost", "ev"),
    "Best possible EV, %": of("best_possible", "ev"),
    "One tree's RMSE over XGBoost's": of("ingpret", "rmse") / of("xgboost", "rmse"),
    "Its leaves": of("ingpret", "leaves"),
    "Boosted INGPRET's RMSE over XGBoost's": of("ingpret_boost", "rmse") / of("xgboost", "rmse"),
    "Coverage of the tree's 90% interval": of("ingpret", "coverage"),
    "Its interval score over the mean rule's": of("ingpret", "interval_score") / of("mean", "interval_score"),
    "Coverage of the champion's": of("champion", "coverage"),
    "Its coverage where a failure followed": of("champion", "coverage_failed"),
    "The champion's interval score over the mean rule's": of("champion", "interval_score")
    / of("mean", "interval_score"),
    "Coverage of the paper's leaf intervals": of("ingpret", "leaf_coverage"),
}

if __name__ == "__main__":
    results = {}
    for name, fleet in fleets(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), "evaluate"):
        cases = (
            fleet.table("scores")
            .filter(pl.col("target") != "remaining_life", protocol="by_aircraft")
            .group_by("system", "target")
            .agg(**FIGURES)
        )
        results[name] = cases.drop("system", "target").mean().row(0)
    print(f"| | {' | '.join(results)} |\n|{'---|' * (1 + len(results))}")
    for row, figure in enumerate(FIGURES):
        cells = ("" if own[row] is None else f"{own[row]:#.3g}" for own in results.values())
        print(f"| {figure} | {' | '.join(cells)} |")
