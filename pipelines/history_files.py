"""Setting aside what is damaged in Dagster's folder. It holds no results, so a run goes on without it."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from onwing.progress import log

# Of a larger database only the header and the schema are read, which still shows one that was cut short.
CHECKED_BYTES = 100_000_000
SHARED = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")


def set_aside_damaged(home: Path, names: Iterable[str]) -> None:
    for path in (home / name for name in names):
        if path.exists() and _is_damaged(path):
            for own in (path.with_name(path.name + ending) for ending in ("-wal", "-shm", "-journal", "")):
                if own.exists():
                    own.replace(own.with_name(f"{own.name}.damaged"))
            log.warning("%s is damaged, and is started afresh. Past runs are lost, and no results.", path)


def _is_damaged(path: Path) -> bool:
    is_small = path.stat().st_size <= CHECKED_BYTES
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                return True
            return is_small and database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
