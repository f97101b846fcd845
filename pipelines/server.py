"""Serving the Dagster UI, and its daemon, for one fleet."""

import os
import runpy
import signal
import socket
import sys
import warnings
from contextlib import suppress
from types import FrameType

import dagster as dg
from filelock import FileLock, Timeout

from onwing.errors import OnwingError
from onwing.fleet import Fleet
from onwing.pipelines import DEFINITIONS, FLEET_VARIABLE
from onwing.pipelines.assembly import definitions_for
from onwing.pipelines.home import dagster_home, history
from onwing.progress import log
from onwing.resources.workers import Roll

HOST = "127.0.0.1"


def serve(fleet: Fleet, port: int) -> None:
    """Serve until interrupted. What would keep Dagster from starting is said plainly first."""
    folder = fleet.folder
    definitions_for(folder)
    home = dagster_home(folder)
    try:
        lock = FileLock(home / "ui.lock").acquire(blocking=False)
    except Timeout:
        raise OnwingError(f"Another `onwing ui` is already serving {folder}.") from None
    with lock:
        _check_port(port)
        with history(fleet, command_line=False) as instance:
            queue = instance.get_concurrency_config().run_queue_config
            if queue and 0 <= queue.max_concurrent_runs <= 2 and not queue.tag_concurrency_limits:
                log.warning(
                    "%s keeps no place for scoring new flights, which will wait for the nightly run. "
                    "Delete that file to get this release's.",
                    home / "dagster.yaml",
                )
            if cluster := fleet.settings.cluster:
                roll = Roll(folder, cluster)
                for remark in roll.unfit() if roll.fit() else [roll.why_none()]:
                    log.warning("%s", remark)
            log.info("Starting Dagster at http://%s:%d. Stop it with Ctrl+C.", HOST, port)
        os.chdir(instance.root_directory)
        os.environ.update({"DAGSTER_HOME": instance.root_directory, FLEET_VARIABLE: str(folder)})
        _dagster_dev(port)


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise OnwingError(f"Port {port} cannot be used: {reason}. Choose another with --port.") from None


def _dagster_dev(port: int) -> None:
    """``dagster dev`` exits with 0 even when its daemon dies, so note whether it was asked to stop."""
    asked = []

    def stop(number: int, frame: FrameType | None) -> None:
        asked.append(number)
        raise KeyboardInterrupt

    # Dagster gives SIGTERM the handler of SIGINT, which a shell's background jobs start out ignoring.
    signal.signal(signal.SIGINT, stop)
    warnings.simplefilter("ignore", dg.SupersessionWarning)
    sys.argv = ["dagster", "dev", "--module-name", DEFINITIONS]
    sys.argv += ["--host", HOST, "--port", str(port), "--log-level", "warning"]
    with suppress(SystemExit):
        runpy.run_module("dagster")
    if not asked:
        raise OnwingError("Dagster stopped by itself, so the nightly schedule is no longer running.")
