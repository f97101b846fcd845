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
from onwing.sources.timetable import Timetable
from onwing.sources.validity import count_values
from onwing.stages.extract_packing import KEYS, Packer, Rows, joined
from onwing.stages.extract_sorting import Overlaps, in_order
from onwing.stages.work import Work
from onwing.star.stretches import in_runs, stretches_of
from onwing.store import blocks
from onwing.store.manifest import Shard


class Written(NamedTuple):
    shard: Shard
    stretches: pl.DataFrame


def write_shards(work: Work, every: Iterable[Rows], timetable: Timetable) -> Iterator[Written]:
    """Yield the shards that hold these rows. They are not yet part of the stage's output."""
    overlaps, on_ground = Overlaps(), Packer(timetable)
    write = functools.partial(_write, work, timetable)

    def written(packs: Iterable[list[Rows]]) -> Iterator[Written]:
        for done, left in thread_map(write, packs, work.blocks_at_once()):
            overlaps.note(done.shard.facts["valid"], done.stretches)
            yield done
            for pack in on_ground.add(left) if left else ():
                yield write(pack, whole=True)[0]

    def while_in_order(packs: Iterator[list[Rows]]) -> Iterator[list[Rows]]:
        while not overlaps.are_many and (pack := next(packs, None)):
            yield pack

    packs = Packer(timetable).packs(every)
    yield from written(while_in_order(packs))
    rest = in_order(work, map(joined, packs, itertools.repeat(work.settings.sensors)))
    yield from written(Packer(timetable).packs(rest))
    for pack in on_ground.rest():
        yield write(pack, whole=True)[0]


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
