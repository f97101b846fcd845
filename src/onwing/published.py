"""The last good tables of some stages, for those that gather them whether or not they are current."""

import polars as pl

from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.store.snapshot import Snapshot
from onwing.tables import TABLES


class Tables(dict[str, pl.DataFrame]):
    """The last good tables of some stages, each read when it is first asked for. One never made is empty."""

    def __init__(
        self, fleet: Fleet, freshness: Freshness, stages: tuple[str, ...], system: str | None
    ) -> None:
        self.snapshot = Snapshot()
        self._published: set[str] = set()
        for stage in stages:
            if manifest := freshness.manifest(stage):
                names = [name for name, table in TABLES.items() if table.stage == stage]
                self.snapshot.include(fleet.slot(stage, system), manifest, names)
                self._published.update(names)

    def __missing__(self, name: str) -> pl.DataFrame:
        return self.setdefault(name, self.scan(name).collect())

    def scan(self, name: str) -> pl.LazyFrame:
        """Return a table without keeping it, for one that is large."""
        shards = self.snapshot.shards(name) if name in self._published else []
        scans = (self.snapshot.scan(name, shard) for shard in shards)
        return pl.concat([TABLES[name].empty().lazy(), *scans], how="diagonal_relaxed")
