"""How often drift is found on a steady simulated fleet, and when one sensor steps by a standard deviation.

python benchmarks/drift.py SCRATCH [SEED]
"""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from fleets import brought_up

from onwing.registry.drift import drift
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate
from onwing.stages.champion import registry_of
from onwing.stages.instances import load_history
from onwing.stages.runner import open_work


def found(fleet):
    """Yield, for each pretended training and number of flights since, both findings."""
    rng = np.random.default_rng(0)
    for system in fleet.systems():
        history, registry = load_history(open_work(fleet, "train", system)), registry_of(fleet, system)
        inputs, sequence = (
            registry.basis(registry.state().baseline).summary.inputs,
            history.instances["sequence"],
        )
        means = [
            c
            for c, f in enumerate(history.features)
            if f.feature in inputs and f.feature.endswith("mean in flight")
        ]
        for known, new in itertools.product(range(40, 121, 10), (5, 10, 20)):
            flown = (sequence <= known + new).to_numpy()
            values = {name: np.where(flown, own, np.nan) for name, own in history.values.items()}
            steady = drift(replace(history, values=values), sequence <= known, inputs)
            moved = values[history.features[rng.choice(means)].feature]
            moved[(sequence > known).to_numpy()] += np.nanstd(moved)
            yield bool(steady), bool(drift(replace(history, values=values), sequence <= known, inputs))


if __name__ == "__main__":
    folder = Path(sys.argv[1], "drift")
    simulate(folder / "input", Simulation(seed=int(sys.argv[2]) if sys.argv[2:] else 0))
    steady, stepped = np.transpose(list(found(brought_up(folder / "input", folder, "train"))))
    print(f"Of {len(steady)} checks: {steady.sum()} on the steady fleet, {stepped.sum()} after a step")
