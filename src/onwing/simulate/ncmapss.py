"""Writing simulated engines in N-CMAPSS's layout, one flight at a time."""

import contextlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import h5py
import numpy as np

from onwing.errors import InputError
from onwing.progress import counting
from onwing.simulate.turbofan import NAMES, Engine
from onwing.sources.ncmapss_file import LONGEST_CYCLE, SIMULATION_ATTRIBUTE
from onwing.store.files import replacing

# The units of NASA's DS02, dev then test, with their lives in cycles.
DS02_LIVES = {2: 75, 5: 89, 10: 82, 16: 63, 18: 71, 20: 66, 11: 59, 14: 76, 15: 67}
DS02_ROWS = 6_517_190
SHORTEST_CYCLE = 5


@dataclass(frozen=True)
class EngineSimulation:
    """The defaults give DS02's units, lives and number of rows.

    Attributes
    ----------
    aircraft : how many engines. A third are test engines.
    flights : a typical life.
    rows : of all the engines together. If None, flights are as long as DS02's on average.
    """

    aircraft: int = 9
    flights: int = 72
    rows: int | None = None
    seed: int = 0


def plan_engines(simulation: EngineSimulation) -> dict[str, list[Engine]]:
    """Return each split's engines. Dev engines fly long flights; test engines long, short and medium."""
    rng, count = np.random.default_rng([simulation.seed, 0]), simulation.aircraft
    lives = DS02_LIVES
    if (count, simulation.flights) != (EngineSimulation.aircraft, EngineSimulation.flights):
        drawn = np.rint(simulation.flights * rng.uniform(0.8, 1.2, count)).astype(int)
        lives = dict(zip((rng.permutation(count) + 1).tolist(), drawn.tolist(), strict=True))
    dev, cycles = count - count // 3, list(lives.values())
    classes = [3] * dev + [(3, 1, 2)[number % 3] for number in range(count - dev)]
    rows = simulation.rows or DS02_ROWS * sum(cycles) // sum(DS02_LIVES.values())
    flown = np.cumsum(2 * np.repeat(classes, cycles) + rng.uniform(-1, 1, sum(cycles)))
    seconds = np.diff(np.rint(rows * flown / flown[-1]).astype(int), prepend=0)
    if seconds.min() < SHORTEST_CYCLE or seconds.max() > LONGEST_CYCLE:
        raise InputError(
            f"{rows:,} rows in {sum(cycles):,} flights give flights of {seconds.min():,} to "
            f"{seconds.max():,} seconds. Each must last from {SHORTEST_CYCLE} seconds to a day."
        )
    engines = list(map(Engine, lives, classes, np.split(seconds, np.cumsum(cycles)[:-1])))
    return {"dev": engines[:dev], "test": engines[dev:]}


def simulate_ncmapss(path: Path, simulation: EngineSimulation) -> None:
    """Write a file that is new, or that holds an earlier simulation."""
    if path.exists() and not _is_simulated(path):
        raise InputError(f"{path} exists and is not an earlier simulation; choose another name.")
    splits = plan_engines(simulation)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as aside, h5py.File(aside, "w") as file:
        file.attrs[SIMULATION_ATTRIBUTE] = json.dumps(asdict(simulation))
        for group, names in NAMES.items():
            file[f"{group}_var"] = np.array(names, "S")
        for split, engines in splits.items():
            rows, done = sum(int(engine.seconds.sum()) for engine in engines), 0
            datasets = {
                group: file.create_dataset(f"{group}_{split}", (rows, len(names)), np.float64)
                for group, names in NAMES.items()
            } | {"Y": file.create_dataset(f"Y_{split}", (rows, 1), np.int64)}
            for engine in counting(engines, f"{split} engine"):
                for flight in engine.flights(simulation.seed):
                    for group, values in flight.items():
                        datasets[group][done : done + len(values)] = values
                    done += len(flight["Y"])


def _is_simulated(path: Path) -> bool:
    with contextlib.suppress(OSError), h5py.File(path, "r") as file:
        return SIMULATION_ATTRIBUTE in file.attrs
    return False
