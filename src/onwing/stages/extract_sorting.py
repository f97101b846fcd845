"""Sorting readings that come in no order, which would leave a little of every flight in every shard."""

import collections
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import polars as pl

from onwing import sql
from onwing.progress import log
from onwing.sources.base import KEYS
from onwing.stages.extract_packing import Rows
from onwing.stages.work import Work
from onwing.store import blocks
from onwing.store.files import set_aside
from onwing.store.manifest import Shard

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


def in_order(work: Work, every: Iterable[Rows], sources: set[str]) -> Iterator[Rows]:
    """Yield marked rows again, by aircraft and time, and add their sources to ``sources``.

    They are sorted on disk, and then all pass for rows of the first of those sources.
    """
    log.info("  The readings are in no order, so they are sorted first.")
    with ExitStack() as stack:
        files: dict[tuple[str, ...], list[str]] = collections.defaultdict(list)
        for rows in every:
            sources.update(rows.sources.unique())
            path, names = stack.enter_context(set_aside(work.folder)), sorted(rows.frame.columns[len(KEYS) :])
            files[*KEYS, *names].append(sql.literal_path(path))
            # They go by number, since DuckDB has its own ideas of which names are the same.
            numbered = [rows.frame[name].rename(f"s{number}") for number, name in enumerate(names)]
            with path.open("wb") as file:
                rows.frame.select(KEYS).hstack(numbered).write_parquet(file, compression="uncompressed")
        first = pl.Series("source", [min(sources)])
        for columns, paths in files.items():
            query = (
                f"FROM read_parquet([{', '.join(paths)}], union_by_name = true, hive_partitioning = false) "
                "ORDER BY aircraft_id, time"
            )
            with work.database() as database:
                for batch in database.sql(query).to_arrow_reader(
                    blocks.BLOCK_VALUES // 4 // len(columns) + 1
                ):
                    frame = pl.DataFrame(batch)
                    frame.columns = list(columns)
                    yield Rows(frame, first.new_from_index(0, frame.height), is_marked=True)
