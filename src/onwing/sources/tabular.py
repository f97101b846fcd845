"""The input tables, from CSV or Parquet files: which columns each has, and how their cells are typed."""

import functools
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from onwing.errors import SettingsError
from onwing.settings import Settings, Source, TableSource
from onwing.sources.base import ROW, Batch, Input
from onwing.sources.files import list_files, naming, read_cells
from onwing.sources.names import is_identifier
from onwing.sources.numbers import NumberReader, is_blank
from onwing.sources.times import TimeReader

ATTRIBUTE = "attribute:"

REQUIRED = {
    "flights": ("flight_id", "aircraft_id", "start", "end"),
    "readings": ("aircraft_id", "time"),
    "failures": ("aircraft_id", "system", "time"),
    "removals": ("aircraft_id", "system", "time"),
    "messages": ("aircraft_id", "time", "code"),
    "aircraft": ("aircraft_id",),
    "truth": ("aircraft_id", "system", "flight_id", "horizon", "expected"),
}
OPTIONAL = {
    "failures": ("position", "serial", "recorded_at"),
    "removals": ("reason", "position", "serial", "recorded_at"),
    "messages": ("recorded_at",),
}
_TIMES = ("start", "end", "time", "recorded_at")
_NUMBERS = ("horizon", "expected")


def tabular_inputs(folder: Path, settings: Settings) -> list[Input]:
    inputs = []
    for table, source in settings.source.tables.items():
        if not source.path:
            raise SettingsError(f"fleet.toml: source.{table}.path is empty; name the file or folder there.")
        root = folder / source.path
        for path in list_files(root):
            batches = functools.partial(
                read_table, path, table, source, settings.source, settings.sensors.ignore
            )
            inputs.append(Input(table, path, path.relative_to(root.parent).as_posix(), batches))
    return inputs


def table_cells(path: Path, table: str, columns: dict[str, str]) -> Iterator[Batch]:
    """Yield a file's rows untyped, given the columns that the settings name otherwise."""
    known = REQUIRED[table] + OPTIONAL.get(table, ())
    if unknown := sorted(set(columns) - set(known)):
        raise SettingsError(f"fleet.toml: source.{table}.columns has {unknown[0]!r}; use {', '.join(known)}.")
    required = {name: name for name in REQUIRED[table]} | columns
    return read_cells(path, required, {name: name for name in known if name not in required}, table)


def read_table(
    path: Path, table: str, where: TableSource, how: Source, ignore: tuple[str, ...]
) -> Iterator[Batch]:
    times, numbers = TimeReader(how.timezone, how.date_order), NumberReader(how.decimal)
    ignored = {name.upper() for name in ignore}
    with naming(path):
        for batch in table_cells(path, table, where.columns):
            yield _typed(batch, table, times, numbers, ignored)


def _typed(batch: Batch, table: str, times: TimeReader, numbers: NumberReader, ignored: set[str]) -> Batch:
    cells = {column.name: column for column in batch.frame}
    declared = REQUIRED[table] + OPTIONAL.get(table, ())
    for name in declared:
        cells.setdefault(name, pl.repeat(None, batch.frame.height, dtype=pl.String, eager=True).rename(name))
    others = [c for name, c in cells.items() if name not in declared and not is_identifier(name)]

    typed = [_text(cells[name]) for name in declared if name not in _TIMES + _NUMBERS]
    typed += times.read([_stripped(cells[name]) for name in declared if name in _TIMES])
    typed += numbers.read([cells[name] for name in declared if name in _NUMBERS])
    reasons = pl.repeat(None, batch.frame.height, dtype=pl.String, eager=True)
    for column in typed:
        if column.name in REQUIRED[table] or column.name in _TIMES:
            reasons = reasons.fill_null(
                _complaints(cells[column.name], column, column.name in REQUIRED[table])
            )
    usable = reasons.is_null()

    if table == "readings":
        for sensor in numbers.read([c for c in others if c.name.upper() not in ignored]):
            if sensor.null_count() > cells[sensor.name].null_count():
                # The row's other sensors are kept, and this value is counted as invalid.
                complaints = _complaints(cells[sensor.name], sensor, required=False)
                reasons = reasons.fill_null(complaints)
                sensor = sensor.set(complaints.is_not_null(), float("nan"))
            typed.append(sensor)
    elif table == "aircraft":
        typed += [
            _attribute(c, numbers) for c in others if not (c.dtype.is_temporal() or c.dtype.is_nested())
        ]

    rejects = pl.DataFrame({ROW: batch.numbers, "reason": reasons}).drop_nulls()
    frame = pl.DataFrame(typed).filter(usable)
    return Batch(frame, batch.numbers.filter(usable), pl.concat([batch.rejects, rejects]), batch.rows)


def _stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars() if cells.dtype == pl.String else cells


def _text(cells: pl.Series) -> pl.Series:
    """Ids are text. A column of whole numbers with gaps is often stored as floats, and 7.0 means 7."""
    text = cells.cast(pl.String).str.strip_chars()
    if cells.dtype.is_float():
        text = text.str.strip_suffix(".0").replace("NaN", None)
    return text.replace("", None)


def _attribute(cells: pl.Series, numbers: NumberReader) -> pl.Series:
    blank = is_blank(cells)
    (values,) = numbers.read([cells])
    if (values.is_null() & ~blank).any():
        values = _text(cells).set(blank, None)
    return values.rename(ATTRIBUTE + cells.name)


def _complaints(cells: pl.Series, typed: pl.Series, required: bool) -> pl.Series:
    """Return, for each cell that could not be typed, the reason."""
    complaints = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    rows = typed.is_null().arg_true()
    blank = is_blank(cells.gather(rows))
    if required:
        complaints.scatter(rows.filter(blank), f"{typed.name} is empty")
    if typed.dtype.is_temporal():
        problem = "is not a time, or is one that a clock change skips or repeats"
    else:
        problem = "is not a number"
    rows = rows.filter(~blank)
    texts = [f"{typed.name} {str(cell)[:60]!r} {problem}" for cell in cells.gather(rows).to_list()]
    return complaints.scatter(rows, pl.Series(texts, dtype=pl.String))
