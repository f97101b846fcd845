"""One system's model versions, under ``history/models``. Unlike the store, they cannot be rebuilt.

``registry.json`` lists them, and is replaced in one step. Each has a folder like a stage's, which
never changes once it is listed.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

import polars as pl
from filelock import FileLock
from pydantic import BaseModel

from onwing.errors import StoreError
from onwing.registry.basis import Basis, Summary
from onwing.store import spares
from onwing.store.files import read_record, replacing, write_record, write_text
from onwing.store.manifest import Manifest
from onwing.store.slot import Slot, folder_name

REGISTRY_FORMAT = 1
# Marks a folder until it is listed, which tells what a killed run left from a champion whose list is lost.
_DRAFT = "draft"


class Version(BaseModel):
    """A row of ``model_versions``, with its ``folder`` and the version that a rollback returns to."""

    version: int
    model: str
    trained_at: datetime
    reason: str
    flights: int
    failures: int
    rmse: float
    life_rmse: float
    ratio: float | None
    outcome: Literal["promoted", "rejected", "rolled back"]
    verdict: str
    folder: str
    previous: int | None


class State(BaseModel):
    """What ``registry.json`` holds.

    Attributes
    ----------
    baseline : the folder with the basis of the last training or rollback. A reason to train again
        is a change since then, so that neither a rejection nor a rollback is undone the next night.
    not_scored : why the system cannot be learnt at present. It then has no champion.
    """

    format: int = REGISTRY_FORMAT
    system: str
    versions: list[Version] = []
    in_use: int | None = None
    baseline: str = ""
    not_scored: str | None = None

    def version(self, number: int | None) -> Version | None:
        return self.versions[number - 1] if number else None

    @property
    def champion(self) -> Version | None:
        return None if self.not_scored else self.version(self.in_use)

    @property
    def previous(self) -> Version | None:
        """The version that a rollback returns to."""
        return self.version(self.champion.previous) if self.champion else None


class Registry:
    def __init__(self, models: Path, system: str) -> None:
        self.folder, self._system = models / folder_name(system), system
        self._path = self.folder / "registry.json"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the lock for training or rolling back, and first mend the files. Readers need no lock."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "registry.lock"):
            self._mend()
            yield

    def _mend(self) -> None:
        """Of the versions, only those are read that a run or a rollback may use."""
        for path in spares.files_in(self.folder, self._path.name):
            spares.mend(path, self.state)
        state = self.state()
        listed = {state.baseline, *(version.folder for version in state.versions)}
        for folder in self.folder.glob("*-*"):
            if folder.is_dir() and folder.name not in listed and _is_draft(folder):
                self.discard(folder.name)
        needed = {own.folder: own for own in (state.version(state.in_use), state.previous) if own}
        for name in sorted({*needed, state.baseline} - {""}):
            self._mend_folder(name, needed.get(name))

    def _mend_folder(self, name: str, version: Version | None) -> None:
        (self.folder / name / _DRAFT).unlink(missing_ok=True)
        for path in (paths := spares.files_in(self.folder / name)):
            spares.restore(path)
        unspared = [path for path in paths if not spares.spare_of(path).exists()]
        if unspared and self.basis(name) and (version is None or self.manifest(version)):
            for path in unspared:
                spares.keep(path)

    def state(self) -> State:
        remedy = (
            "`onwing run` restores it if its spare is sound. "
            "Restore it from a backup if not, or move its folder away to train afresh."
        )
        return read_record(self._path, State, REGISTRY_FORMAT, remedy) or State(system=self._system)

    def save(self, state: State) -> None:
        write_record(self._path, state, indent=1)
        self._mend()
        for version in state.versions:
            if version.outcome == "rejected" and version.folder != state.baseline:
                self.discard(version.folder)

    def new_folder(self, label: str) -> str:
        """Its name is unique, so that no champion's is written over, even if the list is lost."""
        name = f"{label}-{uuid.uuid4().hex[:8]}"
        (self.folder / name).mkdir()
        (self.folder / name / _DRAFT).touch()
        return name

    def discard(self, folder: str) -> None:
        shutil.rmtree(self.folder / folder, ignore_errors=True)

    def slot(self, folder: str) -> Slot:
        return Slot(self.folder, folder)

    def manifest(self, version: Version) -> Manifest | None:
        """Return a version's tables and facts, unless one of its files is missing or damaged."""
        slot = self.slot(version.folder)
        try:
            manifest = slot.manifest()
        except StoreError:
            return None
        return manifest if manifest and not slot.damage(manifest) else None

    def basis(self, folder: str) -> Basis | None:
        """Return None if it is missing or damaged."""
        try:
            summary = Summary.model_validate_json((self.folder / folder / "basis.json").read_bytes())
            return Basis(summary, pl.read_parquet((self.folder / folder / "basis.parquet").read_bytes()))
        except (FileNotFoundError, ValueError, pl.exceptions.PolarsError):
            return None

    def keep_basis(self, folder: str, basis: Basis) -> None:
        write_text(self.folder / folder / "basis.json", basis.summary.model_dump_json(indent=1))
        with replacing(self.folder / folder / "basis.parquet") as aside, aside.open("wb") as file:
            basis.rows.write_parquet(file)


def _is_draft(folder: Path) -> bool:
    return (folder / _DRAFT).exists() or not any(folder.iterdir())
