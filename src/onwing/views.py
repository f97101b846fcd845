"""The published tables as views, for analysts. They need no lock, and a run never disturbs them."""

from pathlib import Path

import duckdb
import polars as pl

from onwing import sql
from onwing.errors import StoreError
from onwing.fleet import Fleet
from onwing.store.snapshot import Snapshot, read_query
from onwing.store.stacking import stacked
from onwing.tables import TABLES


def view_script(fleet: Fleet) -> str:
    """Return SQL that gives any DuckDB a view of each table, as it is published now."""
    paths: dict[str, list[Path]] = {}
    # Each manifest is read once, so that a stage's tables all come from one run.
    for stage in dict.fromkeys(table.stage for table in TABLES.values()):
        for system in fleet.partitions(stage):
            slot, snapshot = fleet.slot(stage, system), Snapshot()
            if manifest := slot.manifest():
                snapshot.include(slot, manifest, manifest.tables)
                for name, shards in manifest.tables.items():
                    paths.setdefault(name, []).extend(
                        snapshot.path(name, shard, checked=False) for shard in shards
                    )
    if not paths:
        raise StoreError("No table has been published yet; `onwing run` makes them.")
    views = (
        f"CREATE OR REPLACE TEMPORARY VIEW {name} AS {_rows(name, files)};\n"
        for name, files in paths.items()
        if name in TABLES and not name.startswith("input_")
    )
    return "SET TimeZone = 'UTC';\n" + "".join(views)


def _rows(table: str, files: list[Path]) -> str:
    rows, keys = read_query(table, files), ", ".join(map(sql.identifier, TABLES[table].schema))
    if TABLES[table].hides_nan and files:
        return f"SELECT {keys}, nullif(COLUMNS(* EXCLUDE ({keys})), 'NaN') {rows}"
    return rows


def connect(fleet: Fleet) -> duckdb.DuckDBPyConnection:
    """Open an in-memory DuckDB with those views."""
    return sql.connect().execute(view_script(fleet))


def scan(fleet: Fleet, table: str) -> pl.LazyFrame:
    """Return a table, as it is published now, for Polars to read lazily."""
    parts = [TABLES[table].empty().lazy()] if table in TABLES else []
    for snapshot in fleet.snapshots(table):
        parts += [snapshot.scan(table, shard, checked=False) for shard in snapshot.shards(table)]
    return stacked(parts)
