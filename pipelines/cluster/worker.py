"""A worker: a process that takes a fleet's steps from Redis, and does each in one of its children."""

import os
import socket
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import Task, signals
from celery.worker import state
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from onwing.errors import ClusterError
from onwing.pipelines import FLEET_VARIABLE
from onwing.pipelines.cluster.broker import celery_arguments, run_mark
from onwing.pipelines.cluster.history import export_urls
from onwing.progress import log
from onwing.resources.servers import ask_postgres
from onwing.resources.workers import BEAT_SECONDS, Roll
from onwing.settings.cluster import Cluster


class _StepTask(Task):
    folder: Path

    def __call__(
        self, execute_step_args_packed: dict[str, Any], executable_dict: dict[str, Any]
    ) -> list[str]:
        name, mark = self.request.hostname, run_mark(self.folder, execute_step_args_packed["pipeline_run_id"])
        # A listing is fresh, where a network file system may remember that one file was missing.
        if mark not in mark.parent.glob("*"):
            raise ClusterError(
                f"Worker {name} does not see this run's files in {self.folder}. Unless the run is over, "
                "that folder is not mounted there, or is a copy. Every machine must share the one folder."
            )

        def step() -> list[str]:
            self.push_request(hostname=name)
            return self.run(execute_step_args_packed, executable_dict)

        # On the main thread, Dagster would take the signal that stops this worker for the end of the run.
        return ThreadPoolExecutor(1).submit(step).result()


def work_for(folder: Path, cluster: Cluster, slots: int) -> int:
    """Do steps until stopped, and return the exit code. A server that cannot be used is named first."""
    roll, name = Roll(folder, cluster), f"{uuid.uuid4().hex[:6]}@{socket.gethostname()}"
    roll.fit()
    ask_postgres(cluster)
    export_urls(cluster)
    os.environ[FLEET_VARIABLE] = str(roll.folder)
    app = make_app(CeleryExecutor.for_cli(**celery_arguments(roll)).app_args())
    create_task(app, base=_StepTask, folder=roll.folder, throws=(ClusterError,))

    def beat() -> None:
        while True:
            with suppress(ClusterError):
                roll.sign(name, slots, list(state.requests))
            time.sleep(BEAT_SECONDS)

    @signals.worker_ready.connect
    def announce(**_: Any) -> None:
        threading.Thread(target=beat, daemon=True).start()
        log.info("Worker %s takes the steps of %s, %d at a time. Stop it with Ctrl+C.", name, folder, slots)

    log.propagate = False
    quietly = {"quiet": True, "without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    worker = app.Worker(
        hostname=name, concurrency=slots, loglevel="WARNING", redirect_stdouts=False, **quietly
    )
    worker.start()
    return worker.exitcode or 0
