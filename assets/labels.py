from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("per_system", "labels")
def labels(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """A system's failures within each horizon. One row per flight, position and horizon."""
    return {
        "failures": sum(published.facts["failures"].values()),
        "preview": preview(published.head("labels")),
    }
