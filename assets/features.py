from typing import Any

import dagster as dg

from onwing.assets.stage import preview, stage_asset
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot


@stage_asset("fleet", "features")
def features(context: dg.AssetExecutionContext, fleet: Fleet, published: Snapshot) -> dict[str, Any]:
    """Moments, parts' ages, recent fault codes and aircraft attributes. One row per flight."""
    return {
        "features": published.read("feature_catalog").height,
        "preview": preview(published.head("features")),
    }
