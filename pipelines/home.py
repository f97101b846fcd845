"""Where a fleet keeps Dagster's history, and starting the UI on it."""

import os
import signal
import sys
from importlib import resources
from pathlib import Path
from typing import NoReturn

from onwing.store.files import write_text

FLEET_VARIABLE = "ONWING_FLEET"
DEMO_FOLDER = "demo-fleet"


def dagster_home(folder: Path) -> Path:
    home = folder / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "dagster.yaml").exists():
        write_text(
            home / "dagster.yaml", resources.files(__package__).joinpath("dagster.yaml").read_text("utf-8")
        )
    return home


def serve(folder: Path, port: int) -> NoReturn:
    """Become ``dagster dev``, which runs the UI and the daemon."""
    home = dagster_home(folder)
    os.chdir(home)
    # Started with SIGINT ignored, as a shell's background jobs are, it would ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    command = [
        "-m",
        "dagster",
        "dev",
        "-m",
        "onwing.pipelines.definitions",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
    ]
    environment = os.environ | {"DAGSTER_HOME": str(home), FLEET_VARIABLE: str(folder)}
    os.execve(sys.executable, [sys.executable, *command], environment)
