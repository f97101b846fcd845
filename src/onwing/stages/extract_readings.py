"""Bringing the stored readings up to date, reading only the sources that are new or have changed."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from onwing.sources.base import KEYS, ROW, Batch, Feed
from onwing.sources.names import respell, sensor_key
from onwing.sources.tabular import sheets_of
from onwing.sources.timetable import Timetable
from onwing.sources.validity import check_sensor_names
from onwing.stages.extract_headers import Headers
from onwing.stages.extract_packing import Rows
from onwing.stages.extract_shards import Written, write_shards
from onwing.stages.work import Counted, ShareDone, Work
from onwing.store import blocks
from onwing.store.manifest import Shard, fingerprint
from onwing.store.snapshot import Snapshot
from onwing.tables import TABLES

_RECORDS = {"flights", "failures", "removals", "installations", "messages", "aircraft", "truth"}
_BYTES_A_VALUE = 4


class Readings:
    """The readings of a feed, stored in shards that may each hold several of its sources.

    Attributes
    ----------
    stretches : where each source's rows are; see :mod:`onwing.star.stretches`.
    flights : those that logs gave with their readings.
    """

    def __init__(self, work: Work, feed: Feed, timetable: Timetable) -> None:
        self._work = work
        source = work.settings.source
        self._origin = fingerprint(
            source.model_dump(exclude={*_RECORDS, "check_clocks", "max_rejected_share"}),
            # In a workbook that they share, the other tables' settings decide which sheets are readings.
            source.readings and sheets_of("readings", source.readings, source),
            work.settings.sensors.model_dump(exclude={"required", "conditions", "units"}),
        )
        published = work.earlier(self._origin)
        stamps = feed.stamps(dict(published.read("input_stamps").select("source", "stamp").iter_rows()))
        changed = dict(stamps)
        self._earlier = [(published, _claim(published, changed))]
        if work.share and work.share.only_counts:
            raise Counted(_blocks_in(map(feed.size, changed), work))
        if work.share:
            names = np.array_split(np.array(list(changed), object), work.share.among)[work.share.number]
            stamps = changed = {name: stamps[name] for name in names}
            self._earlier, self._origin = [], fingerprint(self._origin, work.share.number)
        else:
            shares = (work.earlier(fingerprint(self._origin, number)) for number in work.shares())
            self._earlier += [(share, _claim(share, changed)) for share in shares]

        self._shards: dict[str, Shard] = {}
        self._stretches = [TABLES["input_stretches"].empty()]
        self._rejects, self._flights = ([self._kept(name)] for name in ("rejects", "input_logged_flights"))
        self._rows = collections.Counter(dict(self._kept("sources").select("source", "rows").iter_rows()))
        self._headers = Headers(self._kept("input_stamps"))

        batches = feed.read(list(changed)) if changed else ()
        new = (rows for batch in batches for rows in self._take(batch))
        shards, together = write_shards(work, itertools.chain(self._keep_shards(), new), timetable)
        for written in shards:
            self._add(written)
        self.stretches = pl.concat(self._stretches, how="diagonal_relaxed")
        self.flights = pl.concat(self._flights, how="diagonal_relaxed").sort("source", ROW)
        self._account(stamps, self._groups(together))
        if work.share:
            self.index({})
            raise ShareDone
        self._list_sensors(list(stamps))

    def index(self, aircraft: dict[str, str]) -> None:
        """Publish the stretches, given how each aircraft is spelled."""
        spelled = self.stretches.with_columns(aircraft_id=respell(self.stretches["written"], aircraft))
        self._work.add("input_stretches", spelled, self._origin)

    def _kept(self, table: str) -> pl.DataFrame:
        kept = (snapshot.read(table).filter(is_own) for snapshot, is_own in self._earlier)
        return pl.concat([TABLES[table].empty(), *kept], how="diagonal_relaxed")

    def _add(self, written: Written) -> None:
        shard = written.shard
        # A file that is loaded twice may give the same shard twice.
        if shard.file not in self._shards:
            self._shards[shard.file] = self._work.keep("input_readings", shard, self._origin, **shard.facts)
        self._stretches.append(written.stretches)

    def _keep_shards(self) -> Iterator[Rows]:
        """Keep the shards that are whole and current, and yield what is current of the others."""
        shards = {s.file: (own, s) for own, _ in self._earlier for s in own.shards("input_readings")}
        found = self._kept("input_stretches").partition_by("shard", as_dict=True)
        current = {file: stretches for (file,), stretches in found.items()}
        whole = {
            file: shard.rows * (len(KEYS) + len(shard.facts["valid"]))
            for file, (_, shard) in shards.items()
            if file in current and current[file].select("offset", "rows").unique()["rows"].sum() == shard.rows
        }
        merged = blocks.to_merge(whole)
        for file, stretches in current.items():
            snapshot, shard = shards[file]
            if file in whole and file not in merged:
                self._add(Written(shard, stretches))
            else:
                yield Written(shard, stretches).rows(snapshot)

    def _groups(self, together: set[str]) -> dict[str, str]:
        """Return a name for the group of each source whose rows are mixed with others'."""
        groups = dict(self._kept("input_stamps").select("source", "sorted_with").drop_nulls().iter_rows())
        joining = {groups[name] for name in together & groups.keys()}
        members = together | {name for name, group in groups.items() if group in joining}
        return groups | dict.fromkeys(members, min(members, default=""))

    def _take(self, batch: Batch) -> Iterator[Rows]:
        """Note what a batch says of its sources, and yield its rows if it has any."""

        def sources(rows: pl.Series) -> pl.Series:
            if isinstance(batch.sources, str):
                return pl.Series("source", [batch.sources]).new_from_index(0, len(rows))
            return rows.replace_strict(batch.sources[ROW], batch.sources["source"]).rename("source")

        batch = _without(batch, self._work.settings.sensors.ignore)
        if isinstance(batch.sources, str):
            counts = {batch.sources: batch.rows}
        else:
            counts = dict(batch.sources["source"].value_counts().iter_rows()) if batch.rows else {}
        self._rows.update(counts)
        self._headers.note(batch, list(counts))
        if batch.rejects.height:
            rejects = batch.rejects.with_columns(sources(batch.rejects[ROW]))
            if not isinstance(batch.sources, str):
                # Rows are counted within their piece, whatever else was read with it.
                places = batch.sources.select(pl.int_range(1, pl.len() + 1).over("source")).to_series()
                rejects = rejects.with_columns(pl.col(ROW).replace_strict(batch.sources[ROW], places))
            self._rejects.append(rejects)
        if batch.flights is not None:
            row = pl.col(ROW) if ROW in batch.flights else pl.lit(1, pl.Int64)
            self._flights.append(batch.flights.with_columns(source=pl.lit(batch.sources), row=row))
        if batch.frame.height:
            yield Rows(batch.frame, sources(batch.numbers))

    def _account(self, stamps: dict[str, str], groups: dict[str, str]) -> None:
        work = self._work
        rejects = pl.concat(self._rejects, how="diagonal_relaxed").sort("source", ROW, "reason")
        rejected = collections.Counter(rejects["source"])
        names = list(stamps)
        sources = pl.DataFrame(
            {
                "table": ["readings"] * len(stamps),
                "source": names,
                "rows": [self._rows[name] for name in stamps],
                "rejected": [rejected[name] for name in stamps],
                "stamp": list(stamps.values()),
                "sorted_with": pl.Series(map(groups.get, names), dtype=pl.String),
                **self._headers.columns(names),
            }
        )
        work.add("sources", sources, self._origin)
        work.add("input_stamps", sources, self._origin)
        work.add("rejects", rejects.with_columns(table=pl.lit("readings")), self._origin)
        work.add("input_logged_flights", self.flights, self._origin)

    def _list_sensors(self, names: list[str]) -> None:
        work = self._work
        valid: collections.Counter[str] = collections.Counter()
        for shard in work.shards("input_readings"):
            valid.update({sensor_key(name): count for name, count in shard.facts["valid"].items()})
        required = {sensor_key(name): name for name in work.settings.sensors.required}
        # A sensor is spelled as in the first source that has it.
        found = {sensor_key(name): name for name in reversed(self._headers.first_seen("sensors", names))}
        ignored = list(self._headers.first_seen("ignored", names))
        check_sensor_names(work.settings.sensors, list(found.values()), ignored)
        self._headers.refuse_mixed_units(names)
        rows = sorted((name, valid[key], key in required) for key, name in (required | found).items())
        work.add("input_sensors", pl.DataFrame(rows, schema=TABLES["input_sensors"].schema, orient="row"))


