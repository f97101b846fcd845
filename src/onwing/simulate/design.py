"""What every aircraft of a simulated fleet has in common: its systems and sensors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

PHASES = ("taxi", "climb", "cruise", "descent")


@dataclass(frozen=True)
class System:
    """A part's hazard is ``sudden_rate`` plus a Weibull's, of shape ``SHAPE`` about the part's own life.

    Attributes
    ----------
    life : the median of those lives, in flight hours.
    sudden_rate : failures without warning, per flight hour.
    limit : the age at which a part is removed on schedule.
    drifts : the sensors whose mean moves with wear, and by how many standard deviations at ``life``.
    roughens : the sensors whose noise grows with wear, and by what share at ``life``.
    early_rate : removals of sound parts at random, per flight hour.
    """

    name: str
    life: float
    sudden_rate: float
    limit: float
    code: str
    drifts: dict[str, float]
    roughens: dict[str, float]
    early_rate: float = 0.0


SHAPE = 14
LIFE_SPREAD = 0.35

SYSTEMS = (
    System(
        "hydraulics",
        life=150,
        sudden_rate=1 / 2200,
        limit=230,
        code="HYD-LO-PRESS",
        drifts={"hyd_pressure": -1.6, "hyd_fluid_temp": 1.0},
        roughens={"hyd_pump_current": 0.7},
    ),
    System(
        "bleed air",
        life=165,
        sudden_rate=1 / 2200,
        limit=250,
        code="BLEED-VALVE",
        drifts={"bleed_duct_temp": 0.9},
        roughens={"bleed_pressure": 1.0, "bleed_valve_position": 0.6},
    ),
)
NUISANCE_CODES = ("CABIN-DOOR", "GALLEY-PWR", "IFE-RESET", "WXR-FAULT")

# A level and a standard deviation for each sensor that has a name; the rest are numbered.
_NAMED = {
    "hyd_pressure": (3000, 25),
    "bleed_pressure": (42, 1.2),
    "hyd_pump_current": (36, 0.9),
    "bleed_duct_temp": (195, 4),
    "hyd_fluid_temp": (62, 2),
    "bleed_valve_position": (55, 2.5),
    "oil_pressure": (68, 1.5),
    "oil_temp": (98, 2),
    "egt": (640, 9),
    "fuel_flow": (1250, 30),
    "cabin_temp": (22, 0.5),
    "bus_voltage": (115, 0.4),
}
_UNITS = {
    "pressure": "psi",
    "temp": "°C",
    "egt": "°C",
    "current": "A",
    "position": "%",
    "flow": "kg/h",
    "voltage": "V",
}
UNITS = {name: _UNITS[name.rpartition("_")[2]] for name in _NAMED}


def _numbered(sensor: int) -> str:
    return f"sensor_{sensor:03d}"


def systems(count: int) -> list[System]:
    """Return the named systems, and then numbered ones that each show in three numbered sensors."""
    found = list(SYSTEMS[:count])
    for extra in range(count - len(found)):
        number, life = len(found) + 1, 120 + 40 * (extra * 7 % 10)
        falls, rises, roughens = (_numbered(len(_NAMED) + 3 * extra + place) for place in (1, 2, 3))
        signs = {falls: -1.3, rises: 0.8}, {roughens: 0.7}
        found.append(System(f"system {number:02d}", life, 1 / 2200, 1.5 * life, f"SYS-{number:02d}", *signs))
    return found


@dataclass(frozen=True)
class Sensors:
    """``by_phase`` has shape (n_sensors, n_phases), and is in each sensor's standard deviations."""

    names: list[str]
    level: np.ndarray
    noise: np.ndarray
    by_phase: np.ndarray

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator) -> Self:
        numbered = {
            _numbered(number): (level := 10 ** rng.uniform(1, 3), level * rng.uniform(0.005, 0.03))
            for number in range(len(_NAMED) + 1, count + 1)
        }
        chosen = dict(list((_NAMED | numbered).items())[:count])
        level, noise = np.array(list(chosen.values()), float).T
        return cls(list(chosen), level, noise, rng.normal(0, 1, (count, len(PHASES))))
