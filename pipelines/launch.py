"""Running the night's jobs from a command, into the history that the UI shows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import dagster as dg
from filelock import FileLock, Timeout

from onwing.alerts.journal import Journal
from onwing.assets.systems import register_systems
from onwing.fleet import Fleet
from onwing.graph import JOBS, STAGES
from onwing.pipelines.assembly import definitions_for, folder_for_steps
from onwing.pipelines.home import RUN_LOCK, dagster_home, history
from onwing.pipelines.jobs import AS_OF_TAG, COMMAND_LINE_TAG, name_origins
from onwing.pipelines.pruning import prune_as_of
from onwing.pipelines.run_logs import synced_at_end
from onwing.progress import log

if TYPE_CHECKING:
    from onwing.pipelines.cluster.launch import OnWorkers

_INTERRUPTS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")


class InProcess:
    """Runs in this process, one after another."""

    def __init__(self, definitions: dg.Definitions, instance: dg.DagsterInstance) -> None:
        self._definitions, self._instance = definitions, instance

    def execute(self, job: str, system: str | None, **options: Any) -> Any:
        with synced_at_end():
            return self._definitions.resolve_job_def(job).execute_in_process(
                instance=self._instance, partition_key=system, raise_on_error=False, **options
            )

    def all_of(self, chains: Sequence[Callable[[], list[str]]]) -> list[str]:
        return [problem for chain in chains for problem in chain()]


def run_fleet(
    fleet: Fleet, system: str | None = None, until: str = "report", study: bool = False
) -> list[str]:
    """Bring a fleet up to date, and return what went wrong. A system that fails leaves the others running."""
    wanted = list(STAGES)[: list(STAGES).index(until) + 1] + (["study"] if study else [])
    with _history(fleet) as instance:
        if fleet.as_of:
            prune_as_of(fleet)
        runs = _runs(fleet, instance)

        def run(job: str, partition: str | None = None) -> list[str]:
            stages = [dg.AssetKey(stage) for stage in JOBS[job] if stage in wanted]
            if not stages:
                return []
            return _problems(runs.execute(job, partition, asset_selection=stages, **_options(fleet)))

        def run_system(name: str | None) -> list[str]:
            return run("system", name) or run("compare", name)

        if problems := runs.all_of([partial(run, "fleet")]):
            return problems
        if system is not None and "star" in wanted:
            fleet.find_system(system)
        if "labels" in wanted:
            register_systems(instance, fleet.systems())
            problems = runs.all_of([partial(run_system, name) for name in fleet.partitions("labels", system)])
        if not (unpublished := runs.all_of([partial(run, "publish")])) and until == "worklist":
            # No report follows, which would do this.
            with fleet.turn():
                Journal(fleet.output).mark_as_seen()
        return list(dict.fromkeys(problems + unpublished))


def _runs(fleet: Fleet, instance: dg.DagsterInstance) -> "InProcess | OnWorkers":
    definitions = definitions_for(fleet.folder)
    name_origins(instance)
    if not fleet.settings.cluster:
        return InProcess(definitions, instance)
    from onwing.pipelines.cluster.launch import OnWorkers

    return OnWorkers(fleet, fleet.settings.cluster, instance)


def _options(fleet: Fleet) -> dict[str, Any]:
    """The command's options go into the run, where a worker finds them, and so does the UI to re-execute."""
    as_of = fleet.as_of.isoformat() if fleet.as_of else None
    folder = folder_for_steps(fleet.folder, fleet.settings.cluster)
    own = {"folder": folder, "as_of": as_of, "quick": fleet.quick, "retrain": fleet.retrain}
    return {
        "run_config": {
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            "resources": {"fleet": {"config": own}},
        },
        "tags": {COMMAND_LINE_TAG: "true"} | ({AS_OF_TAG: as_of} if as_of else {}),
    }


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
        with history(fleet, command_line=True) as instance:
            yield instance
    finally:
        lock.release()


def _problems(result: dg.ExecuteInProcessResult | dg.JobExecutionResult) -> list[str]:
    problems = [_explain(event) for event in result.get_step_failure_events()]
    if result.success or problems:
        return problems
    for event in result.all_events:
        error = event.job_failure_data.error if event.is_job_failure else None
        if error and error.cls_name not in _INTERRUPTS:
            return [f"The run stopped on {error.message.strip()}\n`onwing ui` shows the details."]
    raise KeyboardInterrupt


def _explain(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data and failure.user_failure_data.description:
        return failure.user_failure_data.description
    error = failure.error and (failure.error.cause or failure.error)
    if error and error.cls_name in _INTERRUPTS:
        raise KeyboardInterrupt
    detail = error.message.strip() if error else "no detail"
    return f"Stage {event.step_key} stopped on a fault in onwing: {detail}\n`onwing ui` shows the details."
