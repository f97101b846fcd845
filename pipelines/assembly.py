"""Dagster's definitions for one fleet."""

import importlib
from pathlib import Path

import dagster as dg

from onwing.errors import SettingsError
from onwing.fleet import Retrain
from onwing.graph import ALL_STAGES
from onwing.pipelines.arrivals import arrivals
from onwing.pipelines.automation import follow_up, nightly_schedule
from onwing.pipelines.jobs import fleet_job, report_job, score_job, study_job, system_job
from onwing.resources.fleet import FleetResource
from onwing.settings import SETTINGS_FILE, Schedule, load_settings


def definitions_for(
    folder: Path, as_of: str | None = None, quick: bool = False, retrain: Retrain = "when due"
) -> dg.Definitions:
    """Without a ``fleet.toml`` the assets can still be browsed, and a run says what is missing."""
    cron, timezone = Schedule().cron, "UTC"
    if (folder / SETTINGS_FILE).exists():
        settings = load_settings(folder)
        cron, timezone = settings.schedule.cron, settings.source.timezone
    try:
        nightly = nightly_schedule(cron, timezone)
    except dg.DagsterInvalidDefinitionError:
        raise SettingsError(
            f"fleet.toml: schedule.cron: {cron!r} is not five cron fields, such as '0 2 * * *'."
        ) from None
    return dg.Definitions(
        assets=[getattr(importlib.import_module(f"onwing.assets.{stage}"), stage) for stage in ALL_STAGES],
        jobs=[fleet_job, system_job, study_job, report_job, score_job],
        schedules=[nightly],
        sensors=[follow_up, arrivals],
        resources={
            "fleet": FleetResource(folder=str(folder.absolute()), as_of=as_of, quick=quick, retrain=retrain)
        },
        # A step costs a third of a second in process, and several seconds in a new one.
        executor=dg.in_process_executor,
    )
