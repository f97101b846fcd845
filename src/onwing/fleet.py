"""A fleet: a folder with ``fleet.toml``, the store, Dagster's history and ``report.html``."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

import polars as pl
from filelock import BaseFileLock, FileLock

from onwing.errors import StoreError
from onwing.graph import ALL_STAGES
from onwing.settings import Settings, load_settings
from onwing.sources.names import fold
from onwing.store.slot import Slot
from onwing.store.snapshot import Snapshot
from onwing.tables import TABLES

Retrain = Literal["when due", "always", "never"]


@dataclass(frozen=True)
class Fleet:
    """A fleet's settings and published tables.

    Attributes
    ----------
    as_of : use only what was known at this time, and keep the results beside the current ones.
    quick : do one repeat of cross-validation. The forecasts are the same.
    scoring_only : score new flights with the stored models, between the full runs.
    retrain : when a system gets a challenger: only for a reason, or always, or never.
    """

    folder: Path
    settings: Settings
    as_of: datetime | None = None
    quick: bool = False
    scoring_only: bool = False
    retrain: Retrain = "when due"

    @classmethod
    def open(cls, folder: str | Path, as_of: str | None = None, quick: bool = False) -> Self:
        """Read a fleet's settings. ``as_of`` is an ISO time, in the fleet's zone unless it has an offset."""
        folder = Path(folder).absolute()
        settings = load_settings(folder)
        return cls(folder, settings, None if as_of is None else settings.moment(as_of, "--as-of"), quick)

    @property
    def output(self) -> Path:
        """The folder that holds the store and the report."""
        if self.as_of is None:
            return self.folder
        return self.folder / "as-of" / f"{self.as_of.replace(tzinfo=None).isoformat().replace(':', '')}Z"

    @property
    def report(self) -> Path:
        return self.output / "report.html"

    @property
    def sheet(self) -> Path:
        return self.output / "worklist.xlsx"

    @property
    def models(self) -> Path:
        """The folder of every system's model versions."""
        return self.output / "history" / "models"

    def turn(self, system: str | None = None) -> BaseFileLock:
        """Return the lock by which a scoring run and the stages of the fleet, or of a system, take turns."""
        folder = self.slot("labels" if system else "extract", system).folder.parent
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / "turn.lock", is_singleton=True)

    def slot(self, stage: str, system: str | None = None) -> Slot:
        return Slot(self.output / "store", stage, system if ALL_STAGES[stage].per_system else None)

    def systems(self) -> list[str]:
        """Return the systems that the published star schema names."""
        manifest = self.slot("star").manifest()
        return manifest.facts["systems"] if manifest else []

    def find_system(self, name: str) -> str:
        """Return a system's own spelling, given any that the input would take for the same name."""
        for system in self.systems():
            if fold(system) == fold(name):
                return system
        raise StoreError(
            f"There is no system {name!r}. The records name: {', '.join(self.systems()) or 'none'}."
        )

    def snapshots(self, table: str, system: str | None = None) -> Iterator[Snapshot]:
        """Yield the last good results that hold a table: one for each system, or the fleet's one."""
        if table not in TABLES:
            close = difflib.get_close_matches(table, TABLES, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The tables are: {', '.join(TABLES)}."
            raise StoreError(f"There is no table {table!r}. {hint}")
        stage = TABLES[table].stage
        slots = [self.slot(stage, name) for name in self.partitions(stage, system)]
        published = [(slot, manifest) for slot in slots if (manifest := slot.manifest())]
        if not published and (slots or not self.slot("star").manifest()):
            command = "study" if stage == "study" else "run"
            raise StoreError(f"The table {table!r} has not been published yet; `onwing {command}` makes it.")
        for slot, manifest in published:
            snapshot = Snapshot()
            snapshot.include(slot, manifest, {table, *manifest.tables})
            yield snapshot

    def partitions(self, stage: str, system: str | None = None) -> list[str] | list[None]:
        """Return the systems that a stage runs for, or ``[None]`` if it runs once for the fleet."""
        if not ALL_STAGES[stage].per_system:
            return [None]
        return self.systems() if system is None else [self.find_system(system)]

    def table(self, name: str, system: str | None = None) -> pl.DataFrame:
        """Read a published table whole, as it is stored: the last good rows, current or not."""
        frames = [snapshot.read(name) for snapshot in self.snapshots(name, system)]
        rows = pl.concat([TABLES[name].empty(), *frames], how="diagonal_relaxed")
        return rows.filter(self.concerns(name, system))

    def concerns(self, table: str, system: str | None) -> pl.Expr:
        """Return the condition that leaves out a table's rows about other systems than this one."""
        own = None if system is None else self.find_system(system)
        if own is None or "system" not in TABLES[table].schema:
            return pl.lit(True)
        return pl.col("system").fill_null(own) == own
