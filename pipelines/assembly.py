"""Dagster's definitions for one fleet."""

import functools
import importlib
from pathlib import Path

import dagster as dg

from onwing.errors import SettingsError
from onwing.graph import ALL_STAGES
from onwing.pipelines.arrivals import arrivals
from onwing.pipelines.automation import follow_up, nightly_schedule
from onwing.pipelines.jobs import fleet_job, report_job, score_job, study_job, system_job
from onwing.resources.fleet import FleetResource
from onwing.resources.handover import NothingPassed
from onwing.resources.servers import require_extra
from onwing.resources.workers import Roll
from onwing.settings import SETTINGS_FILE, Schedule, load_settings
from onwing.settings.cluster import Cluster


def definitions_for(folder: Path) -> dg.Definitions:
    """Without a ``fleet.toml`` the assets can still be browsed, and a run says what is missing."""
    cron, timezone, cluster = Schedule().cron, "UTC", None
    if (folder / SETTINGS_FILE).exists():
        settings = load_settings(folder)
        cron, timezone, cluster = settings.schedule.cron, settings.source.timezone, settings.cluster
    try:
        nightly = nightly_schedule(cron, timezone)
    except dg.DagsterInvalidDefinitionError:
        raise SettingsError(
            f"fleet.toml: schedule.cron: {cron!r} is not five cron fields, such as '0 2 * * *'."
        ) from None
    assets = [getattr(importlib.import_module(f"onwing.assets.{stage}"), stage) for stage in ALL_STAGES]
    resources = {"fleet": FleetResource(folder=folder_for_steps(folder, cluster))}
    return dg.Definitions(
        assets=[asset.definition(on_workers=bool(cluster)) for asset in assets],
        jobs=[fleet_job, system_job, study_job, report_job, score_job],
        schedules=[nightly],
        sensors=[follow_up, arrivals],
        resources=resources | ({"io_manager": NothingPassed()} if cluster else {}),
        # A step costs a third of a second in process, and several seconds in a new one.
        executor=_celery(folder, cluster) if cluster else dg.in_process_executor,
    )


def folder_for_steps(folder: Path, cluster: Cluster | None) -> str:
    """A link on the way to the folder may be only on this machine."""
    return str(folder.resolve() if cluster else folder.absolute())


@functools.cache
def job_for(folder: str, job: str) -> dg.JobDefinition:
    """What a worker rebuilds a command's job with."""
    return definitions_for(Path(folder)).resolve_job_def(job)


def _celery(folder: Path, cluster: Cluster) -> dg.ExecutorDefinition:
    """It takes nothing from a run's configuration, which the history keeps and the UI shows."""
    require_extra()

    @dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
    def celery(context: dg.InitExecutorContext) -> dg.Executor:
        from onwing.pipelines.cluster.executor import WatchfulExecutor

        return WatchfulExecutor(Roll(folder, cluster))

    return celery
