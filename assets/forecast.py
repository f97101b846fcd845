from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("per_system", "forecast")
def forecast(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """Expected failures, an interval, their chance and the rule. One row per part and horizon."""
    return {
        "preview": preview(published.read("forecast").sort("probability", descending=True, nulls_last=True))
    }
