from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("on_request", "study")
def study(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """The paper's ten learners on the same folds. One row per target, protocol, learner and metric."""
    errors = published.read("study").filter(metric="rmse")
    return {"preview": preview(errors.pivot("protocol", index=["target", "learner"], values="mean"))}
