"""Typing a table's cells, and saying why some cannot be typed."""

import dataclasses
from datetime import timedelta

import polars as pl

from onwing.progress import log
from onwing.settings import Source, TableSource
from onwing.sources.base import ROW, Batch
from onwing.sources.columns import NUMBERS, OPTIONAL, REQUIRED, TIMES, part
from onwing.sources.long import LongReadings, refuse_unnamed_sensors
from onwing.sources.names import fold, is_identifier, plain, sensor_key
from onwing.sources.numbers import NumberReader, is_blank, looks_like_numbers
from onwing.sources.split_times import is_clock, with_clock
from onwing.sources.texts import read_text
from onwing.sources.times import TimeReader, looks_like_times

ATTRIBUTE = "attribute:"
# Where a flight's start and end share one date, an earlier end is the next day's, up to this length.
LONGEST_NIGHT_FLIGHT = timedelta(hours=20)

_IGNORE = "if this is no sensor, list it in sensors.ignore"


def time_reader(table: str, where: TableSource, how: Source) -> TimeReader:
    """A table's own settings come before those of all tables."""
    date_format = where.date_format or (None if where.date_order else how.date_format)
    return TimeReader(
        where.timezone or how.timezone,
        where.date_order or how.date_order,
        date_format,
        table,
    )


class CellReader:
    """Types the batches of one file or sheet, which all write dates and numbers in one way."""

    def __init__(self, table: str, where: TableSource, how: Source, ignore: tuple[str, ...]) -> None:
        self._table = table
        self._declared = REQUIRED[table] + OPTIONAL.get(table, ())
        self._pairs = {
            ours: tuple(map(part, theirs))
            for ours, theirs in where.columns.items()
            if isinstance(theirs, tuple)
        }
        self._times = time_reader(table, where, how)
        self._numbers = NumberReader(where.decimal or how.decimal, table)
        self._ignored = set(map(sensor_key, ignore))
        self._long = LongReadings(self._ignored)

    def read(self, batch: Batch) -> list[Batch]:
        """Return the rows typed: as one batch, unless they are long readings."""
        cells = {column.name: column for column in batch.frame}
        overnight = self._join_pairs(cells)
        needs_ids = self._table == "flights" and "flight_id" not in cells
        is_long = self._table == "readings" and {"sensor", "value"} <= cells.keys()
        declared = [name for name in self._declared if not (needs_ids and name == "flight_id")]
        declared += ["sensor"] if is_long else []
        for name in declared:
            if name not in cells:
                cells[name] = _nothing(name, batch.frame.height)
        others = [c for name, c in cells.items() if name not in declared and not is_identifier(name)]

        typed = [read_text(cells[name]) for name in declared if name not in TIMES + NUMBERS]
        typed += self._times.read([cells[name] for name in declared if name in TIMES])
        typed += self._numbers.read([cells[name] for name in declared if name in NUMBERS], batch.separator)
        if self._table == "aircraft":
            typed += _attributes(others, self._numbers, batch.separator)
        fatal = [
            _complaints(
                cells[column.name.removeprefix(ATTRIBUTE)],
                column,
                column.name in (*REQUIRED[self._table], "sensor"),
                self._times.complaint if column.name in TIMES else "cannot be read",
            )
            for column in typed
            if column.has_nulls() and column.name not in ("serial", "serial_on", "reason")
        ]
        partial: list[pl.Series] = []
        further, named = [c for name, c in cells.items() if name not in declared], list(cells)
        if is_long:
            names = next(column for column in typed if column.name == "sensor")
            named += names.unique().drop_nulls().sort().to_list() if self._ignored else []
            sensors, partial = self._sensors([self._long.values(names, further)], batch.separator)
            batch = dataclasses.replace(batch, units=self._long.units(batch, names, sensors[0], further))
            partial = [names + reasons.str.strip_prefix("value") for reasons in partial]
            typed += sensors
        elif self._table == "readings":
            used = [column for column in others if sensor_key(column.name) not in self._ignored]
            refuse_unnamed_sensors(used, further)
            sensors, partial = self._sensors(used, batch.separator)
            typed += sensors

        ignored = (*batch.ignored, *(name for name in named if sensor_key(name) in self._ignored))
        batch = dataclasses.replace(batch, frame=pl.DataFrame(typed), ignored=ignored)
        batch = _without_rejects(batch, fatal, partial)
        if overnight:
            batch = dataclasses.replace(batch, frame=self._over_midnight(batch.frame))
        if needs_ids:
            batch = dataclasses.replace(batch, frame=with_flight_ids(batch.frame))
        return self._long.widened(batch) if is_long else [batch]

    def _join_pairs(self, cells: dict[str, pl.Series]) -> bool:
        """Make one column of each pair. Return whether a flight's start and end have their date from one."""
        pairs = dict(self._pairs)
        if day := next((name for name in cells if plain(name) == "DATE"), None):
            clocks = [
                name for name in self._declared if name in TIMES and name in cells and name not in pairs
            ]
            pairs |= {name: (day, name) for name in clocks if name != "recorded_at" and is_clock(cells[name])}
        for ours, (first, second) in pairs.items():
            if ours == "sensor":
                more = ("_" + read_text(cells[second].alias("position"))).fill_null("")
                cells[ours] = (read_text(cells[first]) + more.replace("_", "")).alias(ours)
            else:
                cells[ours] = with_clock(cells[first], cells[second]).alias(ours)
        for name in {name for names in self._pairs.values() for name in names}:
            del cells[name]
        return "start" in pairs and "end" in pairs and pairs["start"][0] == pairs["end"][0]

    def _sensors(self, columns: list[pl.Series], separator: str) -> tuple[list[pl.Series], list[pl.Series]]:
        """A value that is no number is NaN, and has a complaint. The row's other sensors are kept."""
        sensors, complaints = [], []
        for cells, sensor in zip(columns, self._numbers.read(columns, separator), strict=True):
            if sensor.null_count() > cells.null_count():
                reasons = _complaints(cells, sensor, False, "is not a number")
                complaints.append(
                    reasons.str.replace(r"( '\pL[^\d']*' is not a number)$", f"${{1}}; {_IGNORE}")
                )
                sensor = sensor.set(reasons.is_not_null(), float("nan"))
            sensors.append(sensor)
        return sensors, complaints

    def _over_midnight(self, flights: pl.DataFrame) -> pl.DataFrame:
        later = pl.lit(self._times.next_day(flights["end"]))
        overnight = (pl.col("end") < pl.col("start")) & (later - pl.col("start") <= LONGEST_NIGHT_FLIGHT)
        return flights.with_columns(end=pl.when(overnight).then(later).otherwise("end"))


