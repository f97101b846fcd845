"""When a shard's content is set against its checksum, so that a night need not read the whole store."""

import contextlib
import functools
import hashlib
import os
import time
from pathlib import Path

from onwing.store.manifest import Shard
from onwing.store.parquet import checksum

# A shard up to this size is checked whenever its manifest is used.
SMALL_BYTES = 2**20
# A larger one is checked when it is read, unless it was written so lately.
FRESH_SECONDS = 3600


def is_damaged(path: Path, shard: Shard, checked_at: float) -> bool:
    """Of a large shard, read the content only if the file has been modified since it was last checked."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return True
    if status.st_size != shard.size:
        return True
    return (shard.size <= SMALL_BYTES or status.st_mtime > checked_at) and not _matches(path, status, shard)


def has_decayed(path: Path, shard: Shard) -> bool:
    """Check a shard that is about to be read, for damage that has left its size and time alone."""
    if shard.size <= SMALL_BYTES:
        return False
    status = path.stat()
    if time.time() - status.st_mtime < FRESH_SECONDS or _matches(path, status, shard):
        return False
    # The next run will see that it was modified, and so check it and rebuild it.
    with contextlib.suppress(OSError):
        os.utime(path)
    return True


def _matches(path: Path, status: os.stat_result, shard: Shard) -> bool:
    version = status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    if shard.checksum:
        return _hash(path, version, by_sha256=False) == shard.checksum
    # The first releases had no checksum, but named a shard after its SHA-256.
    return shard.file.endswith(f"-{_hash(path, version, by_sha256=True)[:24]}.parquet")


@functools.lru_cache(maxsize=2**16)
def _hash(path: Path, version: tuple[int, ...], by_sha256: bool) -> str:
    """A process reads each version of a file once for this."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if by_sha256 else checksum(path)
