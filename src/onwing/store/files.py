"""Writing files so that a reader, or a crash, sees the old one or the new one whole."""

import errno
import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from onwing.errors import DamageError, StoreError
from onwing.store import seals
from onwing.store.manifest import fingerprint

Record = TypeVar("Record", bound=BaseModel)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def set_aside(folder: Path) -> Iterator[Path]:
    """Yield a path to write to, which no reader looks at and which is gone afterwards."""
    aside = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        yield aside
    except Exception as error:
        # A write that fails does not say where it was going, and Polars blames the file's format.
        for number in _NO_ROOM:
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number), str(folder)) from error
        raise
    finally:
        aside.unlink(missing_ok=True)


def clear_aside(folder: Path, older_than: float | None = None) -> None:
    """Delete what killed writers had set aside. Without an age in seconds, the caller has their lock."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.tmp"):
        with suppress(FileNotFoundError):
            if older_than is None or path.stat().st_mtime < time.time() - older_than:
                path.unlink()


def put_in_place(aside: Path, path: Path) -> None:
    sync_file(aside)
    aside.replace(path)


def sync_file(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder outlast a power cut."""
    try:
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError as error:
        # Windows opens no folder, and some network file systems sync none.
        if error.errno not in (errno.EACCES, errno.EBADF, errno.EINVAL, errno.ENOTSUP):
            raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces ``path`` if the block ends without an error."""
    with set_aside(path.parent) as aside:
        yield aside
        put_in_place(aside, path)
    sync_folder(path.parent)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as aside:
        aside.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as aside:
        aside.write_text(text, encoding="utf-8")


def file_stamp(path: Path) -> str:
    """Tell a changed file without reading it. The change time catches copies that keep the modified time."""
    status = path.stat()
    return fingerprint(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def write_record(path: Path, record: BaseModel, indent: int | None = None) -> None:
    fields = record.model_dump_json(indent=indent).removesuffix("}")
    write_bytes(path, seals.sealed(f'{fields},"seal":"{seals.BLANK}"}}'.encode()))


def read_record(path: Path, kind: type[Record], latest_format: int, remedy: str) -> Record | None:
    """Read a JSON file that carries its format, if it exists. ``remedy`` says what to do if it is damaged."""
    try:
        # The seal comes first, since damage may have changed the format.
        if not seals.is_broken(data := path.read_bytes()):
            record = json.loads(data)
            if record["format"] > latest_format:
                raise StoreError(f"{path} was written by a later release of onwing; upgrade to read it.")
            return kind.model_validate(record)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        pass
    raise DamageError(f"{path} is damaged. {remedy}")
