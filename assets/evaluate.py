from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("per_system", "scores")
def evaluate(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """Repeated cross-validation by aircraft. One row per target, protocol, learner and metric."""
    scores = published.read("scores").filter(protocol="by_aircraft")
    champion = scores.filter(learner="champion").select("target", "metric", "mean")
    return {
        "preview": preview(scores.pivot("metric", index=["target", "learner"], values="mean")),
        **{
            f"{target} {metric}": mean
            for target, metric, mean in champion.iter_rows()
            if metric in ("rmse", "ev")
        },
    }
