"""Workbooks (.xlsx): which sheets hold a table, and their cells."""

import collections
import fnmatch
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from onwing.errors import InputError
from onwing.progress import log
from onwing.sources.base import BATCH_VALUES, Batch
from onwing.sources.dates import refuse_half_converted
from onwing.sources.grid import HEADER_WITHIN_ROWS, Layout, data_rows, likeliest
from onwing.sources.limits import MAX_SHEET_CELLS, check_workbook
from onwing.sources.names import fold, plain, suggestion
from onwing.sources.naming import decoding
from onwing.sources.numbers import BLANKS

Rows = Iterator[tuple[int, list[Any]]]


@dataclass(frozen=True)
class Sheets:
    """The names or patterns of a table's own sheets, if they are set, and of the other tables' sheets."""

    own: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


def open_sheets(
    path: Path, wanted: list[str], as_text: set[str], table: str, sheets: Sheets
) -> Iterator[tuple[str, Layout, Iterator[Batch]]]:
    """Yield the name, layout and rows of each sheet of a table.

    The columns whose plain names are in ``as_text`` hold ids or times, and are never given as floats.
    """
    check_workbook(path)
    with decoding("it is damaged"), CalamineWorkbook.from_path(path) as book:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        taken = {name for pattern in sheets.others for name in _named(pattern, names)}
        free = [name for name in names if name not in taken] or names
        layouts, loaded = {}, {}
        for name in _chosen(sheets.own, names, table) if sheets.own else free:
            loaded[name] = book.get_sheet_by_name(name, load_merged_cells=True)
            if layout := _layout(loaded[name], wanted):
                layouts[name] = layout
    if not layouts:
        raise InputError("it is empty.")
    read = list(layouts) if sheets.own else [_only_sheet(layouts, table)]
    if unread := [name for name in free if name not in read and (name in layouts or name not in loaded)]:
        log.warning("%s has sheets that are not read as %s: %s.", path, table, ", ".join(map(repr, unread)))
    for name in read:
        rows = _padded(_rows(loaded[name]), path, name, layouts[name], as_text)
        # Python's objects are several times the size of Arrow's. A small table's columns get one type each.
        height = BATCH_VALUES // 8 // len(layouts[name].header) + 1 if table == "readings" else None
        yield name, layouts[name], _batches(rows, layouts[name], as_text, height)


def _named(pattern: str, names: list[str]) -> list[str]:
    exact = [name for name in names if fold(name) == fold(pattern)]
    return exact or [name for name in names if fnmatch.fnmatchcase(fold(name), fold(pattern))]


def _chosen(patterns: tuple[str, ...], names: list[str], table: str) -> list[str]:
    for pattern in patterns:
        if not _named(pattern, names):
            raise InputError(
                f"it has no sheet {pattern!r} (source.{table}.sheet); {suggestion(pattern, names, 'it has')}"
            )
    return [name for name in names if any(name in _named(pattern, names) for pattern in patterns)]


def _only_sheet(layouts: dict[str, Layout], table: str) -> str:
    """Choose the one sheet with the table's columns, unless another may be more of the same table."""
    name = max(layouts, key=lambda name: layouts[name].found)
    best = layouts[name]
    rivals = [
        other
        for other, layout in layouts.items()
        # A column may be misspelled there, or the rows may run on without a header.
        if layout.found >= max(1, best.found - 1) or len(layout.header) == len(best.header) > 2
    ]
    if len(rivals) > 1:
        raise InputError(
            f"its sheets {', '.join(map(repr, rivals))} could each hold the {table}. Choose under "
            f'[source.{table}] in fleet.toml: sheet = "{name}", a list of sheets, or "*" for all.'
        )
    return name


