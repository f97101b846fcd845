"""What a step costs on a worker: `python benchmarks/cluster.py SCRATCH`. The fleet is simulated."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import dagster as dg

from onwing.fleet import Fleet
from onwing.pipelines.home import instance_folder
from onwing.settings.cluster import HISTORY_PASSWORD, REDIS_PASSWORD

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import postgres
import redis_server
from commands import ONWING
from support import configure, simulated_fleet

TIMES = 3


def seconds(folder):
    """Return the median time of a run with nothing to do. Its steps follow one another."""
    times = []
    for _ in range(1 + TIMES):
        started = time.perf_counter()
        subprocess.run([*ONWING, "run", folder, "--until", "features"], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def main(scratch):
    folder, port = simulated_fleet(scratch.resolve() / "fleet"), redis_server.free_port()
    alone = seconds(folder)
    os.environ.update({REDIS_PASSWORD: redis_server.PASSWORD, HISTORY_PASSWORD: postgres.PASSWORD})
    with postgres.running_server() as server, redis_server.running_redis(port), ExitStack() as workers:
        configure(folder, cluster={"redis": f"redis://127.0.0.1:{port}", "postgres": server.url()})
        for _ in range(2):
            worker = workers.enter_context(
                subprocess.Popen([*ONWING, "worker", folder], stderr=subprocess.DEVNULL)
            )
            workers.callback(worker.terminate)
        shared = seconds(folder)
        with dg.DagsterInstance.from_config(str(instance_folder(Fleet.open(folder)))) as history:
            steps = len(history.get_run_step_stats(history.get_runs(limit=1)[0].run_id))
    print(f"In process {alone:.1f} s; on workers {shared:.1f} s, in {steps} steps")
    print(f"{(shared - alone) / steps:.2f} s a step")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
