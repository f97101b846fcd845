"""One input table in a database: finding it, and selecting its cells."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from onwing import sql
from onwing.databases.base import Column, Database, Login
from onwing.errors import InputError
from onwing.settings import Settings, Source, TableSource
from onwing.settings.urls import parse_url
from onwing.sources.base import BATCH_VALUES
from onwing.sources.columns import LONG, OPTIONAL, REQUIRED, match_columns, part
from onwing.sources.names import is_identifier, plain, sensor_key
from onwing.sources.typed import frame_of

_IDS = ("flight_id", "aircraft_id", "system", "code", "position", "serial", "serial_on", "reason", "sensor")
_NUMBER_WITH_COMMA = r"^[-+\u2212\d.,'\s]*,\d[\d.,\s]*([eE][-+]?\d+)?$"


def login_for(folder: Path, source: Source, where: TableSource) -> Login:
    return Login(parse_url(where.url or source.url or ""), folder, where.password_env or source.password_env)


def tables_of(database: Database) -> dict[str, tuple[str, str]]:
    """Map the shortest name of each table and view that may be read to its schema and its own name."""
    rows = sorted(database.frame(database.catalogue).rows())
    return {name if at_hand else f"{schema}.{name}": (schema, name) for schema, name, at_hand in rows}


def quoted(schema: str, name: str) -> str:
    return f"{sql.identifier(schema)}.{sql.identifier(name)} src"


def _find(database: Database, wanted: str) -> str:
    """Look a name up in the catalogue, so that it is never run as SQL and its case need not be known."""
    tables = tables_of(database)
    names = {".".join(place): place for place in tables.values()} | tables
    alike = {place for name, place in names.items() if name.casefold() == wanted.replace('"', "").casefold()}
    if wanted in names or len(alike) == 1:
        return quoted(*names.get(wanted) or alike.pop())
    close = [name for name, (_, own) in tables.items() if own.casefold() == wanted.casefold()]
    close = close or difflib.get_close_matches(wanted, tables, n=1)
    hint = f"; did you mean {close[0]!r}" if close else ""
    raise InputError(f"there is no table or view {wanted!r} that may be read{hint}{'?' * bool(hint)}")


def _worth_reading(names: list[str], table: str, ignore: tuple[str, ...]) -> set[str]:
    """Leave in the database the columns that could make no difference, given onwing's names for them."""
    halves = {name for name in names if name.startswith(part(""))}
    is_long = "value" in names and bool(halves or "sensor" in names)
    own = {*REQUIRED[table], *OPTIONAL.get(table, ()), *(LONG if is_long else ()), *halves}
    needed = {name for name in names if name in own or plain(name) == "DATE"}
    if table not in ("readings", "aircraft"):
        return needed
    ignored = set(map(sensor_key, ignore)) if table == "readings" else set()
    # In long readings, a column such as engine_id may tell sensors apart.
    others = (name for name in names if is_long or not is_identifier(name))
    return needed | {name for name in others if sensor_key(name) not in ignored}


@dataclass(frozen=True)
class Relation:
    """A table, view or query. ``columns`` holds those that are read, by onwing's names for them.

    ``unread`` names the others.
    """

    database: Database
    sql: str
    columns: dict[str, Column]
    mark: str | None = None
    unread: tuple[str, ...] = ()

    @classmethod
    def find(cls, database: Database, table: str, settings: Settings) -> Self:
        where = settings.source.tables[table]
        # The query may end in a comment.
        query = (where.query or "").strip().rstrip(";")
        relation = f"(\n{query}\n) src" if query else _find(database, where.table or "")
        found = database.columns(relation)
        names = match_columns([column.name for column in found], table, where.columns)
        read = _worth_reading(list(names.values()), table, settings.sensors.ignore)
        columns = {names[c.name]: c for c in found if names.get(c.name) in read}
        unread = tuple(name for name in names.values() if name not in read)
        return cls(database, relation, columns, where.decimal or settings.source.decimal, unread)

    def cell(self, ours: str) -> str:
        return self.database.cell(self.columns[ours], ours in _IDS, self.mark or ".")

    def select(self, clauses: str = "", first: Mapping[str, str] = {}) -> Iterator[pl.DataFrame]:
        """Yield the cells under the database's own names, after the expressions in ``first``."""
        cells = {**first, **{column.name: self.cell(ours) for ours, column in self.columns.items()}}
        listed = ", ".join(f"{cell} AS c{number}" for number, cell in enumerate(cells.values()))
        query = f"SELECT {listed} FROM {self.sql} {clauses}"
        # A tenth of a batch, since text takes more room than numbers.
        for block in self.database.blocks(query, BATCH_VALUES // 10 // len(cells)):
            if block.num_rows:
                yield frame_of(block.rename_columns(list(cells)))

    def whole(self, clauses: str = "") -> pl.DataFrame:
        frames = list(self.select(clauses))
        names = [column.name for column in self.columns.values()]
        return pl.concat(frames) if frames else pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def checked(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Refuse a comma in a number until the decimal mark is set.

        A file's is told from all its numbers, but here that would depend on which days are read.
        """
        for ours, column in self.columns.items():
            cells = frame[column.name].alias("cell")
            if self.mark or ours in _IDS or cells.dtype != pl.String:
                continue
            cells = cells.filter(cells.str.contains(",", literal=True))
            for cell in cells.filter(cells.str.contains(_NUMBER_WITH_COMMA)).head(1):
                raise InputError(
                    f"the comma in {column.name} {cell[:60]!r} could be a decimal mark or group thousands. "
                    'Set decimal = "," or "." under [source] in fleet.toml.'
                )
        return frame
