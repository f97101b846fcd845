"""The time from a flight's files landing to its forecast and worklist, under ``onwing ui``.

python benchmarks/arrival.py SCRATCH [AIRCRAFT [SENSORS [ARRIVALS]]]

The fleet is simulated, and by default is the demo's size. It also times the sensor's look at 50,000 files.
"""

import random
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import dagster as dg

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from fleets import brought_up
from support import next_flight

from onwing.glance import glance
from onwing.pipelines.home import dagster_home
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate

PATIENCE, FILES = 900, 50_000


def wait_for(is_done):
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        if time.monotonic() > deadline:
            sys.exit("Nothing was scored.")
        time.sleep(0.25)


def arrival(fleet, history):
    def scored(count):
        runs = history.get_runs(dg.RunsFilter(job_name="score"))
        return len(runs) > count and runs[0].is_finished

    wait_for(lambda: scored(0))
    # A file may land at any point of the sensor's round.
    time.sleep(random.uniform(1, 6))
    before, end = history.get_runs_count(dg.RunsFilter(job_name="score")), next_flight(fleet)
    landed = time.time()
    wait_for(lambda: scored(before))
    assert fleet.table("forecast").filter(aircraft_id="OW-001")["as_of"].min() == end
    (run,) = history.get_run_records(limit=1)
    times = {
        "launched": run.create_timestamp.timestamp(),
        "started": run.start_time,
        "last forecast": max(
            fleet.slot("forecast", s).manifest().published_at for s in fleet.systems()
        ).timestamp(),
        "worklist": fleet.slot("worklist").manifest().published_at.timestamp(),
        "ended": run.end_time,
    }
    print(", ".join(f"{name} {then - landed:.1f} s" for name, then in times.items()), flush=True)


def main(scratch, aircraft=Simulation.aircraft, sensors=Simulation.sensors, arrivals=3):
    folder = Path(scratch, "arrival").absolute()
    shutil.rmtree(folder, ignore_errors=True)
    simulate(folder / "input", Simulation(aircraft=aircraft, sensors=sensors))
    fleet = brought_up(folder / "input", folder, "report")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with dg.DagsterInstance.from_config(str(dagster_home(folder))) as history:
        server = subprocess.Popen(
            [Path(sys.executable).with_name("onwing"), "ui", folder, "--port", str(port)]
        )
        try:
            for _ in range(arrivals):
                arrival(fleet, history)
        finally:
            server.terminate()
            server.wait()

    for number in range(FILES):
        (folder / "input" / "readings" / f"{number}.csv").touch()
    started = time.perf_counter()
    glance(folder, fleet.settings, None)
    print(f"a look at {FILES:,} files: {time.perf_counter() - started:.1f} s")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
