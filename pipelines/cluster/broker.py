"""Celery's settings, which runs and workers share, and the mark by which a worker knows a run."""

import os
from pathlib import Path
from typing import Any

from onwing.resources.servers import TIMEOUT_SECONDS, redis_url
from onwing.resources.workers import Roll


def celery_arguments(roll: Roll) -> dict[str, Any]:
    """Return the arguments of Dagster's ``CeleryExecutor``."""
    # Celery would let these, left for some other program, override what it is given.
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND", "CONFIG_MODULE"):
        os.environ.pop(f"CELERY_{name}", None)
    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    options = {"global_keyprefix": roll.prefix, **timeouts}
    once = {"max_retries": 1, "interval_start": 0}
    settings = {
        "accept_content": ["json"],
        "result_accept_content": ["json"],
        # A step leaves Redis as it starts, so the visibility timeout never hands it out again.
        # The run itself notices a step that is lost.
        "task_acks_late": False,
        "task_track_started": True,
        # A busy worker holds back no step from a free one.
        "worker_disable_prefetch": True,
        "broker_connection_max_retries": None,
        "broker_transport_options": options | once,
        "result_backend_transport_options": options | {"retry_policy": once},
        **{f"redis_{name}": seconds for name, seconds in timeouts.items()},
    }
    url = redis_url(roll.cluster)
    return {"broker": url, "backend": url, "config_source": settings}


def run_mark(folder: Path, run_id: str) -> Path:
    """Return the file that is there while a run wants its steps done."""
    return folder / "dagster" / "cluster" / "runs" / run_id
