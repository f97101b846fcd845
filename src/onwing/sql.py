"""DuckDB connections, and quoting for the names and values that go into SQL text."""

import glob
import math
import tempfile
import uuid
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """Open an in-memory database that works in UTC and never downloads an extension."""
    # By default, every database would spill into one folder under the working directory.
    spill = Path(tempfile.gettempdir(), f"onwing-{uuid.uuid4().hex}")
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text(value: str) -> str:
    quoted = "'" + value.replace("'", "''") + "'"
    # DuckDB's parser stops at a NUL.
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else quoted


def literal_path(path: Path) -> str:
    """Spell a path so that DuckDB takes it for one file, and not for a pattern."""
    return text(glob.escape(str(path)))


def double(value: float) -> str:
    """Spell a float so that DuckDB reads the same bits: without an exponent it would be a DECIMAL."""
    spelled = repr(float(value))
    if not math.isfinite(value):
        return f"'{spelled}'::DOUBLE"
    return spelled if "e" in spelled else f"{spelled}e0"
