"""The flights as ``extract`` knows them, by which it lays readings out so that ``star`` need not copy them.

``star`` decides each reading's flight for itself, so a timetable that is wrong or empty costs only time.
"""

import numpy as np
import polars as pl

from onwing.sources.names import fold

# The spell of an aircraft's readings before its first flight.
_BEFORE = -1


class Timetable:
    """Numbers the spells: flight ``n`` is ``2n``, and the stop after it is ``2n + 1``."""

    def __init__(self, flights: pl.DataFrame) -> None:
        folded = {name: fold(name) for name in flights["aircraft_id"].unique()}
        aircraft = pl.col("aircraft_id").replace_strict(folded, return_dtype=pl.String)
        flights = flights.filter(pl.col("start") < pl.col("end")).with_columns(aircraft)
        flights = flights.sort("aircraft_id", "start", "end", "flight_id").with_row_index("place")
        self._ids = flights["flight_id"]
        self._starts, self._ends = (flights[name].dt.epoch("us").to_numpy() for name in ("start", "end"))
        places = flights.group_by("aircraft_id").agg(first=pl.min("place"), last=pl.max("place"))
        self._places = {name: (first, last + 1) for name, first, last in places.iter_rows()}

    def spells(self, readings: pl.DataFrame) -> np.ndarray:
        """Return each row's spell. It is quick where each aircraft's rows lie together."""
        times, spells = readings["time"].dt.epoch("us").to_numpy(), np.full(readings.height, _BEFORE)
        runs, stop = readings["aircraft_id"].rle().struct.unnest(), 0
        for length, name in runs.iter_rows():
            rows, stop = slice(stop, stop + length), stop + length
            if places := self._places.get(fold(name)):
                begun = np.searchsorted(self._starts[slice(*places)], times[rows], side="right")
                flights = places[0] + begun - 1
                spells[rows] = np.where(
                    begun > 0, 2 * flights + (times[rows] >= self._ends[flights]), _BEFORE
                )
        return spells

    def flight_ids(self, spells: np.ndarray) -> pl.Series:
        """Return the flight of each spell, or null for a stop."""
        return self._ids.gather(pl.Series(spells // 2).set(pl.Series(spells % 2 == 1), None))

    def last_flight_rows(self, frames: list[pl.DataFrame]) -> int:
        """Count the rows at the end of some frames that are of one flight, which may go on in the next."""
        last = frames[-1][-1:]
        (spell,), rows = self.spells(last), 0
        for frame in reversed(frames) if spell % 2 == 0 else ():
            times = frame["time"].dt.epoch("us")
            own = times.is_between(self._starts[spell // 2], self._ends[spell // 2], closed="left")
            others = (~own | (frame["aircraft_id"] != last["aircraft_id"][0])).arg_true()
            if len(others):
                return rows + frame.height - 1 - others[-1]
            rows += frame.height
        return rows
