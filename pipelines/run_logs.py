"""Syncing a run's own log once, at its end. SQLite would do so hundreds of times, which takes seconds.

A power cut before that can damage only this log. The run is then listed as unfinished, so the next
command checks its log; see :func:`onwing.pipelines.home.history`.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Engine, event

from onwing.store.files import sync_file

_RUN_LOG = re.compile(r"/history/runs/[0-9a-f-]{36}\.db$")


@contextmanager
def synced_at_end() -> Iterator[None]:
    logs: set[str] = set()

    def on_connect(connection: object, _: object) -> None:
        if isinstance(connection, sqlite3.Connection):
            _, _, path = connection.execute("PRAGMA database_list").fetchone()
            if _RUN_LOG.search(Path(path).as_posix()):
                connection.execute("PRAGMA synchronous = OFF")
                logs.add(path)

    event.listen(Engine, "connect", on_connect)
    try:
        yield
    finally:
        event.remove(Engine, "connect", on_connect)
        for path in logs:
            # The UI may have deleted the run.
            with suppress(FileNotFoundError):
                sync_file(Path(path))
