"""What the databases that are reached through ADBC share."""

from abc import abstractmethod
from collections.abc import Iterator

import pyarrow as pa
from adbc_driver_manager import dbapi

from onwing.databases.base import Database


class Adbc(Database):
    errors = (dbapi.Error, OSError, pa.ArrowException)

    def begin(self, connection: dbapi.Connection, script: str) -> None:
        """Take over a connection, and start its snapshot with a script."""
        self._connection = self.closing.enter_context(connection)
        self._cursor().executescript(script)

    def _cursor(self) -> dbapi.Cursor:
        return self.closing.enter_context(self._connection.cursor())

    @abstractmethod
    def block_options(self, rows: int) -> dict[str, str]:
        """Return the driver's options for blocks of about so many rows."""

    def blocks(self, query: str, rows: int) -> Iterator[pa.RecordBatch]:
        with self._cursor() as cursor:
            cursor.adbc_statement.set_options(**self.block_options(rows))
            cursor.execute(query)
            yield from cursor.fetch_record_batch()

    def schema(self, relation: str) -> pa.Schema:
        with self._cursor() as cursor:
            cursor.execute(f"SELECT * FROM {relation} LIMIT 0")
            return cursor.fetch_arrow_table().schema
