"""The fleets that accuracy is measured on: FD001, FD002 and a simulated one."""

from collections.abc import Iterator
from pathlib import Path

from onwing.fleet import Fleet
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate
from onwing.sources.discover import init_fleet
from onwing.stages.graph import STAGES
from onwing.stages.runner import run_stage


def fleets(
    folder: Path, cmapss: Path, seed: int, until: str, quick: bool = True
) -> Iterator[tuple[str, Fleet]]:
    """Yield each fleet, with default settings, run as far as a stage. What ``folder`` has already is kept."""
    simulated = folder / f"input-{seed}"
    if not simulated.exists():
        simulate(simulated, Simulation(seed=seed))
    sources = {name: cmapss / f"train_{name}.txt" for name in ("FD001", "FD002")} | {
        f"demo-{seed}": simulated
    }
    for name, source in sources.items():
        init_fleet(source, folder / name)
        fleet = Fleet.open(folder / name, quick=quick)
        for stage in list(STAGES)[: list(STAGES).index(until) + 1]:
            for system in fleet.partitions(stage):
                run_stage(fleet, stage, system)
        yield name, fleet
