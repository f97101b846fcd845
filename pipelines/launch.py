"""Running the night's jobs in this process, into the history that the UI shows."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from filelock import FileLock, Timeout

from onwing.alerts.journal import Journal
from onwing.assets.systems import register_systems
from onwing.fleet import Fleet
from onwing.graph import JOBS, STAGES
from onwing.pipelines.assembly import definitions_for
from onwing.pipelines.home import RUN_LOCK, dagster_home, history
from onwing.pipelines.jobs import COMMAND_LINE_TAG
from onwing.pipelines.pruning import prune_as_of
from onwing.progress import log

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_fleet(
    fleet: Fleet, system: str | None = None, until: str = "report", study: bool = False
) -> list[str]:
    """Bring a fleet up to date, and return what went wrong. A system that fails leaves the others running."""
    wanted = list(STAGES)[: list(STAGES).index(until) + 1] + ["study"] * study
    with _history(fleet) as instance:
        if fleet.as_of:
            prune_as_of(fleet)
        as_of = fleet.as_of.isoformat() if fleet.as_of else None
        definitions = definitions_for(fleet.folder, as_of, fleet.quick, fleet.retrain)

        def run(job: str, partition: str | None = None) -> list[str]:
            stages = [dg.AssetKey(stage) for stage in JOBS[job] if stage in wanted]
            if not stages:
                return []
            result = definitions.resolve_job_def(job).execute_in_process(
                run_config=_QUIET,
                instance=instance,
                partition_key=partition,
                asset_selection=stages,
                tags={COMMAND_LINE_TAG: "true"},
                raise_on_error=False,
            )
            problems = [_explain(event) for event in result.get_step_failure_events()]
            if not result.success and not problems:
                raise KeyboardInterrupt
            return problems

        if problems := run("fleet"):
            return problems
        if system is not None and "star" in wanted:
            fleet.find_system(system)
        if "labels" in wanted:
            register_systems(instance, fleet.systems())
            for name in fleet.partitions("labels", system):
                problems += run("system", name) or run("compare", name)
        if not (unpublished := run("publish")) and until == "worklist":
            # No report follows, which would do this.
            with fleet.turn():
                Journal(fleet.output).mark_as_seen()
        return problems + unpublished


@contextmanager
def _history(fleet: Fleet) -> Iterator[dg.DagsterInstance]:
    """Open the fleet's history once no other ``onwing run`` is using it."""
    home = dagster_home(fleet.output)
    lock = FileLock(home / RUN_LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run of this fleet to end.")
        lock.acquire()
    try:
        with history(home, command_line=True) as instance:
            yield instance
    finally:
        lock.release()


def _explain(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data and failure.user_failure_data.description:
        return failure.user_failure_data.description
    error = failure.error and (failure.error.cause or failure.error)
    if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
        raise KeyboardInterrupt
    detail = error.message.strip() if error else "no detail"
    return f"Stage {event.step_key} stopped on a fault in onwing: {detail}\n`onwing ui` shows the details."
