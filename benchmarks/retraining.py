"""What retraining less often costs the backtest: ``python benchmarks/retraining.py SCRATCH SEED``."""

import sys
import time
from pathlib import Path

import polars as pl
from fleets import brought_up

from onwing.backtest import forward
from onwing.backtest.alerts import FAILURE, Terms
from onwing.backtest.trial import Trial
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate
from onwing.stages.backtest import DEFAULT_FAILURE, DEFAULT_REMOVAL
from onwing.stages.instances import load_dataset
from onwing.stages.labels import load_records
from onwing.stages.runner import open_work

ROW = (
    "| {system} | {cuts} | {seconds:.0f} | {caught} of {failures} | {false_alerts_per_1000:.2f} "
    "| {cost_per_1000:.2f} ± {cost_error:.2f} | {rmse:.1f} |"
)

if __name__ == "__main__":
    folder, seed = Path(sys.argv[1]), int(sys.argv[2])
    simulate(source := folder / f"input-{seed}", Simulation(aircraft=40, flights=1400, sensors=8, seed=seed))
    fleet, usual = brought_up(source, folder / f"fleet-{seed}", "labels"), forward.ENOUGH_FAILURES
    for system in fleet.systems():
        work = open_work(fleet, "train", system)
        data, lives = load_dataset(work), work.read("life_labels")
        records = load_records(open_work(fleet, "labels", system))
        champions = forward.Champions("ensemble", dict.fromkeys(data.y, "ingpret_boost"))
        terms = Terms(DEFAULT_FAILURE, DEFAULT_REMOVAL, fleet.settings.alerts.notice or 0.0, max(data.y))
        for forward.ENOUGH_FAILURES in (usual, sys.maxsize):
            started = time.process_time()
            replayed = pl.concat(forward.replay(data, records, lives, champions, fleet.settings.training))
            ahead = replayed.filter(pl.col("end") > pl.col("cut"), ended_by=FAILURE)
            row = {
                "system": system,
                "seconds": time.process_time() - started,
                "cuts": replayed["cut"].n_unique(),
                "rmse": ((ahead["remaining"] - ahead["left"]) ** 2).mean() ** 0.5,
            }
            print(ROW.format(**row | next(Trial.forward(replayed, terms).measures())), flush=True)
