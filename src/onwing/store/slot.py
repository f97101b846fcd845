"""One stage's folder in the store: its shards, its manifest and its last failure."""

import contextlib
import copy
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from filelock import BaseFileLock, FileLock

from onwing.errors import DamageError
from onwing.progress import log
from onwing.store import soundness
from onwing.store.files import (
    clear_aside,
    put_in_place,
    read_record,
    replacing,
    set_aside,
    sync_folder,
    write_record,
)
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

    @property
    def manifest_path(self) -> Path:
        return self.folder / "manifest.json"

    def manifest(self) -> Manifest | None:
        return read_record(self.manifest_path, Manifest, STORE_FORMAT, "`onwing run` will rebuild it.")

    def last_readable(self) -> Manifest | None:
        """Return the manifest, unless it is damaged."""
        with contextlib.suppress(DamageError):
            return self.manifest()
        return None

    def failure(self) -> Failure | None:
        """A damaged record still shows that the last attempt failed."""
        try:
            remedy = f"It said why stage {self.label} had failed."
            return read_record(self.folder / "failure.json", Failure, STORE_FORMAT, remedy)
        except DamageError as error:
            return Failure(failed_at=datetime.now(UTC), message=str(error))

    def is_whole(self, shard: Shard) -> bool:
        """This is enough for a writer, since :meth:`mend` has deleted what was damaged."""
        path = self.folder / shard.file
        return path.is_file() and path.stat().st_size == shard.size

    def damage(self, manifest: Manifest, shards: Iterable[Shard] | None = None) -> Path | None:
        """Return the first of a manifest's shards, or of some of them, that is missing or has changed."""
        return next(self._damaged(manifest, shards), None)

    def _damaged(self, manifest: Manifest, shards: Iterable[Shard] | None = None) -> Iterator[Path]:
        since = _checked_at(manifest)
        for shard in manifest.shards() if shards is None else shards:
            if soundness.is_damaged(self.folder / shard.file, shard, since):
                yield self.folder / shard.file

    def mend(self) -> bool:
        """Name and delete what is damaged, for the stage to rebuild. Say whether its tables are sound."""
        try:
            manifest, started = self.manifest(), datetime.now(UTC)
        except DamageError:
            log.warning("%s is damaged, so stage %s must be built again.", self.manifest_path, self.label)
            self.manifest_path.unlink()
            manifest = None
        # On a full disk, this makes the room to go on.
        self.sweep(manifest)
        if manifest is None:
            return False
        for path in (damaged := set(self._damaged(manifest))):
            log.warning("%s is missing or damaged, so stage %s must be built again.", path, self.label)
            path.unlink(missing_ok=True)
        large = (own.file for own in manifest.shards() if own.size > soundness.SMALL_BYTES)
        if not damaged and any(
            (self.folder / name).stat().st_mtime > _checked_at(manifest) for name in large
        ):
            # They were copied or touched. Without this, every run would read them all.
            write_record(self.manifest_path, manifest.model_copy(update={"checked_at": started}))
        return not damaged

    def write(self, table: str, frame: pl.DataFrame) -> Shard:
        """Write a shard. Nothing reads it until a manifest names it."""
        with set_aside(self.folder) as aside:
            write_parquet(frame, aside)
            found, size = checksum(aside), aside.stat().st_size
            put_in_place(aside, self.folder / (name := f"{table}-{found[:24]}.parquet"))
        return Shard(file=name, rows=frame.height, columns=frame.width, size=size, checksum=found)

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
        before, retired = self.last_readable(), set()
        if before:
            replaced = before.files() - manifest.files()
            for name in replaced:
                # Its grace runs from now.
                with contextlib.suppress(OSError):
                    os.utime(self.folder / name)
            retired = {name for name in {*replaced, *(before.retired or ())} if (self.folder / name).exists()}
        manifest.retired = sorted(retired - manifest.files())
        # After a power cut, a manifest must not name a shard whose rename was lost.
        sync_folder(self.folder)
        write_record(self.manifest_path, manifest)
        self.clear_failure()
        self.sweep(manifest)

    def record_failure(self, failure: Failure) -> None:
        self.sweep(self.last_readable())
        write_record(self.folder / "failure.json", failure)

    def clear_failure(self) -> None:
        (self.folder / "failure.json").unlink(missing_ok=True)

    def sweep(self, published: Manifest | None) -> None:
        """Delete what was never published, and the replaced shards whose grace is over."""
        clear_aside(self.folder)
        kept, retired = (published.files(), published.retired) if published else (set(), [])
        expired, spared = time.time() - GRACE_SECONDS, set(retired or ())
        for path in self.folder.glob("*.parquet"):
            may_be_read = retired is None or path.name in spared
            if path.name not in kept and not (may_be_read and path.stat().st_mtime >= expired):
                path.unlink()


def _checked_at(manifest: Manifest) -> float:
    return (manifest.checked_at or manifest.published_at).timestamp()
