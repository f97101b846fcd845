"""One log that Garmin's avionics wrote, or that a spreadsheet saved again, as cells of text.

Line 1 describes the airframe, line 2 has the units and line 3 the names. Rows before the GPS fix may have
no date. Power is cut at the end, so the last row may stop anywhere, and so may the whole file.
"""

import dataclasses
import re
import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from onwing.errors import InputError
from onwing.sources.base import ROW, Batch, joined
from onwing.sources.columns import match_header, renamed
from onwing.sources.delimited import find_layout, read_delimited
from onwing.sources.garmin_columns import CLOCK, DATE, KNOWN_UNITS, OFFSET, SPEEDS, sensors_of
from onwing.sources.limits import unpacked
from onwing.sources.names import plain
from onwing.sources.numbers import is_blank, looks_like_numbers
from onwing.sources.times import TimeReader

Order = Literal["day-first", "month-first"]

_HEAD_BYTES = 1 << 14
_NAMED_LIKE_A_LOG = re.compile(r"log_(?:20)?(\d{6})_\d{6}", re.IGNORECASE)


@dataclass(frozen=True)
class Log:
    """``cells`` has ``time`` and the sensors. ``date_order`` is None unless the log itself shows it."""

    cells: Batch
    units: dict[str, str]
    date_order: Order | None


def is_log(path: Path) -> bool:
    """Say whether a file is named like a log, or begins like one."""
    if _NAMED_LIKE_A_LOG.match(path.name):
        return True
    try:
        head = _head(path)
    except (OSError, EOFError, zlib.error):
        return False
    head = head.lower()
    return all(re.search(name.lower().replace(" ", r"\W*").encode(), head) for name in (OFFSET, CLOCK))


def read_airframe(path: Path) -> dict[str, str]:
    """Return what line 1 says, such as ``system_id``."""
    return dict(re.findall(r'(\w+)="+([^",;]*)"', _head(path).decode("latin-1")))


def open_log(path: Path) -> Log | None:
    """Return None for a log that ends before its first row."""
    head = _head(path)
    if len(head.strip().splitlines()) <= 3 and len(head) < _HEAD_BYTES // 2:
        return None
    layout = find_layout(path, [DATE, CLOCK, OFFSET])
    if not layout.is_whole:
        raise InputError(f"it is no Garmin log in CSV, which has the columns {DATE}, {CLOCK} and {OFFSET}.")
    units = next((row for row in layout.above if row and re.search("yyy", row[0], re.IGNORECASE)), [])
    sensors = sensors_of(layout.header, units)
    if not set(map(plain, SPEEDS)) & set(map(plain, sensors)):
        raise InputError(f"it has neither {' nor '.join(SPEEDS)}, from which its flights could be told.")

    clock = {name: name for name in (DATE, CLOCK, OFFSET)}
    names = match_header(layout.names, clock, {}, "garmin")
    if not (batches := list(read_delimited(path, layout, pad_short_rows=False))):
        return None
    batch = _without_last_row(joined(batches))
    parts = renamed(batch, names).frame
    columns = [
        cells.alias(sensors[cells.name][0])
        for cells in batch.frame
        if cells.name in sensors and cells.count()
        # A column without a known unit may be a status or a remark.
        if sensors[cells.name][1] in KNOWN_UNITS or looks_like_numbers(cells.filter(~is_blank(cells)))
    ]
    cells = dataclasses.replace(batch, frame=pl.DataFrame([_times(parts), *columns]))
    return Log(cells, dict(sensors.values()), _date_order(path, parts[DATE]))


def _head(path: Path) -> bytes:
    """Without its NULs, UTF-16 is ASCII, and the space that a card had set aside for a log is empty."""
    with unpacked(path) as (file, _):
        return file.read(_HEAD_BYTES).replace(b"\0", b"")


def _without_last_row(batch: Batch) -> Batch:
    """Its last number may have lost digits, which no longer shows once a spreadsheet has filled the row."""
    last = pl.concat([batch.numbers, batch.rejects[ROW]]).max() or 0
    order = batch.numbers.arg_sort().head(len(batch.numbers.filter(batch.numbers != last)))
    return dataclasses.replace(
        batch,
        frame=batch.frame[order],
        numbers=batch.numbers[order],
        rejects=batch.rejects.filter(pl.col(ROW) != last),
    )


def _times(parts: pl.DataFrame) -> pl.Series:
    """Join each row's date, time and offset. Without an offset it stays unreadable, and is never UTC."""
    offset = (
        pl.col(OFFSET)
        .str.replace("\u2212", "-", literal=True)
        .str.replace(r"^(\d)", "+${1}")
        .str.replace(r"^([+-])(\d):", "${1}0${2}:")
        .str.replace(r"^([+-]\d\d:\d\d):00$", "${1}")
    )
    offset = pl.when(offset.str.contains(r"^[+-]\d\d:\d\d$")).then(offset)
    offset = offset.otherwise(pl.format(" with the offset {}", pl.col(OFFSET).fill_null("missing")))
    return parts.select(time=pl.col(DATE) + " " + pl.col(CLOCK) + offset).to_series()


def _date_order(path: Path, dates: pl.Series) -> Order | None:
    """Return the one order under which the last date is about the day that the name or line 1 gives."""
    started = read_airframe(path).get("flightstream_header", "")
    days = _NAMED_LIKE_A_LOG.findall(path.name) + re.findall(r"_20(\d{6})_\d{6}", started)
    stated = pl.Series(days, dtype=pl.String).str.to_datetime("%y%m%d", time_zone="UTC", strict=False)
    fitting = []
    for order in get_args(Order):
        try:
            last = TimeReader("UTC", order).read([dates.drop_nulls().tail(1)])[0].min()
        except InputError:
            continue
        if isinstance(last, datetime) and ((stated - last).abs() <= timedelta(days=2)).any():
            fitting.append(order)
    return fitting[0] if len(fitting) == 1 else None
