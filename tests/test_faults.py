"""A few of each of the harness's faults. ``make faults`` runs many."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")
def test_a_night_that_retrains_outlasts_kills_a_full_disk_damage_and_a_second_run():
    options = "--night retraining --kills 4 --fills 1 --harms 1 --at-once 99 --pairs 1 --seed 0"
    ran = subprocess.run(
        [sys.executable, "-m", "faults", *options.split()],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "kills: 4, full disks: 1, pairs of runs: 1, damaged files: " in ran.stdout
    assert "damaged files: 0" not in ran.stdout
