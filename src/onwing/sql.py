"""DuckDB connections, and quoting for the names and values that go into SQL text."""

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """Open an in-memory database that works in UTC and never downloads an extension."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def double(value: float) -> str:
    """Spell a float so that DuckDB reads the same bits: without an exponent it would be a DECIMAL."""
    spelled = repr(float(value))
    return spelled if "e" in spelled else f"{spelled}e0"
