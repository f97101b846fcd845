from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("fleet", "moments")
def moments(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """Count, mean and variance of each sensor. One row per window, within or across flights."""
    return {"preview": preview(published.head("moments"))}