def _layout(sheet: CalamineSheet, wanted: list[str]) -> Layout | None:
    if sheet.end is None:
        return None
    if (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_SHEET_CELLS:
        raise InputError(
            f"its sheet {sheet.name!r} reaches row {sheet.end[0] + 1:,} and column {sheet.end[1] + 1:,}, "
            f"past the limit of {MAX_SHEET_CELLS:,} cells. Clear any stray cell, or save it as CSV."
        )
    names = {plain(name) for name in wanted}
    return likeliest(
        Layout("", "", [_text(cell) or "" for cell in row], number, names)
        for number, row in itertools.islice(_rows(sheet), HEADER_WITHIN_ROWS)
    )


def _rows(sheet: CalamineSheet) -> Rows:
    """Yield rows from cell A1 on. A cell that is merged over several rows has its value in each."""
    assert sheet.end
    width = sheet.end[1] + 1
    starting = collections.defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if bottom > top and left < width:
            starting[top].append((left, bottom))
    merged: list[tuple[int, int, Any]] = []
    for index, cells in enumerate(_cells(sheet)):
        row = [None] * (width - len(cells)) + cells
        merged = [span for span in merged if span[1] >= index]
        for left, _, value in merged:
            row[left] = value
        merged += [(left, bottom, row[left]) for left, bottom in starting.get(index, ())]
        yield index + 1, row


def _cells(sheet: CalamineSheet) -> Iterator[list[Any]]:
    with decoding(f"its sheet {sheet.name!r} has a number too large for its format as a date or a time"):
        yield from sheet.iter_rows(preserve_errors=True, empty_as_none=True)


def _padded(rows: Rows, path: Path, sheet: str, layout: Layout, as_text: set[str]) -> Rows:
    """Give ids the zeros that a format such as 00000 shows, which calamine does not tell."""
    with zipfile.ZipFile(path) as archive:
        styles = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("/styles.xml"))
    if not re.search(rb'formatCode="00+"', styles):
        yield from rows
        return
    ids = [index for index, name in enumerate(layout.header) if plain(name) in as_text]
    every = itertools.chain(_formats(path, sheet, ids), itertools.repeat({}))
    for (number, row), formats in zip(rows, every, strict=False):
        for index, shown in formats.items():
            if type(row[index]) in (int, float) and re.fullmatch("00+", shown):
                row[index] = (_text(row[index]) or "").zfill(len(shown))
        yield number, row


def _formats(path: Path, sheet: str, columns: list[int]) -> Iterator[dict[int, str]]:
    """Yield, for each row, the number formats in some columns."""
    import openpyxl

    with decoding("it is damaged"), path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):
            styled = openpyxl.load_workbook(file, read_only=True)[sheet]
        styled.reset_dimensions()
        for cells in styled.iter_rows(min_row=1, min_col=1):
            yield {index: cells[index].number_format or "" for index in columns if index < len(cells)}


def _batches(rows: Rows, layout: Layout, as_text: set[str], height: int | None) -> Iterator[Batch]:
    below = itertools.islice(rows, layout.header_line - 1, None)
    while chunk := list(itertools.islice(below, height)):
        chunk = [(number, row) for number, row in chunk if number > layout.header_line]
        columns = [
            _column([row[index] for _, row in chunk], plain(name) in as_text, whole=height is None)
            for index, name in enumerate(layout.header)
        ]
        yield data_rows(columns, pl.Series([number for number, _ in chunk], dtype=pl.Int64), layout)


def _column(cells: list[Any], as_text: bool, whole: bool) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if not as_text and kinds and kinds <= {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if as_text and str in kinds and (dates := [cell for cell in cells if isinstance(cell, date)]):
        refuse_half_converted(dates, [cell for cell in cells if isinstance(cell, str)])
    if whole and not as_text:
        # One word makes text of an aircraft's attribute.
        words = {
            cell.strip().lower()
            for cell in cells
            if isinstance(cell, str) and re.search("(?i)[a-df-z]", cell)
        }
        as_text = bool(words - set(BLANKS))
    return pl.Series(list(map(_text if as_text else _unmarked, cells)), dtype=pl.String)


def _text(cell: Any) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, CellError):
        return cell.value
    return None if cell is None else str(cell).strip() or None


def _unmarked(cell: Any) -> str | None:
    """Write 1.5 as 15e-1 among cells of text, so that it reads the same whatever their decimal mark."""
    if isinstance(cell, float) and not cell.is_integer():
        sign, digits, exponent = Decimal(repr(cell)).as_tuple()
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
    return str(int(cell)) if isinstance(cell, float) else _text(cell)
