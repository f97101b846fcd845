"""Remaining life with default settings: ``python benchmarks/life.py SCRATCH_FOLDER CMAPSS_FOLDER``.

C-MAPSS is scored by one 10-fold cross-validation by engine, and on NASA's test engines. Censoring
is measured on simulated fleets, against the simulator's truth.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from fleets import brought_up, fleets

from onwing.evaluation.folds import assign_folds, hold_out
from onwing.life.target import LIFE
from onwing.life.training import life_champion
from onwing.registry.contest import Models
from onwing.settings import Training
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate
from onwing.stages.instances import load_dataset
from onwing.stages.runner import open_work

CENSORED = {
    "at random": [
        Simulation(aircraft=150, sensors=6, seed=seed, early_removals=7) for seed in (201, 202, 203)
    ],
    "at 130 hours": [Simulation(aircraft=150, sensors=6, seed=seed, limit=130) for seed in (204, 205, 206)],
}


def benchmark(folder: Path, cmapss: Path) -> None:
    for name, fleet in fleets(folder, cmapss, None, "evaluate"):
        work, settings = open_work(fleet, "evaluate", "engine"), fleet.settings.training
        data, best = load_dataset(work), life_champion(Models.of(work).lives).learner
        draws, learners = hold_out(data, [LIFE], assign_folds(data, settings, repeat=1), settings)[LIFE]
        errors = (learners[best].predicted - draws[:, 0])[(data.remaining >= 6) & (data.remaining <= 150)]
        print(f"{name}: {best}, RMSE with 6 to 150 cycles left {np.sqrt(np.mean(errors**2)):.2f}")
        scores = fleet.table("scores").filter(target="remaining_life", learner="champion")
        for (protocol,), own in scores.partition_by("protocol", as_dict=True).items():
            print(
                f"  {protocol}:",
                ", ".join(f"{metric} {mean:.3f}" for metric, mean in own["metric", "mean"].rows()),
            )


def censoring(folder: Path) -> None:
    for how, simulation in ((how, own) for how, each in CENSORED.items() for own in each):
        simulate(source := folder / f"input-{simulation.seed}", simulation)
        fleet = brought_up(source, folder / f"censored-{simulation.seed}", "labels")
        for system in fleet.systems():
            data, settings = load_dataset(open_work(fleet, "train", system)), Training(folds=3)
            held_out = hold_out(data, [LIFE], assign_folds(data, settings, repeat=1), settings)[LIFE]
            predicted = held_out.learners["ensemble"].predicted
            truth = fleet.table("input_truth").filter(pl.col("system") == system).unique("flight_id")
            true = data.instances.join(truth, on="flight_id")["remaining"].to_numpy().mean()
            lives = data.history.life[data.places]
            share = 1 - len(set(lives[data.failed])) / len(set(lives))
            ours, naive = (lives.mean() / true - 1 for lives in (predicted, data.remaining))
            print(f"| {how} | {simulation.seed} | {system} | {share:.0%} | {ours:+.1%} | {naive:+.1%} |")


if __name__ == "__main__":
    benchmark(Path(sys.argv[1]), Path(sys.argv[2]))
    censoring(Path(sys.argv[1]))
