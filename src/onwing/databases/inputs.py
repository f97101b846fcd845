"""The small tables of a database, which every run reads whole."""

import functools
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from onwing.databases.feed import database_feed
from onwing.databases.relations import Relation, login_for
from onwing.databases.sessions import session
from onwing.errors import InputError
from onwing.settings import Settings
from onwing.sources.base import Batch, Input
from onwing.sources.files import numbered
from onwing.sources.tabular import type_cells
from onwing.store.blocks import hashed
from onwing.store.manifest import fingerprint


def database_inputs(folder: Path, settings: Settings) -> list[Input]:
    """Return the tables that come from a database, other than the readings."""
    return [
        Input(table, where.table or "query", functools.partial(_batches, folder, settings, table))
        for table, where in settings.source.tables.items()
        if where.in_database and table != "readings"
    ]


def database_stamp(folder: Path, settings: Settings) -> str:
    """Fingerprint the rows of every table that comes from a database."""
    stamps: list[object] = []
    for table, where in settings.source.tables.items():
        if where.in_database and table == "readings":
            stamps.append(database_feed(folder, settings).stamps({}))
        elif where.in_database:
            stamps.append(table_stamp(folder, settings, table))
    return fingerprint(stamps)


def table_stamp(folder: Path, settings: Settings, table: str) -> object:
    """Hash the rows of one of the small tables."""
    cells = _cells(folder, settings, table)
    return [str(cells.schema), hashed(cells.with_row_index("")).sum()]


def _cells(folder: Path, settings: Settings, table: str) -> pl.DataFrame:
    def read() -> pl.DataFrame:
        relation = Relation.find(database, table, settings)
        return relation.checked(relation.whole())

    login = login_for(folder, settings.source, settings.source.tables[table])
    with session() as own, own.using(login, f"source.{table}") as database:
        return own.once(table, read)


def _batches(folder: Path, settings: Settings, table: str) -> Iterator[Batch]:
    cells, how = numbered([_cells(folder, settings, table)]), settings.source
    try:
        yield from type_cells(cells, table, how.tables[table], how, settings.sensors.ignore)
    except InputError as error:
        raise InputError(f"source.{table} cannot be read: {error}") from None
