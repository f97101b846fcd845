"""One stage's folder in the store: its shards, its manifest and its last failure."""

import contextlib
import copy
import os
import re
import shutil
import time
from pathlib import Path

import polars as pl
from filelock import BaseFileLock, FileLock

from onwing.store.files import Record, put_in_place, read_record, replacing, set_aside, write_text
from onwing.store.manifest import STORE_FORMAT, Failure, Manifest, Shard, fingerprint
from onwing.store.parquet import checksum, write_parquet

# How long a file that has been replaced stays, for whoever is still reading it.
GRACE_SECONDS = 3600


def folder_name(key: str) -> str:
    """Return a safe, distinct folder name for any text, such as ``../x`` or ``A/C bleed``."""
    return f"{re.sub(r'[^a-z0-9]+', '_', key.lower())[:40]}-{fingerprint(key)[:10]}"


class Slot:
    def __init__(self, store: Path, stage: str, system: str | None = None) -> None:
        self.folder = store / stage if system is None else store / "systems" / folder_name(system) / stage
        self.label = stage if system is None else f"{stage} for system {system!r}"

    def lock(self) -> BaseFileLock:
        """Return the lock that writers hold, which one thread may take again. Readers need none."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder.with_suffix(".lock"), is_singleton=True)

    def manifest(self) -> Manifest | None:
        return self._load("manifest.json", Manifest)

    def failure(self) -> Failure | None:
        return self._load("failure.json", Failure)

    def _load(self, name: str, kind: type[Record]) -> Record | None:
        remedy = "Delete it, and `onwing run` will rebuild it."
        return read_record(self.folder / name, kind, STORE_FORMAT, remedy)

    def is_whole(self, shard: Shard) -> bool:
        path = self.folder / shard.file
        return path.is_file() and path.stat().st_size == shard.size

    def damage(self, manifest: Manifest) -> Path | None:
        """Return the first of a manifest's files that is missing or has changed size."""
        shards = (shard for shards in manifest.tables.values() for shard in shards)
        return next((self.folder / shard.file for shard in shards if not self.is_whole(shard)), None)

    def write(self, table: str, frame: pl.DataFrame) -> Shard:
        """Write a shard. Nothing reads it until a manifest names it."""
        with set_aside(self.folder) as aside:
            write_parquet(frame, aside)
            found, size = checksum(aside), aside.stat().st_size
            shard = Shard(file=f"{table}-{found[:24]}.parquet", rows=frame.height, size=size, checksum=found)
            put_in_place(aside, self.folder / shard.file)
        return shard

    def adopt(self, path: Path, shard: Shard) -> None:
        """Give this slot another's shard as well, without copying it where the file system has links."""
        with replacing(self.folder / shard.file) as aside:
            try:
                aside.hardlink_to(path)
            except OSError:
                shutil.copyfile(path, aside)

    def share(self, number: int) -> "Slot":
        """Return the slot in which one of several workers leaves its share of this stage."""
        share = copy.copy(self)
        share.folder = self.folder.with_name(f"{self.folder.name}-share-{number}")
        return share

    def shares(self) -> list[int]:
        found = (
            re.fullmatch(r".*-(\d+)", p.name) for p in self.folder.parent.glob(f"{self.folder.name}-share-*")
        )
        return sorted(int(match[1]) for match in found if match)

    def clear_shares(self) -> None:
        for share in map(self.share, self.shares()):
            with share.lock():
                shutil.rmtree(share.folder)

    def publish(self, manifest: Manifest) -> None:
        previous = self.manifest()
        for name in _files(previous) - _files(manifest):
            # Its grace runs from now.
            with contextlib.suppress(OSError):
                os.utime(self.folder / name)
        write_text(self.folder / "manifest.json", manifest.model_dump_json())
        self.clear_failure()
        self.sweep(manifest)

    def record_failure(self, failure: Failure) -> None:
        self.sweep(self.manifest())
        write_text(self.folder / "failure.json", failure.model_dump_json())

    def clear_failure(self) -> None:
        (self.folder / "failure.json").unlink(missing_ok=True)

    def sweep(self, published: Manifest | None) -> None:
        """Delete what killed runs left behind, and the other shards whose grace is over."""
        kept, expired = _files(published), time.time() - GRACE_SECONDS
        for path in self.folder.iterdir():
            if path.suffix == ".tmp" or (
                path.suffix == ".parquet" and path.name not in kept and path.stat().st_mtime < expired
            ):
                path.unlink()


def _files(manifest: Manifest | None) -> set[str]:
    return {shard.file for shards in manifest.tables.values() for shard in shards} if manifest else set()
