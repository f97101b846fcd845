"""A seeded, simulated fleet whose true failure rates are known. ``docs/simulator.md`` describes it."""

from dataclasses import dataclass

# Marks a folder of input as simulated, and says how it was made.
SIMULATION_FILE = "simulation.json"


@dataclass(frozen=True)
class Simulation:
    """``flights`` is per aircraft."""

    aircraft: int = 30
    flights: int = 140
    sensors: int = 100
    seed: int = 0
