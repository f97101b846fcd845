"""One simulated aircraft: its flights, its records and its readings."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from onwing.simulate import Simulation
from onwing.simulate.design import NUISANCE_CODES, Sensors, systems
from onwing.simulate.parts import HORIZONS, live
from onwing.tables.schema import TIME

_FIRST_MINUTE = int(datetime(2026, 1, 5, tzinfo=UTC).timestamp()) // 60
_SHORTEST, _LONGEST = 70, 230
# The least time on the ground, and the mean time from one landing to the next.
_LEAST_STOP, _MINUTES_A_FLIGHT = 60, 800
_VALUES_AT_ONCE = 2_000_000
# In microseconds.
_MINUTE = 60_000_000

UNRECORDED_FLIGHTS = 0.015
SILENT_SENSORS = 0.004
STUCK_SENSORS = 0.002
DROPPED_VALUES = 0.002


def _times(minutes: np.ndarray, later: np.ndarray | int = 0) -> pl.Series:
    return pl.Series((_FIRST_MINUTE + np.asarray(minutes, np.int64)) * _MINUTE + later).cast(TIME)


class Aircraft:
    def __init__(self, number: int, sensors: Sensors, simulation: Simulation) -> None:
        flights, seed = simulation.flights, simulation.seed
        self.id = f"OW-{number:03d}"
        self._sensors, self._per_minute = sensors, simulation.per_minute
        self._rng = rng = np.random.default_rng([seed, number])
        self._model = str(rng.choice(["A", "B"]))
        self._year = int(rng.integers(2008, 2025))
        minutes = rng.integers(_SHORTEST, _LONGEST, flights + 60 * max(HORIZONS) // _SHORTEST + 1)
        parked = rng.integers(_LEAST_STOP, 900, flights) + (rng.random(flights) < 0.02) * rng.integers(
            2880, 14_400, flights
        )
        self._minutes = minutes[:flights]
        # Stops are stretched so that every aircraft is still flying on the fleet's last day.
        spare = flights * (_MINUTES_A_FLIGHT - _LEAST_STOP) - self._minutes.sum()
        extra = parked - _LEAST_STOP + 1
        self._end = np.cumsum(self._minutes + _LEAST_STOP) + spare * np.cumsum(extra) // extra.sum()
        self._start = self._end - self._minutes
        self._flight_ids = [f"{self.id}-{flight:04d}" for flight in range(1, flights + 1)]
        fitted = [
            replace(
                system, limit=simulation.limit or system.limit, early_rate=simulation.early_removals / 1000
            )
            for system in systems(simulation.systems)
        ]
        self._histories = [(system, live(system, minutes, flights, rng)) for system in fitted]
        places = {name: place for place, name in enumerate(sensors.names)}
        self._signs = [
            (kind, places[name], size * history.wear)
            for system, history in self._histories
            for kind, effects in enumerate((system.drifts, system.roughens))
            for name, size in effects.items()
            if name in places
        ]

    def records(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Yield this aircraft's rows of every table but the readings."""
        rng = self._rng

        def rows(**columns: object) -> pl.DataFrame:
            return pl.DataFrame(columns).select(pl.lit(self.id).alias("aircraft_id"), pl.all())

        def during(flights: np.ndarray) -> pl.Series:
            return _times(self._start[flights] + 1 + rng.integers(self._minutes[flights] - 1))

        yield "aircraft", rows(model=[self._model], build_year=[self._year])
        yield "flights", rows(flight_id=self._flight_ids, start=_times(self._start), end=_times(self._end))
        rates = dict.fromkeys(NUISANCE_CODES, np.full(len(self._minutes), 0.05))
        for system, history in self._histories:
            rates[system.code] = 0.02 + 0.5 * history.wear**3
            if history.failures:
                yield "failures", rows(system=system.name, time=during(np.array(history.failures)))
            for reason, flights in (("unscheduled", history.failures), ("scheduled", history.scheduled)):
                if flights:
                    yield (
                        "removals",
                        rows(system=system.name, time=_times(self._end[flights] + 40), reason=reason),
                    )
            for horizon, expected in history.truth.items():
                yield (
                    "truth",
                    rows(
                        system=system.name,
                        flight_id=self._flight_ids,
                        horizon=horizon,
                        expected=expected,
                        remaining=history.remaining,
                    ),
                )
        for code, rate in rates.items():
            if len(raised := np.repeat(np.arange(len(rate)), rng.poisson(rate))):
                yield "messages", rows(time=during(raised), code=code)

    def readings(self) -> Iterator[pl.DataFrame]:
        """Yield the readings, a few flights at a time."""
        rng, names = self._rng, self._sensors.names
        offset = rng.normal(0, 0.12, len(names))
        recorded = np.flatnonzero(rng.random(len(self._minutes)) >= UNRECORDED_FLIGHTS)
        at_once = max(1, _VALUES_AT_ONCE // (_LONGEST * self._per_minute * len(names)))
        for first in range(0, len(recorded), at_once):
            flights = recorded[first : first + at_once]
            counts = self._minutes[flights] * self._per_minute
            later = np.concatenate([np.arange(count) for count in counts]) * _MINUTE // self._per_minute
            times = _times(np.repeat(self._start[flights], counts), later)
            values = np.concatenate([self._flight(flight, offset) for flight in flights], axis=1)
            columns = [
                pl.Series(name, row, nan_to_null=True) for name, row in zip(names, values, strict=True)
            ]
            yield pl.DataFrame({"aircraft_id": self.id, "time": times}).hstack(columns)

    def _flight(self, flight: int, offset: np.ndarray) -> np.ndarray:
        rng, sensors, minutes = self._rng, self._sensors, self._minutes[flight]
        count = len(sensors.names)
        # The day's weather and load move every sensor, and change how much it varies.
        shift, roughness = offset + rng.normal(0, 0.15, count), rng.lognormal(0, 0.05, count)
        for kind, place, sizes in self._signs:
            (shift, roughness)[kind][place] += sizes[flight]
        phase = np.searchsorted([8, 28, minutes - 30, minutes - 6], np.arange(minutes), side="right") % 4
        standard = (sensors.by_phase + shift[:, None]).take(np.repeat(phase, self._per_minute), axis=1)
        standard += roughness[:, None] * rng.standard_normal(standard.shape, np.float32)
        standard *= sensors.noise[:, None]
        standard += sensors.level[:, None]
        values = standard.astype(np.float32)

        stuck = rng.random(count) < STUCK_SENSORS
        values[stuck] = values[stuck, :1]
        values[rng.random(count) < SILENT_SENSORS] = np.nan
        values.flat[rng.integers(values.size, size=rng.binomial(values.size, DROPPED_VALUES))] = np.nan
        return values
