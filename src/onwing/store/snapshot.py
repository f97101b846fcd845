"""Reading a fixed set of tables, and drafting new ones on top of it."""

import copy
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

from onwing import sql
from onwing.errors import DamageError
from onwing.store.manifest import Manifest, Shard
from onwing.store.slot import Slot
from onwing.store.soundness import has_decayed
from onwing.store.stacking import stacked
from onwing.tables import TABLES
from onwing.tables.schema import SQL_TYPES


class Snapshot:
    """Tables as their manifests stood at one moment. Later publishing does not change them."""

    def __init__(self) -> None:
        self._tables: dict[str, tuple[Slot, list[Shard]]] = {}
        self.facts: dict[str, Any] = {}

    def include(self, slot: Slot, manifest: Manifest, tables: Iterable[str]) -> None:
        if damaged := slot.damage(manifest):
            raise _damage(damaged)
        # A table that an earlier release did not have is empty in what it published.
        self._tables |= {name: (slot, manifest.tables.get(name, [])) for name in tables}
        self.facts |= manifest.facts

    def shards(self, table: str) -> list[Shard]:
        return self._tables[table][1]

    def path(self, table: str, shard: Shard, checked: bool = True) -> Path:
        """Return a shard's file, for reading. To have it ``checked`` may mean reading all of it now."""
        path = self._tables[table][0].folder / shard.file
        if checked and has_decayed(path, shard):
            raise _damage(path)
        return path

    def scan(self, table: str, shard: Shard, checked: bool = True) -> pl.LazyFrame:
        rows = self.as_stored(table, shard, checked)
        # A frame's own fill_nan goes by name, and would give a sensor "^a$" the values of "a".
        return rows.with_columns(pl.selectors.float().fill_nan(None)) if TABLES[table].hides_nan else rows

    def as_stored(self, table: str, shard: Shard, checked: bool = True) -> pl.LazyFrame:
        return pl.scan_parquet(self.path(table, shard, checked), glob=False, hive_partitioning=False)

    def frames(self, table: str) -> Iterator[pl.DataFrame]:
        return (self.scan(table, shard).collect() for shard in self.shards(table))

    def head(self, table: str, rows: int = 20) -> pl.DataFrame:
        shards = self.shards(table)
        return self.scan(table, shards[0]).head(rows).collect() if shards else TABLES[table].empty()

    def read(self, table: str) -> pl.DataFrame:
        return stacked([self.empty(table), *self.frames(table)])

    def empty(self, table: str) -> pl.DataFrame:
        """Return all of a table's columns, in an order that does not depend on how it is cut into shards."""
        declared = TABLES[table].empty()
        if not (TABLES[table].others and self.shards(table)):
            return declared
        schemas = [pl.DataFrame(schema=self.scan(table, s).collect_schema()) for s in self.shards(table)]
        found = stacked([declared, *schemas])
        others = found.columns[declared.width :]
        if (listing := TABLES[table].others_listed_in) and self.shards(listing[0]):
            others = self.read(listing[0])[listing[1]].to_list()
        elif TABLES[table].in_blocks:
            others.sort()
        return declared.hstack([found[name] for name in others])

    def database(self, *tables: str) -> duckdb.DuckDBPyConnection:
        """Open an in-memory DuckDB with a view of each table."""
        database = sql.connect()
        for table in tables:
            database.execute(f"CREATE VIEW {table} AS {self.query(table)}")
        return database

    def query(self, table: str) -> str:
        return read_query(table, [self.path(table, shard) for shard in self.shards(table)])

    def is_new(self, shard: Shard) -> bool:
        """Say whether a shard has yet to pass a gate. Only a draft knows of some that have."""
        return True


def _damage(path: Path) -> DamageError:
    return DamageError(f"{path} is missing or damaged; `onwing run` will rebuild it.")


def read_query(table: str, paths: list[Path], only_declared: bool = False) -> str:
    """Return DuckDB's SQL for the rows of some of a table's shards.

    With ``only_declared`` columns, which every shard has, DuckDB need not open them all to plan a query.
    """
    if not paths:
        columns = (f"NULL::{SQL_TYPES[c.type]} AS {sql.identifier(c.name)}" for c in TABLES[table].columns)
        return f"SELECT {', '.join(columns)} LIMIT 0"
    files = ", ".join(map(sql.literal_path, paths))
    # Parquet's statistics leave NaN out; unless told so, DuckDB skips rows that hold one.
    options = f"union_by_name = {not only_declared}, hive_partitioning = false, can_have_nan = true"
    rows = f"FROM read_parquet([{files}], {options})"
    return f"SELECT {', '.join(map(sql.identifier, TABLES[table].schema))} {rows}" if only_declared else rows


