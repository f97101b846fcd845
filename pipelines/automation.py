"""The nightly schedule, and the sensor that launches what follows it."""

import json

import dagster as dg

from onwing.assets.systems import register_systems
from onwing.errors import OnwingError
from onwing.freshness import Freshness
from onwing.pipelines.jobs import fleet_job, from_command_line, report_job, study_job, system_job
from onwing.resources.fleet import FleetResource

_RECENT = 200
# Dagster's own job, for assets that are launched from the catalog.
_SINGLE_ASSETS = "__ASSET_JOB"


def nightly_schedule(cron: str, timezone: str) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="nightly",
        job=fleet_job,
        cron_schedule=cron,
        execution_timezone=timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs the fleet's stages. The sensor follow_up then runs each system, and the report.",
    )


@dg.sensor(
    jobs=[system_job, report_job], minimum_interval_seconds=4, default_status=dg.DefaultSensorStatus.RUNNING
)
def follow_up(context: dg.SensorEvaluationContext, fleet: FleetResource) -> dg.SensorResult:
    """After the fleet's job, a run for each system. Once all runs have ended, well or not, the report."""
    try:
        opened = fleet.open()
        systems = opened.systems()
        problem = Freshness(opened).problem("features")
    except OnwingError as error:
        return dg.SensorResult(skip_reason=str(error))
    register_systems(context.instance, systems)
    if problem:
        return dg.SensorResult(skip_reason=problem)

    seen = json.loads(context.cursor or "{}")
    runs = _runs_to_follow(context.instance)
    latest = next((run.run_id for run in runs if run.job_name == fleet_job.name and run.is_success), None)
    if latest and latest != seen.get("fleet"):
        requests = [
            dg.RunRequest(f"{latest} {s}", job_name=system_job.name, partition_key=s) for s in systems
        ]
        return dg.SensorResult(requests, cursor=json.dumps(seen | {"fleet": latest}))
    if not runs or runs[0].run_id == seen.get("report"):
        return dg.SensorResult(skip_reason="Nothing has run since the last report.")
    if not all(run.is_finished for run in runs) or _backfilling(context.instance):
        return dg.SensorResult(skip_reason="The report waits for the runs and backfills that are going on.")
    if systems and all(Freshness(opened, system).problem("forecast") for system in systems):
        return dg.SensorResult(skip_reason="No system has a current forecast to report.")
    request = dg.RunRequest(f"{runs[0].run_id} report", job_name=report_job.name)
    return dg.SensorResult([request], cursor=json.dumps(seen | {"report": runs[0].run_id}))


def _runs_to_follow(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Return the newest first. They are asked for by job, since scoring runs would crowd them out."""
    jobs = (fleet_job.name, system_job.name, study_job.name, _SINGLE_ASSETS)
    records = [own for job in jobs for own in instance.get_run_records(dg.RunsFilter(job_name=job), _RECENT)]
    records.sort(key=lambda record: -record.storage_id)
    return [record.dagster_run for record in records if not from_command_line(record.dagster_run)]


def _backfilling(instance: dg.DagsterInstance) -> bool:
    """A backfill launches its runs in waves, and between two waves all of them have ended."""
    return any(backfill.status.value == "REQUESTED" for backfill in instance.get_backfills(limit=_RECENT))
