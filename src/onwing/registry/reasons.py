"""Why a stored version cannot be used, cannot stand against a challenger, or is due for one."""

from dataclasses import dataclass
from typing import Self

from onwing.registry.basis import Basis, Present
from onwing.registry.drift import drift
from onwing.registry.versions import Registry, Version
from onwing.settings import Settings
from onwing.store.manifest import Manifest
from onwing.store.snapshot import Snapshot
from onwing.tables import TABLES
from onwing.wear.history import History

NEW_RELEASE = "the release of onwing changed"
DAMAGED = "stored files of the model are missing or damaged"


@dataclass(frozen=True)
class Stored:
    """A version, read back."""

    manifest: Manifest
    tables: Snapshot
    basis: Basis

    @classmethod
    def open(cls, registry: Registry, version: Version) -> Self | None:
        """Return None if it is damaged."""
        manifest, basis, tables = registry.manifest(version), registry.basis(version.folder), Snapshot()
        if not (manifest and basis):
            return None
        tables.include(registry.slot(version.folder), manifest, manifest.tables)
        return cls(manifest, tables, basis)

    def unusable(self, settings: Settings, history: History) -> str | None:
        """Say why it cannot score today's flights."""
        if keys := self.basis.changed_settings(settings):
            return f"the settings changed ({', '.join(keys)})"
        if names := self.basis.missing_inputs(history):
            return f"inputs no longer exist ({', '.join(names[:3])}{', ...' * (len(names) > 3)})"
        own = [name for name, table in TABLES.items() if table.stage == "train"]
        return None if all(map(self._has, own)) else NEW_RELEASE

    def _has(self, table: str) -> bool:
        return table in self.manifest.tables and all(
            TABLES[table].schema.keys() <= set(self.tables.scan(table, shard).collect_schema())
            for shard in self.tables.shards(table)
        )


def outdated(basis: Basis, now: Present) -> str | None:
    """Say why a model of this basis is not one that today's code would learn from today's records."""
    return NEW_RELEASE if basis.summary.release != now.release else basis.correction(now)


def due(baseline: Basis, now: Present) -> str | None:
    """Say what has happened since the last training or rollback that calls for another."""
    if reason := outdated(baseline, now):
        return reason
    if count := baseline.new_failures(now):
        return f"there are new failures ({count:,})"
    history = now.data.history
    return drift(history, baseline.is_known(history), baseline.summary.inputs) or baseline.age(now)
