"""The flights as ``extract`` knows them, by which it lays readings out so that ``star`` need not copy them.

``star`` decides each reading's flight for itself, so a timetable that is wrong or empty costs only time.
"""

import itertools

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
        end = pl.min_horizontal("end", pl.col("start").shift(-1).over("aircraft_id"))
        # When each spell begins.
        self._edges = flights.select("start", end).select(pl.all().dt.epoch("us")).to_numpy().ravel()
        places = flights.group_by("aircraft_id").agg(first=pl.min("place"), last=pl.max("place"))
        self._spells = {name: (2 * first, 2 * last + 2) for name, first, last in places.iter_rows()}

    def spells(self, readings: pl.DataFrame) -> np.ndarray:
        """Return each row's spell. It is quick where each aircraft's rows lie together, in order."""
        times, spells = readings["time"].dt.epoch("us").to_numpy(), np.full(readings.height, _BEFORE)
        lengths = readings["aircraft_id"].rle().struct[0].to_numpy().astype(np.int64)
        firsts = np.union1d(lengths.cumsum() - lengths, np.flatnonzero(times[1:] < times[:-1]) + 1)
        runs = itertools.pairwise([*firsts, readings.height])
        for name, (first, stop) in zip(readings["aircraft_id"].gather(firsts), runs, strict=True):
            low, high = self._spells.get(fold(name), (0, 0))
            begun, last = low + np.searchsorted(self._edges[low:high], times[[first, stop - 1]], side="right")
            opens = np.searchsorted(times[first:stop], self._edges[begun:last])
            own = np.arange(begun - 1, last)
            own[own < low] = _BEFORE
            spells[first:stop] = np.repeat(own, np.diff(opens, prepend=0, append=stop - first))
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
            own = times.is_between(self._edges[spell], self._edges[spell + 1], closed="left")
            others = (~own | (frame["aircraft_id"] != last["aircraft_id"][0])).arg_true()
            if len(others):
                return rows + frame.height - 1 - others[-1]
            rows += frame.height
        return rows
