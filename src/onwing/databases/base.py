"""What every kind of database provides: one read-only snapshot, and its own way of saying a few things."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl
import pyarrow as pa
from sqlalchemy import URL

from onwing import sql
from onwing.errors import InputError
from onwing.sources.typed import frame_of

# In a piece's name, for an aircraft or a day that is null.
NOTHING = "(none)"

Kind = Literal["float", "integer", "decimal", "time", "zoned", "text", "other"]


class Interrupted(InputError):
    """The database could not be reached, or went away. Another attempt may succeed."""


@dataclass(frozen=True)
class Login:
    """How to reach a database. ``variable`` names the environment variable that holds its password."""

    url: URL
    folder: Path
    variable: str

    @property
    def file(self) -> Path:
        path = self.folder / (self.url.database or "")
        if not path.is_file():
            raise InputError(
                f"{path} does not exist. An absolute path has four slashes: {self.url.drivername}:////..."
            )
        return path.absolute()


@dataclass(frozen=True)
class Column:
    """``sql`` is how a query refers to it, and ``native`` is the database's name for its type."""

    name: str
    sql: str
    kind: Kind
    native: str = ""

    @property
    def holds_times(self) -> bool:
        return self.kind in ("time", "zoned")


class Database(ABC):
    """A read-only connection, whose queries all see the database as it stood at one moment.

    A subclass connects in :meth:`open`, and leaves in ``closing`` whatever must be closed.
    """

    # The driver's exceptions.
    errors: tuple[type[Exception], ...]
    # Gives the schema and name of each table and view, and 1 if the name is enough to find it.
    catalogue: str
    first_rows = "LIMIT {}"
    # Ends the query that hashes each row, before the rows are grouped.
    before_grouping = ""

    def __init__(self, login: Login, closing: ExitStack) -> None:
        self.login, self.closing = login, closing

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def blocks(self, query: str, rows: int) -> Iterator[pa.RecordBatch | pa.Table]:
        """Yield a query's result, about so many rows at a time."""

    @abstractmethod
    def columns(self, relation: str) -> list[Column]: ...

    @abstractmethod
    def may_pass(self, error: Exception) -> bool:
        """Say whether another attempt, on a new connection, may not meet this error."""

    @abstractmethod
    def cell(self, column: Column, as_text: bool, mark: str) -> str:
        """Return SQL for a column as numbers, times or text that the readers of files understand.

        An id is wanted ``as_text``. A number that has to travel as text takes the decimal ``mark``.
        """

    @abstractmethod
    def key(self, expression: str) -> str:
        """Return SQL for a value as text that is never null, and is compared byte for byte."""

    @abstractmethod
    def checksum(self, columns: list[Column]) -> str | None:
        """Return SQL for a whole number that any change to a row changes, if the database has a hash."""

    def day(self, time: Column) -> str:
        """Return SQL for what the times of one day have in common. Any rule is right if it is kept to."""
        if time.holds_times:
            return f"CAST({time.sql} AS DATE)"
        return f"SUBSTR({self.key(time.sql)}, 1, 10)" if time.kind == "text" else self.key("NULL")

    def frame(self, query: str) -> pl.DataFrame:
        """Return a small result whole. It has no columns if it has no rows."""
        frames = [frame_of(block) for block in self.blocks(query, 100_000) if block.num_rows]
        return pl.concat(frames) if frames else pl.DataFrame()


def column_of(field: pa.Field) -> Column:
    """Describe a column by the Arrow type that it comes as."""
    tests: dict[Kind, bool] = {
        "float": pa.types.is_floating(field.type),
        "integer": pa.types.is_integer(field.type) or pa.types.is_boolean(field.type),
        "decimal": pa.types.is_decimal(field.type),
        "zoned": bool(getattr(field.type, "tz", None)),
        "time": pa.types.is_timestamp(field.type) or pa.types.is_date(field.type),
        "text": field.type in (pa.string(), pa.large_string(), pa.string_view()),
        "other": True,
    }
    kind = next(kind for kind, passed in tests.items() if passed)
    return Column(field.name, reference(field.name), kind, str(field.type))


def reference(name: str) -> str:
    """Refer to a column of the relation that is being read, which is always called ``src``."""
    return f"src.{sql.identifier(name)}"
