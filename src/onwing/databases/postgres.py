"""PostgreSQL 14 or later, through ADBC."""

import dataclasses
import os
import re
from urllib.parse import quote, urlencode

import pyarrow as pa
from adbc_driver_postgresql import StatementOptions, dbapi

from onwing.databases.adbc import Adbc
from onwing.databases.base import NOTHING, Column, column_of

# Without keepalives, a network that drops packets is waited on for hours.
_OPTIONS = {
    "application_name": "onwing",
    "connect_timeout": "15",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
}
_SESSION = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO';
    SET LOCAL client_encoding = 'UTF8';
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL jit = off
"""
# libpq gives no code for a connection that fails, or for an error in the middle of a result.
_REFUSED = re.compile(r"password|authentication|does not exist|pg_hba|permission denied|invalid|certificate")
_DROPPED = re.compile(
    r"closed the connection|terminating connection|connection to server|no connection"
    r"|could not (receive|send)|SSL (SYSCALL|connection|error)|conflict with recovery"
    r"|SQLSTATE: (08|57P0)|^IO: Failed to prepare"
)
# PostgreSQL's own hash of these ignores a number's sign, or folds its two halves into one.
_SENT = {
    "numeric": "numeric_send",
    "int8": "int8send",
    "timestamp": "timestamp_send",
    "timestamptz": "timestamptz_send",
}


class Postgres(Adbc):
    catalogue = """
        SELECT nspname::text, relname::text, pg_table_is_visible(c.oid)::int
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
          AND nspname !~ '^pg_' AND nspname <> 'information_schema'
          AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
    """
    # Otherwise the planner expects a day for every time, and sorts all the rows, whole, at twice the cost.
    before_grouping = "OFFSET 0"

    def open(self) -> None:
        url = self.login.url
        password = url.password or os.environ.get(self.login.variable)
        parts = {"host": url.host, "port": url.port, "dbname": url.database, "user": url.username}
        parts["password"] = password
        options = _OPTIONS | {key: value for key, value in parts.items() if value} | dict(url.query)
        uri = "postgresql://?" + urlencode(options, quote_via=quote, errors="surrogateescape")
        self.begin(dbapi.connect(uri, autocommit=True), _SESSION)

    def block_options(self, rows: int) -> dict[str, str]:
        return {StatementOptions.BATCH_SIZE_HINT_BYTES.value: str(min(100 * rows, 2**24))}

    def columns(self, relation: str) -> list[Column]:
        return list(map(_column, self.schema(relation)))

    def may_pass(self, error: Exception) -> bool:
        if "Failed to connect" in str(error):
            return not _REFUSED.search(str(error))
        return bool(_DROPPED.search(str(error)))

    def cell(self, column: Column, as_text: bool, mark: str) -> str:
        if column.kind == "decimal":
            number = f"{column.sql}::numeric"
            return f"trim_scale(nullif({number}, 'NaN'))::text" if as_text else f"{number}::float8"
        return f"{column.sql}::text" if column.kind in ("text", "other") else column.sql

    def key(self, expression: str) -> str:
        return f"coalesce(({expression})::text, '{NOTHING}') COLLATE \"C\""

    def checksum(self, columns: list[Column]) -> str:
        # With a seed of 0, a float's zero would have the hash of null.
        row = f"hash_record_extended(ROW({', '.join(map(_hashed, columns))}), 6364136223846793005)"
        # That is linear in its fields' hashes, so in a sum two rows could swap a value unseen.
        # As another hash's seed, all 64 bits are mixed.
        return f"hashint4extended(0, {row})"


def _column(field: pa.Field) -> Column:
    column = column_of(field)
    native = (field.metadata or {}).get(b"POSTGRESQL:type", b"").decode()
    native = getattr(field.type, "type_name", native)
    return dataclasses.replace(
        column, native=native, kind="decimal" if native in ("numeric", "money") else column.kind
    )


def _hashed(column: Column) -> str:
    if column.native in _SENT:
        return f"{_SENT[column.native]}({column.sql})"
    if column.native in ("float4", "float8", "int2", "int4", "bool", "date"):
        return column.sql
    return f'{column.sql}::text COLLATE "C"'
