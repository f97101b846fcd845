"""A made-up turbofan with N-CMAPSS's columns. Its sensors follow power laws, and are no engine model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# A sensor's level at sea level and full speed, and its powers of inlet temperature, inlet pressure and speed.
_MEASURABLE = {
    "T24": (650, 1, 0, 0.35),
    "T30": (1560, 1, 0, 0.65),
    "T48": (1950, 1, 0, 0.85),
    "T50": (1320, 1, 0, 0.55),
    "P15": (21, 0, 1, 0.55),
    "P2": (14.7, 0, 1, 0),
    "P21": (21.4, 0, 1, 0.56),
    "P24": (28, 0, 1, 0.95),
    "Ps30": (440, 0, 1, 2.1),
    "P40": (448, 0, 1, 2.08),
    "P50": (17, 0, 1, 0.5),
    "Nf": (2300, 0.5, 0, 1),
    "Nc": (8950, 0.5, 0, 0.3),
    "Wf": (5.4, 0.5, 1, 2.9),
}
_VIRTUAL = {
    "T40": (3000, 1, 0, 0.85),
    "P30": (470, 0, 1, 2.1),
    "P45": (90, 0, 1, 2),
    "W21": (3000, -0.5, 1, 1),
    "W22": (280, -0.5, 1, 1.7),
    "W25": (279, -0.5, 1, 1.7),
    "W31": (33, -0.5, 1, 1.7),
    "W32": (20, -0.5, 1, 1.7),
    "W48": (265, -0.5, 1, 1.7),
    "W50": (282, -0.5, 1, 1.7),
    "SmFan": (18, 0, 0, -0.4),
    "SmLPC": (9, 0, 0, 0.8),
    "SmHPC": (26, 0, 0, -0.5),
    "phi": (44, 0.5, 0, 0.8),
}
NAMES = {
    "W": ("alt", "Mach", "TRA", "T2"),
    "X_s": tuple(_MEASURABLE),
    "X_v": tuple(_VIRTUAL),
    "T": tuple(
        f"{part}_{kind}_mod" for part in ("fan", "LPC", "HPC", "HPT", "LPT") for kind in ("eff", "flow")
    ),
    "A": ("unit", "cycle", "Fc", "hs"),
}
_SENSORS = _MEASURABLE | _VIRTUAL
_LAWS = np.array(list(_SENSORS.values()), float)

# For each part that wears: what it has lost at failure, and the share by which sensors move per share lost.
_WEAR = {
    "HPT_eff_mod": (0.015, {"T48": 0.7, "T50": 0.8, "Wf": 0.9, "Nc": -0.4, "Ps30": -0.5, "T40": 0.5}),
    "LPT_eff_mod": (0.01, {"T50": 0.6, "Wf": 0.6, "T30": 0.2, "P50": 0.2, "phi": 0.6}),
    "LPT_flow_mod": (0.01, {"P24": 0.3, "P40": -0.3, "Nc": -0.3, "P45": 0.9, "SmLPC": -2.0}),
}
_LOST = np.array([_WEAR[name][0] if name in _WEAR else 0.0 for name in NAMES["T"]])
_MOVES = np.array(
    [[_WEAR.get(name, (0, {}))[1].get(sensor, 0.0) for sensor in _SENSORS] for name in NAMES["T"]]
)
# As shares of a reading: the noise in each, and how far one engine's sensor is from another's.
NOISE, BUILD = 0.002, 0.0005
# The share of the wear at failure that builds up evenly through a life.
EVEN_WEAR = 0.05

# By flight class, in feet.
_CRUISE = {1: (22_000, 30_000), 2: (26_000, 33_000), 3: (29_000, 35_000)}
_FLOOR = 10_000


@dataclass(frozen=True)
class Engine:
    """``seconds`` is the length of each of its flights. It fails in the last."""

    unit: int
    flight_class: int
    seconds: np.ndarray

    def flights(self, seed: int) -> Iterator[dict[str, np.ndarray]]:
        """Yield each flight's rows of each group of columns."""
        rng, life = np.random.default_rng([seed, 1, self.unit]), len(self.seconds)
        onset, pace = int(life * rng.uniform(0.2, 0.4)), rng.uniform(3, 5)
        lost, build = _LOST * rng.uniform(0.9, 1.1, len(_LOST)), rng.normal(0, BUILD, len(_SENSORS))
        for cycle, rows in enumerate(self.seconds, start=1):
            loss = lost * wear(cycle, onset, life, pace)
            conditions = _conditions(rows, self.flight_class, rng)
            sensors = sound_sensors(conditions) * (1 + build + np.einsum("p,ps->s", loss, _MOVES))
            measured, virtual = np.hsplit(sensors, [len(_MEASURABLE)])
            yield {
                "W": conditions,
                "X_s": measured * rng.normal(1, NOISE, measured.shape),
                "X_v": virtual,
                "T": np.tile(0 - loss, (rows, 1)),
                "A": np.tile([self.unit, cycle, self.flight_class, cycle <= onset], (rows, 1)),
                "Y": np.full((rows, 1), life - cycle),
            }


def wear(cycle: int, onset: int, life: int, pace: float) -> float:
    """Return the share of the wear at failure: slight up to the ``onset``, and then exponential."""
    abnormal = np.expm1(pace * max(cycle - onset, 0) / (life - onset)) / np.expm1(pace)
    return float(EVEN_WEAR * cycle / life + (1 - EVEN_WEAR) * abnormal)


def sound_sensors(conditions: np.ndarray) -> np.ndarray:
    """Return what a new engine's sensors, measurable then virtual, read in conditions of shape (n, 4)."""
    altitude, mach, throttle, inlet = conditions.T
    temperature = inlet / 518.67
    pressure = (1 - 6.8756e-6 * altitude) ** 5.2559 * (1 + 0.2 * mach**2) ** 3.5
    speed = (0.5 + 0.5 * throttle / 100) / temperature**0.25
    logs = np.log([temperature, pressure, speed])
    return _LAWS[:, 0] * np.exp(np.einsum("kr,sk->rs", logs, _LAWS[:, 1:]))


def _conditions(rows: int, flight_class: int, rng: np.random.Generator) -> np.ndarray:
    """Fly a climb, a cruise and a descent, on a day that is warmer or colder than standard."""
    along = np.linspace(0, 1, rows)
    climbed, descends = np.array([0, 1]) + rng.uniform(0.8, 1.2, 2) * [1, -1] * 0.7 / (1 + flight_class)
    height = np.interp(along, [0, climbed, descends, 1], [0, 1, 1, 0])
    waves = np.sin(2 * np.pi * (rng.uniform(2, 9, (2, 1)) * along + rng.random((2, 1))))
    altitude = _FLOOR + (rng.uniform(*_CRUISE[flight_class]) - _FLOOR) * height
    mach = 0.42 + (rng.uniform(0.62, 0.75) - 0.42) * height**0.7 + 0.008 * waves[0]
    settings = np.repeat(rng.normal([82, 72, 40], [2, 3, 4]), 2)
    changes = [0, climbed, climbed + 0.02, descends - 0.02, descends, 1]
    throttle = np.interp(along, changes, settings) + 2 * waves[1]
    inlet = (518.67 - 0.003566 * altitude + rng.normal(0, 6)) * (1 + 0.2 * mach**2)
    return np.column_stack([altitude, mach, throttle, inlet])
