from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("fleet", "input_readings")
def extract(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """The input files, typed and sharded. One row per reading, flight or record; bad rows go to rejects."""
    return {
        "preview": preview(published.head("input_readings")),
        "rejects": preview(published.head("rejects")),
    }