def _blocks_in(sizes: Iterable[int], work: Work) -> int:
    """Guess from files' bytes. One worker reads a whole file, so each counts for at most one step."""
    most = work.settings.cluster.blocks_per_step if work.settings.cluster else 1
    return int(sum(min(size / (_BYTES_A_VALUE * blocks.BLOCK_VALUES), most) for size in sizes))


def _claim(earlier: Snapshot, stamps: dict[str, str]) -> pl.Expr:
    """Take the sources that it has up to date out of ``stamps``, and return what picks their rows."""
    read = earlier.read("input_stamps").select("source", "stamp", "sorted_with").rows()
    # Rows that were sorted together cannot be told apart, so their sources are read again together.
    broken = {group for name, stamp, group in read if group is not None and stamps.get(name) != stamp}
    names = [name for name, stamp, group in read if stamps.get(name) == stamp and group not in broken]
    for name in names:
        del stamps[name]
    return pl.col("source").is_in(pl.Series(names, dtype=pl.String).implode())


def _without(batch: Batch, ignore: tuple[str, ...]) -> Batch:
    """Drop the ignored sensors that a reader has left in, as the benchmarks' readers do."""
    keys = set(map(sensor_key, ignore))
    if not (names := [n for n in batch.frame.columns if n not in KEYS and sensor_key(n) in keys]):
        return batch
    frame = pl.DataFrame([column for column in batch.frame if column.name not in names])
    return dataclasses.replace(batch, frame=frame, ignored=(*batch.ignored, *names))
