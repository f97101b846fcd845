"""Sorting readings that come in no order, which would leave a little of every flight in every shard."""

import collections
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

from onwing.progress import log
from onwing.sources.base import KEYS
from onwing.stages.extract_packing import Rows
from onwing.stages.work import Work
from onwing.store import blocks
from onwing.store.files import set_aside
from onwing.store.manifest import Shard
from onwing.store.snapshot import read_query

# Readings are in no order once most of a shard's days lie across those of so many shards before it.
DEEPEST = 3


class Overlaps:
    """Counts, for each aircraft's day, the shards of the same sensors that overlap in it."""

    def __init__(self) -> None:
        self.are_many = False
        self._days: dict[tuple[int, str, int], tuple[int, int, int]] = {}
        self._days_of: dict[str, list[tuple[int, str, int]]] = {}

    def note(self, shard: Shard, stretches: pl.DataFrame) -> None:
        own = stretches.group_by("written", pl.col("first").dt.epoch("d").alias("day")).agg(
            pl.col("first").min().dt.epoch("us"), pl.col("last").max().dt.epoch("us")
        )
        layout, days = hash(frozenset(shard.facts["valid"])), self._days_of.setdefault(shard.file, [])
        for aircraft, day, first, last in own.iter_rows():
            low, high, depth = self._days.get((layout, aircraft, day), (first, last, -1))
            depth += first < high and low < last
            self._days[layout, aircraft, day] = min(low, first), max(high, last), depth
            days.append((layout, aircraft, day))
        self.are_many |= self.involve(shard, DEEPEST)

    def involve(self, shard: Shard, depth: int = 1) -> bool:
        """Say whether most of a shard's days lie across those of so many others, or may do."""
        days = self._days_of.get(shard.file)
        return days is None or 2 * sum(self._days[day][2] >= depth for day in days) > len(days)


@contextmanager
def sorted_on_disk(work: Work, every: Iterable[Rows]) -> Iterator[tuple[Iterator[Rows], set[str]]]:
    """Give marked rows again, by aircraft and time, and their sources. All pass for rows of the first."""
    log.info("  The readings are in no order, so they are sorted first.")
    files: dict[tuple[str, ...], list[Path]] = collections.defaultdict(list)
    sources: set[str] = set()
    with ExitStack() as stack:
        for rows in every:
            sources.update(rows.sources.unique())
            path, names = stack.enter_context(set_aside(work.folder)), sorted(rows.frame.columns[len(KEYS) :])
            files[*KEYS, *names].append(path)
            # They go by number, since DuckDB has its own ideas of which names are the same.
            numbered = [rows.frame[name].rename(f"s{number}") for number, name in enumerate(names)]
            with path.open("wb") as file:
                rows.frame.select(KEYS).hstack(numbered).write_parquet(file, compression="uncompressed")
        yield _read_in_order(work, files, pl.Series("source", [min(sources)])), sources


def _read_in_order(work: Work, files: dict[tuple[str, ...], list[Path]], source: pl.Series) -> Iterator[Rows]:
    for columns, paths in files.items():
        with work.database() as database:
            rows = database.sql(f"{read_query('input_readings', paths)} ORDER BY aircraft_id, time")
            for batch in rows.to_arrow_reader(blocks.BLOCK_VALUES // 4 // len(columns) + 1):
                frame = pl.DataFrame(batch)
                frame.columns = list(columns)
                yield Rows(frame, source.new_from_index(0, frame.height), is_marked=True)
