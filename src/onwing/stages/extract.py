"""Extract: the input, typed, into the store. The small tables are read whole, and the readings in pieces."""

import polars as pl

from onwing.checks.expectations import no_rows
from onwing.databases.sessions import persistently, session
from onwing.errors import InputError
from onwing.fleet import Fleet
from onwing.inputs import Inputs, open_inputs
from onwing.progress import log
from onwing.sources.base import ROW, Input
from onwing.sources.cells import ATTRIBUTE
from onwing.sources.names import respell, sensor_key, spellings
from onwing.sources.paths import locate, passed_over
from onwing.sources.periods import cut_periods
from onwing.sources.timetable import Timetable
from onwing.stages.extract_readings import Readings
from onwing.stages.work import Work
from onwing.store.blocks import BLOCK_VALUES
from onwing.tables import TABLES

_RECORD_TABLES = ("flights", "failures", "removals", "installations", "messages", "aircraft", "test_life")

# The stamp and the rows come from one snapshot of each database.
attempt = persistently


def variants(fleet: Fleet) -> list[str]:
    return [_inputs(fleet).stamp]


def _inputs(fleet: Fleet) -> Inputs:
    with session() as shared:
        return shared.once("inputs", lambda: open_inputs(fleet.folder, fleet.settings))


def build(work: Work) -> None:
    # Workers could not read one snapshot of a database.
    if work.share and work.settings.source.readings and work.settings.source.readings.in_database:
        return
    inputs = _inputs(work.fleet)
    for where in () if work.share else work.settings.source.files.values():
        for remark in passed_over(locate(work.fleet.folder, where.path)):
            log.warning("%s", remark)
    # Duplicates go first, so that a file loaded twice has no more say in how a name is spelled.
    records = {table: _distinct(_records(work, table, inputs.records)) for table in _RECORD_TABLES}
    readings = Readings(work, inputs.readings, Timetable(records["flights"]))
    listed = records["aircraft"]["aircraft_id"]
    shown = _periods(work, readings, listed) if work.settings.periods else readings.flights
    records["flights"] = _distinct(pl.concat([records["flights"], shown], how="diagonal_relaxed"))
    flown = records["flights"]["aircraft_id"]
    aircraft = spellings(listed) | spellings(flown)
    if len(listed):
        _warn_of_unmatched(spellings(flown), spellings(listed))
    known = {
        "aircraft_id": aircraft,
        "code": spellings(records["messages"]["code"]),
        **{
            name: spellings(pl.concat([records["failures"][name], records["removals"][name]]))
            for name in ("system", "position", "serial")
        },
    }
    for table, frame in records.items():
        frame = _distinct(_respelled(frame, known))
        if table == "aircraft":
            frame = _with_unlisted(frame, list(aircraft.values()))
        work.add(f"input_{table}", frame)
    readings.index(aircraft)
    # No person types it, and it is the longest by far, so it is neither sorted nor held beside the readings.
    for truth in _records(work, "truth", inputs.records).iter_slices(BLOCK_VALUES // 8):
        work.add("input_truth", _respelled(truth, known))

    share = work.settings.source.max_rejected_share
    too_many = f'(SELECT "table" FROM sources GROUP BY ALL HAVING sum(rejected) > {share!r} * sum(rows))'
    work.expectations.append(
        no_rows(
            "rejects",
            f"at most {100 * share:g}% of readings and of messages are rejected (source.max_rejected_share)",
            f"\"table\" IN ('readings', 'messages') AND \"table\" IN {too_many}",
        )
    )


def _periods(work: Work, readings: Readings, listed: pl.Series) -> pl.DataFrame:
    assert work.settings.periods
    written = readings.stretches["written"]
    # Each spelling counts once, so that more readings never rename an aircraft's periods.
    names = respell(written, spellings(written.unique()) | spellings(listed))
    stretches = readings.stretches.with_columns(aircraft_id=names)
    periods = cut_periods(stretches, work.settings.periods, work.fleet.as_of)
    return periods.with_columns(source=pl.lit("periods"), row=pl.int_range(1, pl.len() + 1))


def _account(work: Work, source: Input, rows: int, rejects: list[pl.DataFrame]) -> None:
    where = {"table": pl.lit(source.table), "source": pl.lit(source.name)}
    rejected = sum(map(len, rejects))
    work.add("sources", pl.DataFrame({"rows": rows, "rejected": rejected}).with_columns(**where))
    if rejected:
        work.add("rejects", pl.concat(rejects).sort(ROW).with_columns(**where))


def _records(work: Work, table: str, inputs: list[Input]) -> pl.DataFrame:
    """Read one of the small tables whole."""
    frames = [TABLES[f"input_{table}"].empty().with_columns(source=pl.lit(""), row=pl.lit(0, pl.Int64))]
    for source in inputs:
        if source.table == table:
            batches = list(source.batches())
            frames += [b.frame.with_columns(source=pl.lit(source.name), row=b.numbers) for b in batches]
            _account(work, source, sum(b.rows for b in batches), [b.rejects for b in batches])
    _refuse_unlike_attributes(frames)
    frame = pl.concat(frames, how="diagonal_relaxed")
    return frame.with_columns(pl.col("position").fill_null("")) if "position" in frame else frame


def _refuse_unlike_attributes(frames: list[pl.DataFrame]) -> None:
    """Each file types its own attributes, so two files could split one attribute, or one value, in two."""
    seen: dict[str, tuple[str, bool]] = {}
    for frame in frames:
        for column in frame:
            if column.name.startswith(ATTRIBUTE) and column.count():
                kind = column.name, column.dtype.is_numeric()
                if seen.setdefault(sensor_key(column.name), kind) != kind:
                    name = column.name.removeprefix(ATTRIBUTE)
                    raise InputError(
                        f"{frame['source'][0]} spells or types the column {name!r} "
                        "unlike another file of aircraft. Put all the aircraft in one file."
                    )


def _warn_of_unmatched(flown: dict[str, str], listed: dict[str, str]) -> None:
    """Either may be right, or may be a row of totals or an id that is spelled in two ways."""
    for these, those, what in (
        (flown, listed, "have flights but are not in the aircraft table"),
        (listed, flown, "are in the aircraft table but have no flights"),
    ):
        if names := sorted(these[key] for key in these.keys() - those.keys()):
            log.warning("Aircraft that %s (%d): %s.", what, len(names), ", ".join(map(repr, names[:5])))


def _respelled(frame: pl.DataFrame, known: dict[str, dict[str, str]]) -> pl.DataFrame:
    return frame.with_columns(respell(frame[name], names) for name, names in known.items() if name in frame)


def _distinct(frame: pl.DataFrame) -> pl.DataFrame:
    """Exact duplicates count once, wherever they stand."""
    content = [name for name in frame.columns if name not in ("source", ROW)]
    return frame.sort(*content, "source", ROW).unique(content, keep="first", maintain_order=True)


def _with_unlisted(listed: pl.DataFrame, aircraft: list[str]) -> pl.DataFrame:
    everyone = pl.DataFrame({"aircraft_id": sorted(aircraft)}, schema={"aircraft_id": pl.String})
    return (
        everyone.join(listed.with_columns(listed=True), on="aircraft_id", how="left", maintain_order="left")
        .with_columns(pl.col("listed", "held_out", "run_to_failure").fill_null(False))
        .drop("source", ROW)
    )
