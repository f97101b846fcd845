"""Writing readings into shards, several at a time.

Where the flights are known, a shard holds either whole flights or rows outside flights. ``star`` can
then publish it as it is, and the store holds the readings once.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from onwing.parallel import thread_map
from onwing.sources.base import KEYS
from onwing.sources.timetable import Timetable
from onwing.sources.validity import count_values
from onwing.stages.extract_packing import Packer, Rows, joined
from onwing.stages.extract_sorting import Overlaps, sorted_on_disk
from onwing.stages.work import Work
from onwing.star.stretches import in_runs, rows_of, stretches_of
from onwing.store import blocks
from onwing.store.manifest import Shard
from onwing.store.snapshot import Snapshot


class Written(NamedTuple):
    shard: Shard
    stretches: pl.DataFrame

    def rows(self, snapshot: Snapshot) -> Rows:
        """Read the stretches back."""
        frame = snapshot.scan("input_readings", self.shard).collect()[rows_of(self.stretches)]
        sources = self.stretches["source"].repeat_by(self.stretches["rows"]).explode(empty_as_null=False)
        columns = [column for column in frame if column.count() and column.name != "flight_id"]
        return Rows(pl.DataFrame(columns), sources, is_marked=True)


def write_shards(work: Work, every: Iterable[Rows], timetable: Timetable) -> tuple[list[Written], set[str]]:
    """Return shards that hold these rows, and the sources that had to be sorted together.

    The shards are not yet part of the stage's output.
    """
    overlaps, on_ground = Overlaps(), Packer(timetable)
    write = functools.partial(_write, work, timetable)

    def written(packs: Iterable[list[Rows]], noting: bool = False) -> Iterator[Written]:
        for done, left in thread_map(write, packs, work.blocks_at_once()):
            if noting:
                overlaps.note(*done)
            yield done
            for pack in on_ground.add(left) if left else ():
                yield write(pack, whole=True)[0]

    def while_in_order(packs: Iterator[list[Rows]]) -> Iterator[list[Rows]]:
        while not overlaps.are_many and (pack := next(packs, None)):
            yield pack

    packs, together = Packer(timetable).packs(every), set[str]()
    shards = list(written(while_in_order(packs), noting=True))
    if overlaps.are_many:
        involved = [done for done in shards if overlaps.involve(done.shard)]
        shards = [done for done in shards if not overlaps.involve(done.shard)]
        scattered = itertools.chain(
            (done.rows(work) for done in involved),
            (joined(pack, work.settings.sensors) for pack in itertools.chain(on_ground.rest(), packs)),
        )
        with sorted_on_disk(work, scattered) as (in_order, together):
            shards += written(Packer(timetable).packs(in_order))
    return shards + [write(pack, whole=True)[0] for pack in on_ground.rest()], together


def _write(
    work: Work, timetable: Timetable, pack: list[Rows], whole: bool = False
) -> tuple[Written, Rows | None]:
    """Write a pack's rows within flights, and return the others too. A small pack is written ``whole``."""
    readings, sources = in_runs(*joined(pack, work.settings.sensors)[:2])
    pack.clear()
    spells, left = timetable.spells(readings), None
    flown = spells % 2 == 0
    if not (whole or blocks.is_small(readings.height * readings.width) or flown.all() or not flown.any()):
        inside, outside = np.flatnonzero(flown), np.flatnonzero(~flown)
        left = Rows(readings[outside], sources.gather(outside), is_marked=True)
        readings, sources, spells = readings.filter(flown), sources.filter(flown), spells[inside]
    readings = pl.DataFrame([column for column in readings.rechunk() if column.count()])

    stretches = stretches_of(readings, sources, spells)
    stretches = stretches.with_columns(flight_id=timetable.flight_ids(spells[stretches["offset"].to_numpy()]))
    flight_ids = stretches["flight_id"].gather(np.repeat(np.arange(stretches.height), stretches["rows"]))
    valid, invalid = count_values(readings.get_columns()[len(KEYS) :])
    shard = work.part().add("input_readings", readings.hstack([flight_ids]), valid=valid, invalid=invalid)
    return Written(shard, stretches.with_columns(shard=pl.lit(shard.file))), left
