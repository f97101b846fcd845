"""Scoring new flights. It is one step, since a job of assets cannot mix the fleet's with each system's."""

import dagster as dg

from onwing.assets.stage import row_counts
from onwing.assets.steps import failing_plainly
from onwing.errors import OnwingError
from onwing.resources.fleet import FleetResource
from onwing.stages.runner import Outcome
from onwing.stages.scoring import score


@dg.op
def score_arrivals(context: dg.OpExecutionContext, fleet: FleetResource) -> None:
    """The fleet's stages, each system's labels and forecast, the worklist and the report."""

    def observe(stage: str, system: str | None, outcome: Outcome) -> None:
        if outcome.rebuilt:
            metadata = {"tables": row_counts(outcome.manifest)}
            context.log_event(dg.AssetObservation(stage, partition=system, metadata=metadata))

    with failing_plainly():
        if problems := score(fleet.open(), observe):
            raise OnwingError("\n".join(problems))
