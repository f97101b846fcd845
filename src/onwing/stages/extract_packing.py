"""Packing frames of readings, as they come, into the rows of one shard after another."""

import collections
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from onwing.settings import Sensors
from onwing.sources.base import KEYS
from onwing.sources.names import sensor_key
from onwing.sources.timetable import Timetable
from onwing.sources.validity import with_invalid_marked
from onwing.store import blocks
from onwing.store.stacking import stacked


class Rows(NamedTuple):
    """Readings, with each row's source. They are marked once their invalid values are NaN."""

    frame: pl.DataFrame
    sources: pl.Series
    is_marked: bool = False

    def slice(self, offset: int, length: int | None = None) -> "Rows":
        return Rows(self.frame.slice(offset, length), self.sources.slice(offset, length), self.is_marked)


class Packer:
    """Holds rows until they fill a shard. There, a sensor has the first spelling that came."""

    def __init__(self, timetable: Timetable) -> None:
        self._timetable = timetable
        self._held: list[Rows] = []
        self._height = 0
        self._names: dict[str, str] = {}

    def packs(self, every: Iterable[Rows]) -> Iterator[list[Rows]]:
        for rows in every:
            yield from self.add(rows)
        yield from self.rest()

    def add(self, rows: Rows) -> Iterator[list[Rows]]:
        """Hold some rows, and yield the shards that this fills."""
        frame = rows.frame.clone()
        if tuple(frame.columns[:2]) != KEYS:
            frame = pl.DataFrame([*(frame[name] for name in KEYS), *(c for c in frame if c.name not in KEYS)])
        keys = list(map(sensor_key, frame.columns))
        if (self._height + frame.height) * len(self._names.keys() | keys) > 1.5 * blocks.BLOCK_VALUES:
            yield from self._whole_flights() if self._names.keys() == set(keys) else self.rest()
        frame.columns = list(map(self._names.setdefault, keys, frame.columns))
        self._held.append(rows._replace(frame=frame))
        self._height += frame.height
        if self._height * len(self._names) >= 0.75 * blocks.BLOCK_VALUES:
            yield from self._whole_flights()

    def rest(self) -> Iterator[list[Rows]]:
        held, self._held, self._height, self._names = self._held, [], 0, {}
        if held:
            yield held

    def _whole_flights(self) -> Iterator[list[Rows]]:
        """Yield what is held, but for a flight at its end, unless that is most of it."""
        tail = self._timetable.last_flight_rows([rows.frame for rows in self._held])
        if not 0 < tail <= self._height / 2:
            yield from self.rest()
            return
        full, self._held, self._height = self._held, [], tail
        while tail:
            rows = full.pop()
            cut = max(rows.frame.height - tail, 0)
            self._held.insert(0, rows.slice(cut))
            full += [rows.slice(0, cut)] if cut else []
            tail -= rows.frame.height - cut
        self._names = {sensor_key(name): name for rows in self._held for name in rows.frame.columns}
        yield full


def joined(pack: list[Rows], settings: Sensors) -> Rows:
    """Return a pack as one frame, marked."""
    # Sentinels are told in a column's own precision, so only frames of one schema are joined first.
    # A shard may have widened that, so rows that come from one are not judged again.
    alike = collections.defaultdict(list)
    for rows in pack:
        alike[rows.is_marked, tuple(rows.frame.columns), tuple(rows.frame.dtypes)].append(rows)
    frames = []
    for group in alike.values():
        frame = pl.concat([rows.frame for rows in group])
        frames.append(frame if group[0].is_marked else with_invalid_marked(frame, settings))
    sources = pl.concat(rows.sources for group in alike.values() for rows in group)
    return Rows(stacked(frames), sources, is_marked=True)
