from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.assets.systems import register_systems
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("fleet", "readings")
def star(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """Facts, dimensions and the usage clock. One row per reading in a flight. Registers the systems."""
    if fleet.as_of is None:
        register_systems(context.instance, published.facts["systems"])
    return {"preview": preview(published.head("flights")), "systems": preview(published.head("systems"))}
