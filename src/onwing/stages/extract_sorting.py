"""Sorting readings that come in no order, which would leave a little of every flight in every shard."""

import collections
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import polars as pl

from onwing import sql
from onwing.progress import log
from onwing.stages.extract_packing import KEYS, Rows
from onwing.stages.work import Work
from onwing.store import blocks
from onwing.store.files import set_aside

# Readings are in no order once most of a shard's days lie across those of so many shards before it.
DEEPEST = 3


class Overlaps:
    """Counts, for each aircraft's day, the shards of the same sensors that overlap in it."""

    def __init__(self) -> None:
        self.are_many = False
        self._days: dict[tuple[int, str, int], tuple[int, int, int]] = {}

    def note(self, sensors: Iterable[str], stretches: pl.DataFrame) -> None:
        if self.are_many:
            return
        own = stretches.group_by("written", pl.col("first").dt.epoch("d").alias("day")).agg(
            pl.col("first").min().dt.epoch("us"), pl.col("last").max().dt.epoch("us")
        )
        layout, deep = hash(frozenset(sensors)), 0
        for aircraft, day, first, last in own.iter_rows():
            low, high, depth = self._days.get((layout, aircraft, day), (first, last, -1))
            depth += first <= high and low <= last
            self._days[layout, aircraft, day] = min(low, first), max(high, last), depth
            deep += depth >= DEEPEST
        self.are_many = 2 * deep > own.height


def in_order(work: Work, every: Iterable[Rows]) -> Iterator[Rows]:
    """Yield marked rows again, by aircraft, day, source and time. They are sorted on disk."""
    with ExitStack() as stack:
        files: dict[tuple[str, ...], list[str]] = collections.defaultdict(list)
        for frame, sources, _ in every:
            if not files:
                log.info("  The readings are in no order, so they are sorted first.")
            path = stack.enter_context(set_aside(work.folder))
            files[tuple(frame.columns)].append(sql.literal_path(path))
            # DuckDB would take two sensors for one if they differed only in case.
            frame.columns = [*KEYS, *(f"s{number}" for number in range(frame.width - len(KEYS)))]
            with path.open("wb") as file:
                frame.hstack([sources.rename("source")]).write_parquet(file, compression="uncompressed")
        for names, paths in files.items():
            query = (
                f"FROM read_parquet([{', '.join(paths)}], union_by_name = true, hive_partitioning = false) "
                "ORDER BY aircraft_id, time::DATE, source, time"
            )
            with work.database() as database:
                for batch in database.sql(query).to_arrow_reader(blocks.BLOCK_VALUES // 4 // len(names) + 1):
                    frame = pl.DataFrame(batch)
                    sources = frame.drop_in_place("source")
                    frame.columns = list(names)
                    yield Rows(frame, sources, is_marked=True)
