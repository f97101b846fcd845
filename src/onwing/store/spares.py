"""Spare copies of the files that cannot be rebuilt as they were, in a folder ``spare`` beside them.

A spare is a gzip file for the sake of its checksum, so that a damaged one never replaces anything.
All of this is for whoever holds the lock of the file's writer.
"""

import gzip
import zlib
from collections.abc import Callable
from pathlib import Path

from onwing.errors import DamageError
from onwing.progress import log
from onwing.store.files import clear_aside, write_bytes

_FOLDER = "spare"


def spare_of(path: Path) -> Path:
    return path.parent / _FOLDER / f"{path.name}.gz"


def keep(path: Path) -> None:
    spare_of(path).parent.mkdir(exist_ok=True)
    write_bytes(spare_of(path), gzip.compress(path.read_bytes(), compresslevel=0, mtime=0))


def keep_once(path: Path) -> None:
    if not spare_of(path).exists():
        keep(path)


def files_in(folder: Path, pattern: str = "*.*") -> list[Path]:
    """Return the files that a folder has or, going by its spares, should have. Clear what a kill left."""
    clear_aside(folder)
    clear_aside(folder / _FOLDER)
    spared = (folder / spare.stem for spare in (folder / _FOLDER).glob(f"{pattern}.gz"))
    return sorted({*folder.glob(pattern), *spared})


def mend(path: Path, read: Callable[[], object]) -> None:
    """Restore a file that may change, or else renew its spare. ``read`` raises if the file is damaged.

    If neither is sound, this raises DamageError and leaves both as they are.
    """
    data, spare = _content(path), _spared(path)
    if spare is not None:
        if data == spare:
            return
        if data is None or not _can(read):
            _put_back(path, spare)
        else:
            keep(path)
    elif data is not None:
        read()
        _drop_damaged(spare_of(path))
        keep(path)
    elif spare_of(path).exists():
        raise DamageError(
            f"{path} is missing, and its spare is damaged. "
            f"Restore it from a backup, or delete {spare_of(path)} to go on without what it held."
        )


def restore(path: Path) -> None:
    """Restore a file that never changes, if it differs from its spare."""
    if (spare := _spared(path)) is None:
        _drop_damaged(spare_of(path))
    elif spare != _content(path):
        _put_back(path, spare)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _put_back(path: Path, spare: bytes) -> None:
    write_bytes(path, spare)
    log.warning("%s was missing or damaged, and has been restored from its spare.", path)


def _spared(path: Path) -> bytes | None:
    """Return None if the spare is missing or damaged."""
    try:
        return gzip.decompress(spare_of(path).read_bytes()) or None
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
        return None


def _drop_damaged(spare: Path) -> None:
    if spare.exists():
        log.warning("%s is damaged, and is dropped. It was only a spare.", spare)
        spare.unlink()


def _can(read: Callable[[], object]) -> bool:
    try:
        read()
    except DamageError:
        return False
    return True
