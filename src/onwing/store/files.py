"""Writing files so that a reader, or a crash, sees the old one or the new one whole."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from onwing.errors import StoreError
from onwing.store.manifest import fingerprint

Record = TypeVar("Record", bound=BaseModel)


@contextmanager
def set_aside(folder: Path) -> Iterator[Path]:
    """Yield a path to write to, which no reader looks at and which is gone afterwards."""
    aside = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        yield aside
    finally:
        aside.unlink(missing_ok=True)


def put_in_place(aside: Path, path: Path) -> None:
    with aside.open("rb+") as written:
        os.fsync(written.fileno())
    aside.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces ``path`` if the block ends without an error."""
    with set_aside(path.parent) as aside:
        yield aside
        put_in_place(aside, path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as aside:
        aside.write_text(text, encoding="utf-8")


def file_stamp(path: Path) -> str:
    """Tell a changed file without reading it. The change time catches copies that keep the modified time."""
    status = path.stat()
    return fingerprint(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def read_record(path: Path, kind: type[Record], latest_format: int, remedy: str) -> Record | None:
    """Read a JSON file that carries its format, if it exists. ``remedy`` says what to do if it is damaged."""
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > latest_format:
            raise StoreError(f"{path} was written by a later release of onwing; upgrade to read it.")
        return kind.model_validate(record)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise StoreError(f"{path} is damaged. {remedy}") from None
