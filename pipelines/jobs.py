"""The three jobs of a night: the fleet's stages, then each system's, then the report. And the others."""

from typing import Any

import dagster as dg
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin

from onwing.assets.scoring import score_arrivals
from onwing.graph import JOBS
from onwing.pipelines import DEFINITIONS

# Set on runs that `onwing run` starts. It launches what follows them itself.
COMMAND_LINE_TAG = "onwing/command_line"
AS_OF_TAG = "onwing/as_of"
# Dagster's own, which holds a run's partition.
SYSTEM_TAG = "dagster/partition"
_COMMAND_LINE = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(DEFINITIONS), "__repository__")

fleet_job = dg.define_asset_job(
    "fleet",
    list(JOBS["fleet"]),
    description="Extract, star schema, moments and features, for the whole fleet.",
)
system_job = dg.define_asset_job(
    "system",
    list(JOBS["system"]),
    description="Labels, training, cross-validation, backtest and forecast, for one system.",
)
study_job = dg.define_asset_job(
    "compare",
    list(JOBS["compare"]),
    description="The study of every learner, for one system that is trained.",
)
report_job = dg.define_asset_job("publish", list(JOBS["publish"]), description="The worklist and the report.")


# It goes to the head of the queue, and never waits for a worker, which may be training for hours.
@dg.job(name="score", run_tags={"dagster/priority": "10"}, executor_def=dg.in_process_executor)
def score_job() -> None:
    """Score new flights with the stored champions, and publish. It never trains."""
    score_arrivals()


def from_command_line(run: dg.DagsterRun) -> bool:
    """A run that is re-executed from the UI inherits the tag, but comes from the UI's own code server."""
    origin = run.remote_job_origin
    return COMMAND_LINE_TAG in run.tags and (origin is None or origin.repository_origin == _COMMAND_LINE)


def name_origins(instance: dg.DagsterInstance) -> None:
    """Have the runs that are created here name the UI's code location, which it needs to re-execute them.

    Dagster's functions that execute a job have no argument for this.
    """
    create = instance.create_run_for_job

    def with_origin(job_def: dg.JobDefinition, **options: Any) -> dg.DagsterRun:
        options["remote_job_origin"] = _COMMAND_LINE.get_job_origin(job_def.name)
        return create(job_def, **options)

    instance.create_run_for_job = with_origin  # type: ignore[method-assign, assignment]
