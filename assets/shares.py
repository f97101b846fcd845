"""On several machines, a stage that has much to do gets a step for each worker before its own."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from onwing.assets.steps import failing_plainly, system_of
from onwing.progress import log
from onwing.resources.fleet import FleetResource
from onwing.resources.workers import Roll
from onwing.stages.runner import missing_parts, run_share

# The fewest parts that are worth a step, where they are not blocks of readings.
_PARTS_PER_STEP = {"evaluate": 1, "study": 2}


def shares_of(stage: str, upstream: dict[str, Any]) -> Any:
    """In a graph, add the steps that share out a stage, and return what the stage's own must wait for."""

    @dg.op(name=f"plan_{stage}", ins={name: dg.In(dg.Nothing) for name in upstream}, out=dg.DynamicOut())
    def plan(context: dg.OpExecutionContext, fleet: FleetResource) -> Iterator[dg.DynamicOutput]:
        """Decide how many workers share the stage: none, if there is little to do."""
        with failing_plainly():
            opened, system, shares = fleet.open(), system_of(context, stage), 0
            if (cluster := opened.settings.cluster) and (slots := Roll(opened.folder, cluster).slots()) > 1:
                parts = missing_parts(opened, stage, system)
                shares = min(slots, parts // _PARTS_PER_STEP.get(stage, cluster.blocks_per_step))
        if shares > 1:
            log.info("%s: %d parts in %d shares", opened.slot(stage, system).label, parts, shares)
            for number in range(1, shares + 1):
                yield dg.DynamicOutput(None, f"{number}_of_{shares}")

    @dg.op(name=f"share_{stage}", ins={"planned": dg.In(dg.Nothing)})
    def share(context: dg.OpExecutionContext, fleet: FleetResource) -> None:
        """Build some of the stage's parts, and publish nothing."""
        number, shares = map(int, str(context.get_mapping_key()).split("_of_"))
        with failing_plainly():
            run_share(fleet.open(), stage, system_of(context, stage), number - 1, shares)

    return plan(**upstream).map(share).collect()
