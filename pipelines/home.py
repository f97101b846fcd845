"""Where a fleet keeps Dagster's history, and opening it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from urllib.parse import unquote

import dagster as dg
from sqlalchemy.exc import DBAPIError

from onwing.errors import StoreError
from onwing.fleet import Fleet
from onwing.pipelines.cluster.broker import run_mark
from onwing.pipelines.history_files import SHARED, set_aside_damaged
from onwing.pipelines.jobs import AS_OF_TAG, from_command_line
from onwing.progress import log
from onwing.resources.servers import require_extra
from onwing.store.files import write_text

# Held, in the history's folder, by the one `onwing run` that is using it.
RUN_LOCK = "run.lock"

_LEAST_ROOM = 2**22
_UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


def dagster_home(folder: Path) -> Path:
    """Return the folder of a fleet's history, with Dagster's settings in it."""
    # Dagster puts the path into a database URL as it is, and would then write somewhere else.
    if "?" in str(folder) or unquote(str(folder)) != str(folder):
        raise StoreError(
            f"Dagster cannot keep its history under {folder}, since the path holds a '?', "
            "or a '%' before two hexadecimal digits. Rename the folder."
        )
    home = folder / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    path, ours = (
        home / "dagster.yaml",
        resources.files(__package__).joinpath("dagster.yaml").read_text("utf-8"),
    )
    if not path.exists():
        write_text(path, ours)
    elif ours.startswith(theirs := path.read_text("utf-8", "replace")) and _is_cut_short(theirs, ours):
        log.warning("%s was cut short, and is written again.", path)
        write_text(path, ours)
    return home


def _is_cut_short(start: str, whole: str) -> bool:
    """A user may have deleted the last sections. Without the first, Dagster would send telemetry."""
    kept, rest = start.rstrip(), whole[len(start.rstrip()) :]
    return not kept or not (rest.startswith("\n\n") or rest.isspace())


def instance_folder(fleet: Fleet) -> Path:
    """Return what Dagster calls its home: the history's folder, unless PostgreSQL keeps the history."""
    home = dagster_home(fleet.output)
    if not fleet.settings.cluster:
        return home
    require_extra()
    from onwing.pipelines.cluster.history import cluster_home

    return cluster_home(home, fleet.settings.cluster, as_of=fleet.as_of is not None)


@contextmanager
def history(fleet: Fleet, command_line: bool) -> Iterator[dg.DagsterInstance]:
    """Open the history, and fail the runs that the last ``onwing run``, or ``onwing ui``, left unfinished.

    They would hold their places in the queue, and hold up the report. The caller has that
    command's lock, so the command that started them is gone.
    """
    home, cluster = instance_folder(fleet), fleet.settings.cluster
    place = cluster.postgres if cluster else home
    # On several machines, runs as of different times have one history, but not one lock.
    tags = {AS_OF_TAG: fleet.as_of.isoformat()} if cluster and fleet.as_of else {}
    set_aside_damaged(home, SHARED)
    try:
        instance = dg.DagsterInstance.from_config(str(home))
        unfinished = instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED, tags=tags))
    except Exception as error:
        remedy = _no_room(home) or "If you delete that folder, you lose the list of past runs and no results."
        raise StoreError(
            f"Dagster's history in {place} cannot be opened: {str(error).splitlines()[0]}"
            + ("" if cluster else f"\n{remedy}")
        ) from error
    stopped = [run for run in unfinished if from_command_line(run) == command_line]
    set_aside_damaged(home, (f"history/runs/{run.run_id}.db" for run in stopped))
    try:
        with instance:
            if cluster:
                from onwing.pipelines.cluster.history import claim

                claim(instance, fleet.folder, cluster)
            for run in stopped:
                instance.report_run_failed(run, "The command that started this run was stopped.")
                run_mark(fleet.folder, run.run_id).unlink(missing_ok=True)
            yield instance
    except DBAPIError as error:
        raise StoreError(
            f"Dagster's history in {place} cannot be written: {error.orig}. {_no_room(home)}".strip()
        ) from error


def _no_room(home: Path) -> str:
    """SQLite often calls a full disk an I/O error."""
    return "The disk is full." if shutil.disk_usage(home).free < _LEAST_ROOM else ""
