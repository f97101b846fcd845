"""The sensor that has new flights scored as they arrive."""

import time
import uuid
from datetime import datetime, timedelta

import dagster as dg
import polars as pl
from pydantic import BaseModel

from onwing.errors import OnwingError
from onwing.fleet import Fleet
from onwing.pipelines.jobs import score_job
from onwing.resources.fleet import FleetResource
from onwing.settings import microseconds

# Input that keeps changing is scored after so many seconds: if files keep coming, and if one keeps growing.
BURST_SECONDS, GROWING_SECONDS = 15, 120
# A run that failed is tried again after each of these, and then only when the input changes.
RETRY_SECONDS = (60, 300, 1500)
# Between two looks lies so many times what one took, and for a database's server at least so many seconds.
REST, SERVER_SECONDS = 3, 12


class Watch(BaseModel):
    """The sensor's cursor.

    Attributes
    ----------
    seen, launched : the input's stamp at the last look, and when the last run was asked for.
    newest : the name and stamp of the file that had changed last.
    waiting_since : when the input that is not yet scored was first seen.
    """

    seen: str = ""
    launched: str = ""
    newest: tuple[str, tuple[int, int, int]] | None = None
    waiting_since: float | None = None
    next_look: float = 0
    retries: int = 0


# The daemon comes round every five seconds, and a longer interval would make it every ten.
@dg.sensor(job_name=score_job.name, minimum_interval_seconds=4, default_status=dg.DefaultSensorStatus.RUNNING)
def arrivals(context: dg.SensorEvaluationContext, fleet: FleetResource) -> dg.SensorResult:
    """When the input has changed and come to rest, one run that scores it with the stored champions."""
    watch = Watch.model_validate_json(context.cursor or "{}")
    last = context.instance.get_run_records(dg.RunsFilter(job_name=score_job.name), limit=1)
    try:
        reason = _why_not(watch, fleet.open(), last[0] if last else None)
    except (OnwingError, OSError) as error:
        reason = str(error)
    requests = [] if reason else [dg.RunRequest(uuid.uuid4().hex)]
    return dg.SensorResult(requests, reason, watch.model_dump_json())


def _why_not(watch: Watch, fleet: Fleet, last: dg.RunRecord | None) -> str | None:
    """Update the cursor, and say why no run is to be launched now."""
    if time.time() < watch.next_look:
        return "The input was looked at a moment ago."
    is_at_rest = _look(watch, fleet)
    if not fleet.slot("extract").manifest() and not watch.launched:
        watch.launched, watch.waiting_since = watch.seen, None
    if not any(fleet.slot("forecast", system).manifest() for system in fleet.systems()):
        return "There is no model to score with until the first full run."
    if last and not last.dagster_run.is_finished:
        return "A scoring run is going on."
    if watch.seen != watch.launched:
        if not is_at_rest:
            return "The input is still changing."
        watch.launched, watch.waiting_since, watch.retries = watch.seen, None, 0
        return None
    if not (last and last.dagster_run.is_failure):
        return "Nothing has arrived."
    waits = RETRY_SECONDS[watch.retries :]
    if not waits or time.time() < last.update_timestamp.timestamp() + waits[0]:
        return "The last scoring run failed, and the input has not changed since."
    watch.retries += 1
    return None


def _look(watch: Watch, fleet: Fleet) -> bool:
    """Note the input's stamp, and say whether it has come to rest, or been waited for long enough."""
    from onwing.glance import glance

    started, before, newest = time.time(), watch.seen, watch.newest
    # This holds if the look fails, as it does while a database is away.
    watch.next_look = started + SERVER_SECONDS
    found = glance(fleet.folder, fleet.settings, _recent(fleet))
    now = time.time()
    watch.next_look = now + max(REST * (now - started), SERVER_SECONDS * found.asked_a_server)
    watch.seen, watch.newest = found.stamp, max(found.files.items(), key=lambda file: file[1], default=None)
    watch.waiting_since = None if found.stamp == watch.launched else watch.waiting_since or now
    is_growing = newest and found.files.get(newest[0], newest[1]) != newest[1]
    patience = GROWING_SECONDS if is_growing else BURST_SECONDS
    # A server shows only what is committed.
    return found.stamp == before or not found.files or now - (watch.waiting_since or now) >= patience


def _recent(fleet: Fleet) -> datetime | None:
    """Return the time from which a database's readings are counted."""
    readings = fleet.settings.source.readings
    if not (readings and readings.in_database and fleet.slot("star").manifest()):
        return None
    look_back = timedelta(microseconds=microseconds(fleet.settings.source.look_back))
    return fleet.table("flights").select(pl.col("end").max() - look_back).item()
