"""A seeded, simulated fleet whose true failure rates are known. ``docs/datasets.md`` describes it."""

from dataclasses import dataclass

# Marks a folder of input as simulated, and says how it was made.
SIMULATION_FILE = "simulation.json"


@dataclass(frozen=True)
class Simulation:
    """``flights`` is per aircraft. ``limit`` is the age in hours at which every part is removed.

    ``early_removals`` is how many sound parts also come off at random, per 1,000 hours.
    ``per_minute`` is how often each sensor is read.
    """

    aircraft: int = 30
    flights: int = 140
    sensors: int = 100
    seed: int = 0
    limit: int | None = None
    early_removals: int = 0
    systems: int = 2
    per_minute: int = 1
