"""The rows that a gate must see of a table in blocks. Kept shards have passed it already."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from onwing.checks.expectations import Expectation
from onwing.store.manifest import Shard
from onwing.store.snapshot import Snapshot, read_query
from onwing.tables import TABLES
from onwing.tables.schema import Bound


def narrow(snapshot: Snapshot, table: str) -> str:
    """Return SQL for the new shards' declared columns, and one kept row to show that the table has rows."""

    def rows(shards: Iterable[Shard]) -> str:
        paths = [snapshot.path(table, shard, checked=False) for shard in shards]
        return read_query(table, paths, only_declared=True)

    new = rows(filter(snapshot.is_new, snapshot.shards(table)))
    if kept := [shard for shard in snapshot.shards(table) if not snapshot.is_new(shard)]:
        return f"({new}) UNION ALL ({rows([max(kept, key=lambda shard: shard.rows)])} LIMIT 1)"
    return new


def out_of_bounds(
    snapshot: Snapshot, expectations: list[Expectation]
) -> Iterator[tuple[Expectation, pl.DataFrame]]:
    """Yield the new rows that break each ``bound``, a shard at a time.

    DuckDB would take most of a millisecond, and 50 kB, for each of perhaps 100,000 columns.
    """
    bounds = {e: e.bound for e in expectations if e.bound}
    for table in {e.table for e in bounds}:
        declared = TABLES[table].schema
        for shard in filter(snapshot.is_new, snapshot.shards(table)):
            frame = snapshot.as_stored(table, shard).collect()
            numbers = [column for column in frame if column.dtype.is_float() and column.name not in declared]
            for expectation, bound in bounds.items():
                if expectation.table == table and (rows := _breaking(numbers, bound, frame.height)).any():
                    yield expectation, pl.DataFrame([frame[name] for name in declared]).filter(rows)


def _breaking(numbers: list[pl.Series], bound: Bound, height: int) -> np.ndarray:
    """A column's sum, or its least value, shows whether its rows need a look."""
    rows = np.zeros(height, bool)
    for column in (own for own in numbers if own.name.startswith(bound.prefix) and own.count()):
        if bound.low is None and not math.isfinite(column.sum()):
            rows |= (~column.alias("").is_finite()).fill_null(False).to_numpy()
        elif bound.low is not None and column.min() < bound.low:  # type: ignore[operator]
            rows |= column.to_numpy() < bound.low
    return rows
