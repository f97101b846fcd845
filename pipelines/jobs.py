"""The three jobs of a night: the fleet's stages, then each system's, then the report. And the others."""

import dagster as dg

from onwing.assets.scoring import score_arrivals
from onwing.graph import JOBS

# Set on runs that `onwing run` starts. It launches what follows them itself.
COMMAND_LINE_TAG = "onwing/command_line"
AS_OF_TAG = "onwing/as_of"

fleet_job = dg.define_asset_job(
    "fleet",
    list(JOBS["fleet"]),
    description="Extract, star schema, moments and features, for the whole fleet.",
)
system_job = dg.define_asset_job(
    "system",
    list(JOBS["system"]),
    description="Labels, training, cross-validation and forecast, for one system.",
)
study_job = dg.define_asset_job(
    "compare",
    list(JOBS["compare"]),
    description="The study of every learner, for one system that is trained.",
)
report_job = dg.define_asset_job("publish", list(JOBS["publish"]), description="Write report.html.")


# It goes to the head of the queue, and never waits for a worker, which may be training for hours.
@dg.job(name="score", run_tags={"dagster/priority": "10"}, executor_def=dg.in_process_executor)
def score_job() -> None:
    """Score new flights with the stored champions, and publish. It never trains."""
    score_arrivals()


def from_command_line(run: dg.DagsterRun) -> bool:
    """A run that is re-executed from the UI inherits the tag, but has a code location to run in."""
    return COMMAND_LINE_TAG in run.tags and run.remote_job_origin is None
