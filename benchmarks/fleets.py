"""The fleets that accuracy is measured on: FD001, FD002 and a simulated one."""

from collections.abc import Iterator
from pathlib import Path

from onwing.discovery import init_fleet
from onwing.fleet import Fleet
from onwing.graph import STAGES
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate
from onwing.stages.runner import run_stage


def brought_up(source: Path, folder: Path, until: str) -> Fleet:
    """Return a fleet with default settings, run quickly as far as a stage. What is current is kept."""
    init_fleet(source, folder)
    fleet = Fleet.open(folder, quick=True)
    for stage in list(STAGES)[: list(STAGES).index(until) + 1]:
        for system in fleet.partitions(stage):
            run_stage(fleet, stage, system)
    return fleet


def fleets(folder: Path, cmapss: Path, seed: int | None, until: str) -> Iterator[tuple[str, Fleet]]:
    """Without a seed there is no simulated fleet."""
    for name in ("FD001", "FD002"):
        yield name, brought_up(cmapss / f"train_{name}.txt", folder / name, until)
    if seed is not None:
        simulate(source := folder / f"input-{seed}", Simulation(seed=seed))
        yield f"demo-{seed}", brought_up(source, folder / f"demo-{seed}", until)
