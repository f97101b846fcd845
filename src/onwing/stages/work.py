"""What a stage's ``build`` function is handed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import duckdb

from onwing.checks.expectations import Expectation, declared
from onwing.checks.judging import judge
from onwing.errors import GateError
from onwing.fleet import Fleet
from onwing.freshness import code_fingerprint
from onwing.progress import counting
from onwing.store import blocks
from onwing.store.manifest import Manifest
from onwing.store.slot import Slot
from onwing.store.snapshot import Draft
from onwing.tables import TABLES
from onwing.verdict import Verdict

# The memory that the libraries and the small tables take, and that a value does with its copies.
_FIXED_GB, _BYTES_A_VALUE = 1.5, 32


class Share(NamedTuple):
    """One of so many workers' shares of a stage, counted from 0. Some only count the parts to be built."""

    number: int
    among: int
    only_counts: bool = False


class ShareDone(Exception):
    """Ends a worker's build where the rest of the stage needs the other shares."""


class Counted(Exception):
    """Ends a build that was only to count the parts that are missing."""

    def __init__(self, missing: int) -> None:
        self.missing = missing


class Work(Draft):
    """A draft of one stage's tables, for one fleet and perhaps one system.

    ``expectations`` takes those that depend on the run, beyond what the tables declare.
    ``verdicts`` takes those on tables that have passed a gate already, and are not judged again.
    ``recipe`` fingerprints all that the stage is built from.
    ``share`` is set while a worker builds only its share; see :func:`onwing.stages.runner.run_share`.
    """

    def __init__(
        self,
        fleet: Fleet,
        stage: str,
        system: str | None,
        recipe: str,
        into: Slot | None = None,
        share: Share | None = None,
    ) -> None:
        tables = [name for name, table in TABLES.items() if table.stage == stage]
        slot = into or fleet.slot(stage, system)
        super().__init__(slot.share(share.number) if share else slot, tables, code_fingerprint(), slot)
        self.stage = stage
        self.share = share
        self.fleet = fleet
        self.settings = fleet.settings
        self.recipe = recipe
        self.system = system or ""
        self.expectations: list[Expectation] = []
        self.verdicts: list[Verdict] = []
        self._label = fleet.slot(stage, system).label

    def blocks_at_once(self, largest: int = 0) -> int:
        """Return how many blocks to work on together: what keeps the cores and a disk busy, if that fits.

        ``largest`` is the values in the largest block, which a very long flight can make oversize.
        """
        from onwing.parallel import cores  # It imports numba, which Dagster's definitions do without.

        return min(cores() + 1, self.room_for(_BYTES_A_VALUE * max(largest, 1.5 * blocks.BLOCK_VALUES)))

    def room_for(self, bytes_each: float) -> int:
        """Return how many pieces of work fit the memory together. One always does."""
        return max(1, int((self.settings.compute.memory_gb - _FIXED_GB) * 1e9 / bytes_each))

    def database(self, *tables: str) -> duckdb.DuckDBPyConnection:
        """Past a third of the memory, DuckDB spills to disk."""
        limit = f"{self.settings.compute.memory_gb * 1000 / 3:.0f} MB"
        return super().database(*tables).execute("SET memory_limit = ?", [limit])

    def each(
        self, parts: Mapping[str, Callable[["Work"], object]], what: str = "shard", largest: int = 0
    ) -> None:
        """Add the shards of independent parts, in order. A part that cannot be reused is built, on a thread.

        ``parts`` maps each origin to a function that adds shards of that origin to the draft it is given.
        In a share, only that worker's parts are built, and the stage ends here.
        """
        from onwing.parallel import thread_map

        def built(origin: str) -> Work:
            part = self.part()
            parts[origin](part)
            return part

        done = {origin: self.part() for origin in parts}
        with self.sharing(parts, lambda origin: done[origin].reuse(origin)) as missing:
            new = thread_map(built, counting(missing, what), self.blocks_at_once(largest))
            done |= zip(missing, new, strict=True)
            for origin in missing if self.share else parts:
                for table, shards in done[origin].output.items():
                    self.output[table] += shards

    @contextmanager
    def sharing(self, parts: Iterable[str], reuse: Callable[[str], bool]) -> Iterator[list[str]]:
        """Yield the parts to build: those that ``reuse`` says it could not take from earlier work.

        In a share, those are only that worker's, and the stage ends with the block.
        """
        own = list(parts)[self.share.number :: self.share.among] if self.share else parts
        missing = [part for part in own if not reuse(part)]
        if self.share and self.share.only_counts:
            raise Counted(len(missing))
        yield missing
        if self.share:
            raise ShareDone

    def gated(self, recipe: str = "", variant: str = "") -> Manifest:
        """Return the manifest that would publish the draft, or raise if it fails its gate."""
        judged = {verdict.table for verdict in self.verdicts}
        own = [e for table in self.output if table not in judged for e in declared(TABLES[table])]
        verdicts = self.verdicts + judge(self, own + self.expectations)
        if not all(verdict.passed for verdict in verdicts):
            raise GateError(self._label, verdicts)
        self.check_kept()
        return self.manifest(verdicts, recipe, variant)

    def manifest(self, verdicts: list[Verdict], recipe: str = "", variant: str = "") -> Manifest:
        return Manifest(
            recipe=recipe,
            variant=variant,
            published_at=datetime.now(UTC),
            tables=self.output,
            facts=self.output_facts,
            verdicts=verdicts,
        )
