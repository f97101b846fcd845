"""A made-up fleet whose readings look recorded, at one a second.

Of every eight channels, two have full precision, five are quantised as by a 12-bit converter, and one
is a switch. They follow the flight's profile, drift from flight to flight, and drop out now and then.
Recorders run on the ground for a few minutes too, and one flight in fifty has no readings.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

FIRST_DAY, MINUTE, HOUR = 1_735_689_600, 60, 3600
SHORTEST, LONGEST, TAXI = 35 * MINUTE, 200 * MINUTE, 3 * MINUTE
SYSTEMS = ("bleed", "fuel pump", "hydraulics")


def times(seconds: np.ndarray) -> pl.Series:
    return pl.Series(seconds * 1_000_000).cast(pl.Datetime("us", "UTC"))


@dataclass(frozen=True)
class Recorded:
    """About so many ``values`` in all. The seed also decides how many sensors and aircraft share them."""

    values: int
    seed: int

    @property
    def name(self) -> str:
        return f"{self.values}-{self.seed}"

    @property
    def sensors(self) -> list[str]:
        return [f"s{number:02}" for number in range(self._random(0).integers(20, 41))]

    def describe(self) -> str:
        return f"{self.values / 1e6:,.0f} M values, {len(self.sensors)} sensors"

    def flights(self) -> pl.DataFrame:
        rng = self._random(1)
        total = self.values / len(self.sensors) / ((SHORTEST + LONGEST) / 2 + 2 * TAXI) / 0.98
        aircraft = max(2, round(total / rng.integers(150, 300)))
        shape = aircraft, round(total / aircraft)
        lengths, stops = rng.integers(SHORTEST, LONGEST, shape), rng.integers(HOUR // 2, 9 * HOUR, shape)
        ends = FIRST_DAY + (lengths + stops).cumsum(axis=1)
        tails, numbers = np.indices(shape).reshape(2, -1)
        return pl.DataFrame(
            {
                "aircraft_id": [f"OW-{tail:03}" for tail in tails],
                "flight_id": [f"F{tail:03}-{number:05}" for tail, number in zip(tails, numbers, strict=True)],
                "start": times((ends - lengths).ravel()),
                "end": times(ends.ravel()),
            }
        )

    def records(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return failures and removals. Some parts come off sound; most that fail come off within a day."""
        rng, failures, removals = self._random(2), [], []
        for (tail,), own in self.flights().group_by("aircraft_id", maintain_order=True):
            ends = own["end"].dt.epoch("s").to_numpy()
            for system in SYSTEMS:
                lives = np.append(rng.integers(2, 12), rng.integers(25, 70, len(ends))).cumsum()
                for end in ends[lives[lives < len(ends) - 5]]:
                    fate = rng.choice(["sound", "failed", "repaired"], p=[0.3, 0.1, 0.6])
                    failures += [(tail, system, end - 10 * MINUTE)] * (fate != "sound")
                    removals += [(tail, system, end + rng.integers(MINUTE, 20 * HOUR))] * (fate != "failed")
        schema = {"aircraft_id": pl.String, "system": pl.String, "time": pl.Int64}
        frames = (pl.DataFrame(rows, schema, orient="row") for rows in (failures, removals))
        return tuple(frame.with_columns(time=times(frame["time"].to_numpy())) for frame in frames)

    def readings(self, taxi: int = TAXI) -> Iterator[pl.DataFrame]:
        """Yield each aircraft's ``aircraft_id``, ``flight_id``, ``time`` and sensors."""
        for number, own in enumerate(self.flights().partition_by("aircraft_id")):
            rng = self._random(3, number)
            own = own.filter(rng.random(own.height) > 0.02)
            starts, ends = (own[name].dt.epoch("s").to_numpy() for name in ("start", "end"))
            sizes = ends - starts + 2 * taxi
            flight = np.repeat(np.arange(own.height), sizes)
            since = np.arange(sizes.sum()) - (sizes.cumsum() - sizes)[flight] - taxi
            # A climb and a descent of a quarter of an hour each.
            height = (np.minimum(since, (ends - starts)[flight] - since) / (15 * MINUTE)).clip(0, 1)
            channels = [self._channel(index, height, sizes, rng) for index in range(len(self.sensors))]
            keys = own.select("aircraft_id", "flight_id")[flight].with_columns(
                time=times(starts[flight] + since)
            )
            yield keys.with_columns(**dict(zip(self.sensors, channels, strict=True)))

    def _channel(
        self, index: int, height: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
    ) -> pl.Series:
        own = self._random(4, index)
        scale, level, noise = 10 ** own.uniform(0, 3), own.uniform(0, 5), 10 ** own.uniform(-3, -1.5)
        if index % 8 == 7:
            return pl.Series((height > own.uniform(0.1, 0.9)).astype(float))
        drift = level + rng.normal(0, 0.004, len(sizes)).cumsum() + rng.normal(0, 0.02, len(sizes))
        values = np.repeat(drift, sizes) + height
        values += noise * rng.standard_normal(len(values), np.float32)
        values = values * scale if index % 4 == 0 else np.rint(values * 512) * (scale / 512)
        if index % 3 == 0:
            for first in rng.integers(0, len(values), len(sizes) // 4):
                values[first : first + rng.integers(1, 10 * MINUTE)] = np.nan
        return pl.Series(values, nan_to_null=True)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])
