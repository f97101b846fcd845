"""The SQL for the rows that a gate must see of a table in blocks. Kept shards have passed it already."""

from collections.abc import Iterable, Iterator

from onwing.sql import identifier
from onwing.store.manifest import Shard
from onwing.store.snapshot import Snapshot, read_query
from onwing.tables import TABLES

# DuckDB holds about 5 kB for each column of each file that one query unites.
COLUMNS_AT_ONCE = 60_000
# Each of its threads holds about 50 kB for each column that a query computes with.
WIDEST_QUERY = 8192


def narrow(snapshot: Snapshot, table: str) -> str:
    """Return the declared columns of the new shards, and one kept row to show that the table has rows."""

    def rows(shards: Iterable[Shard]) -> str:
        paths = [snapshot.path(table, shard, checked=False) for shard in shards]
        return read_query(table, paths, only_declared=True)

    new = rows(filter(snapshot.is_new, snapshot.shards(table)))
    if kept := [shard for shard in snapshot.shards(table) if not snapshot.is_new(shard)]:
        return f"({new}) UNION ALL ({rows([max(kept, key=lambda shard: shard.rows)])} LIMIT 1)"
    return new


def wide(snapshot: Snapshot, table: str) -> Iterator[str]:
    """Yield the new shards with their undeclared columns, a part at a time."""
    declared = TABLES[table].schema
    new = [own for own in snapshot.shards(table) if snapshot.is_new(own) and own.columns > len(declared)]
    step = max(1, COLUMNS_AT_ONCE // max((shard.columns for shard in new), default=1))
    for first in range(0, len(new), step):
        shards = new[first : first + step]
        query = read_query(table, [snapshot.path(table, shard) for shard in shards])
        if max(shard.columns for shard in shards) <= WIDEST_QUERY:
            yield query
            continue
        names = (name for shard in shards for name in snapshot.as_stored(table, shard).collect_schema())
        others = [name for name in dict.fromkeys(names) if name not in declared]
        # In a power of two of hands, each gets every kind of column. A row may count in several.
        hands = 1 << (len(others) // WIDEST_QUERY).bit_length()
        for hand in range(hands):
            yield f"SELECT {', '.join(map(identifier, [*declared, *others[hand::hands]]))} {query}"
