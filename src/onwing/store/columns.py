"""A wide table of numbers, turned about so that any one column is quick to read and none is held."""

import tempfile
import threading
import weakref
from collections.abc import Iterator

import numpy as np
import polars as pl

from onwing.store.manifest import Shard
from onwing.store.snapshot import Snapshot

# Shards are turned about so many values at a time.
_BATCH_VALUES = 16_000_000
_BYTES = 8


class ColumnFile:
    """A table's ``key`` and the numbers ``names``, by name as from a frame. Null becomes NaN.

    The numbers are in a temporary file without a name, unless they take at most ``most_bytes``.
    """

    def __init__(self, snapshot: Snapshot, table: str, key: str, names: list[str], most_bytes: int) -> None:
        shards, keys, first = snapshot.shards(table), [pl.Series(key, dtype=pl.String)], 0
        self._places = {name: place for place, name in enumerate(names)}
        self._rows = sum(shard.rows for shard in shards)
        self._file, self._lock = tempfile.SpooledTemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        if _BYTES * self._rows * len(names) > most_bytes:
            self._file.rollover()
        for batch in _batches(shards, len(names)):
            values, row = np.full((len(names), sum(shard.rows for shard in batch)), np.nan), 0
            for shard in batch:
                frame = snapshot.scan(table, shard).collect()
                # A slice would keep the whole shard in memory.
                keys.append(pl.Series(key, frame[key].to_list(), pl.String))
                for column in frame:
                    if (place := self._places.get(column.name)) is not None:
                        values[place, row : row + shard.rows] = column.to_numpy()
                row += shard.rows
            for place, own in enumerate(values):
                self._file.seek(_BYTES * (place * self._rows + first))
                self._file.write(own.data)
            first += row
        self._key = pl.concat(keys, rechunk=True)

    def __getitem__(self, name: str) -> pl.Series:
        if name == self._key.name:
            return self._key
        values = np.empty(self._rows)
        with self._lock:
            self._file.seek(_BYTES * self._places[name] * self._rows)
            self._file.readinto(values.data)
        return pl.Series(values)


def _batches(shards: list[Shard], width: int) -> Iterator[list[Shard]]:
    batch: list[Shard] = []
    for shard in shards:
        if batch and width * (shard.rows + sum(own.rows for own in batch)) > _BATCH_VALUES:
            yield batch
            batch = []
        batch.append(shard)
    yield batch
