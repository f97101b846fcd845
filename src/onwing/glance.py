"""Telling cheaply that input has arrived. Unlike the stamp of ``extract``, it may miss a correction."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from onwing.databases.inputs import table_stamp
from onwing.databases.pieces import dated_column
from onwing.databases.relations import Relation, login_for
from onwing.databases.sessions import session
from onwing.inputs import file_inputs
from onwing.settings import Settings
from onwing.store.manifest import fingerprint

# These are told by their files, since to open one may keep its writer out.
_IN_FILES = {"sqlite": "-wal", "duckdb": ".wal"}


@dataclass(frozen=True)
class Glance:
    """``files`` has each file's size and times, the time of its last change first."""

    stamp: str
    files: dict[str, tuple[int, int, int]]
    asked_a_server: bool


def glance(folder: Path, settings: Settings, since: datetime | None) -> Glance:
    """Look at the input. No file is read, and a server only counts the readings ``since`` a time."""
    source, files, answers = settings.source, {}, []
    for path in (each.path for each in file_inputs(folder, settings)):
        status = path.stat()
        # A name need not be UTF-8.
        files[ascii(os.fspath(path))] = status.st_ctime_ns, status.st_mtime_ns, status.st_size
    for table in sorted(source.tables.keys() - source.files.keys()):
        login = login_for(folder, source, source.tables[table])
        if suffix := _IN_FILES.get(login.url.drivername):
            for path in (login.file, Path(f"{login.file}{suffix}")):
                # A reader may create an empty log, or alter a change time.
                if path.exists() and (status := path.stat()).st_size:
                    files[ascii(os.fspath(path))] = status.st_mtime_ns, status.st_mtime_ns, status.st_size
        elif table == "readings":
            answers.append(_recent_readings(folder, settings, since))
        else:
            answers.append(table_stamp(folder, settings, table))
    return Glance(fingerprint(files, answers, source, settings.sensors), files, bool(answers))


def _recent_readings(folder: Path, settings: Settings, since: datetime | None) -> object:
    where = settings.source.tables["readings"]
    with (
        session() as own,
        own.using(login_for(folder, settings.source, where), "source.readings") as database,
    ):
        relation = Relation.find(database, "readings", settings)
        dated = dated_column(relation.columns, where)
        recent = (
            f"WHERE {dated.sql} >= TIMESTAMP '{since:%Y-%m-%d} 00:00:00'"
            if since and dated.holds_times
            else ""
        )
        return database.frame(f"SELECT {database.key('COUNT(*)')} AS n FROM {relation.sql} {recent}").item()