class Draft(Snapshot):
    """A stage's output while it is being written, beside the upstream tables that it reads.

    It is written into ``slot``. What was published before is there too, unless it is in ``last``.
    """

    def __init__(self, slot: Slot, tables: list[str], code: str, last: Slot | None = None) -> None:
        super().__init__()
        self.output: dict[str, list[Shard]] = {name: [] for name in tables}
        self.output_facts: dict[str, Any] = {}
        self._slot = slot
        self._code = code
        self._written: set[str] = set()
        self._tables |= {name: (slot, shards) for name, shards in self.output.items()}
        self._last = last or slot
        self._published = self._last.manifest()
        self._previous = _by_origin(self._published)

    def add(self, table: str, frame: pl.DataFrame, origin: str = "", **facts: Any) -> Shard:
        """Write a shard. Give it an ``origin`` for a later run to :meth:`reuse` it by."""
        shard = self._slot.write(table, TABLES[table].conform(frame))
        self._written.add(shard.file)
        return self.keep(table, shard, origin, **facts)

    def adopt(self, table: str, theirs: str, shard: Shard, origin: str, **facts: Any) -> Shard:
        """Add a shard of the table ``theirs`` as it is, where :meth:`add` would write the same rows."""
        own = shard.model_copy(update={"file": shard.file.replace(theirs, table, 1)})
        self._slot.adopt(self.path(theirs, shard), own)
        self._written.add(own.file)
        return self.keep(table, own, origin, **facts)

    def keep(self, table: str, shard: Shard, origin: str, /, **facts: Any) -> Shard:
        """Add a shard that the slot has already, under this origin."""
        shard = shard.model_copy(update={"origin": origin and f"{self._code}:{origin}", "facts": facts})
        self.output[table].append(shard)
        return shard

    @property
    def folder(self) -> Path:
        return self._slot.folder

    def shares(self) -> list[int]:
        return self._slot.shares()

    def take_up(self, share: Slot) -> None:
        """Make what a worker left in its share available to :meth:`reuse`. It has yet to be gated."""
        with share.lock():
            manifest = share.last_readable()
            if manifest is None or share.damage(manifest):
                return
            for origin, found in _by_origin(manifest).items():
                if origin.startswith(f"{self._code}:"):
                    for _, shard in found:
                        self._slot.adopt(share.folder / shard.file, shard)
                        self._written.add(shard.file)
                    self._previous[origin] = found

    def part(self) -> Self:
        """Return a draft of the same stage that has no output yet, for another thread to add to."""
        part = copy.copy(self)
        part.output = {name: [] for name in self.output}
        part._tables = self._tables | {name: (self._slot, shards) for name, shards in part.output.items()}
        return part

    def is_new(self, shard: Shard) -> bool:
        return shard.file in self._written

    def check_kept(self) -> None:
        """Raise if a kept shard was changed during the build, since a new manifest would vouch for it."""
        kept = (shard for shards in self.output.values() for shard in shards if not self.is_new(shard))
        if self._published and (damaged := self._last.damage(self._published, kept)):
            raise _damage(damaged)

    def earlier(self, origin: str) -> Snapshot:
        """Return this stage's tables with only the shards of :meth:`previous`."""
        found, snapshot = self.previous(origin), Snapshot()
        for name in self.output:
            snapshot._tables[name] = self._last, [shard for table, shard in found if table == name]
        return snapshot

    def previous(self, origin: str) -> list[tuple[str, Shard]]:
        """Return the published shards with this origin, if this code made them and all are whole."""
        found = self._previous.get(f"{self._code}:{origin}", [])
        return found if all(self._last.is_whole(shard) for _, shard in found) else []

    def reuse(self, origin: str) -> bool:
        """Keep the published shards with this origin, and say whether there were any."""
        found = self.previous(origin)
        for table, shard in found:
            self.output[table].append(shard)
        return bool(found)


def _by_origin(manifest: Manifest | None) -> dict[str, list[tuple[str, Shard]]]:
    found: dict[str, list[tuple[str, Shard]]] = {}
    for table, shards in manifest.tables.items() if manifest else ():
        for shard in shards:
            found.setdefault(shard.origin, []).append((table, shard))
    return found