def _without_rejects(batch: Batch, fatal: list[pl.Series], partial: list[pl.Series]) -> Batch:
    """List each row's first complaint, and drop the rows that have a fatal one."""
    if not fatal and not partial:
        return batch
    reasons = _nothing("reason", batch.frame.height)
    for complaints in fatal:
        reasons = reasons.fill_null(complaints)
    usable = reasons.is_null()
    for complaints in partial:
        reasons = reasons.fill_null(complaints)
    rejects = pl.DataFrame({ROW: batch.numbers, "reason": reasons}).drop_nulls()
    return dataclasses.replace(
        batch,
        frame=batch.frame.filter(usable),
        numbers=batch.numbers.filter(usable),
        rejects=pl.concat([batch.rejects, rejects]),
    )


def with_flight_ids(flights: pl.DataFrame) -> pl.DataFrame:
    """Name a flight by its aircraft and start, which no other row or file changes."""
    folded = {name: fold(name) for name in flights["aircraft_id"].unique()}
    aircraft = pl.col("aircraft_id").replace_strict(folded, return_dtype=pl.String)
    ids = aircraft + pl.col("start").dt.strftime("-%Y%m%dT%H%M%S%.fZ")
    return flights.select(ids.alias("flight_id"), pl.all())


def _nothing(name: str, height: int) -> pl.Series:
    return pl.Series(name, dtype=pl.String).clear(height)


def _attributes(columns: list[pl.Series], numbers: NumberReader, separator: str) -> list[pl.Series]:
    """Type each column as numbers if all its values are, and otherwise as text. Times are left out."""
    named = {column.name: column.alias("cell") for column in columns if not column.dtype.is_nested()}
    named = {
        name: cells for name, cells in named.items() if not looks_like_times(cells.filter(~is_blank(cells)))
    }
    likely = {name: cells for name, cells in named.items() if looks_like_numbers(cells)}
    numeric = dict(zip(likely, numbers.read(list(likely.values()), separator), strict=True))
    attributes = []
    for name, cells in named.items():
        values = read_text(cells).set(is_blank(cells), None)
        if name in numeric:
            words = values.filter(numeric[name].is_null()).drop_nulls()
            if words.is_empty():
                values = numeric[name]
            else:
                log.warning("The aircraft's column %r is read as text, because of %r.", name, words[0])
        attributes.append(values.rename(ATTRIBUTE + name))
    return attributes


def _complaints(cells: pl.Series, typed: pl.Series, required: bool, problem: str) -> pl.Series:
    """Return, for each cell that could not be typed, the reason."""
    complaints = _nothing("reason", len(cells))
    name, cells, rows = cells.name, cells.alias("cell"), typed.alias("cell").is_null().arg_true()
    blank = is_blank(cells.gather(rows))
    if required:
        complaints.scatter(rows.filter(blank), f"{typed.name} is empty")
    rows = rows.filter(~blank)
    texts = [f"{name} {str(cell)[:60]!r} {problem}" for cell in cells.gather(rows).to_list()]
    return complaints.scatter(rows, pl.Series(texts, dtype=pl.String))
