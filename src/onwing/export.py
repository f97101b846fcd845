"""Published tables as CSV, Parquet or xlsx, written a shard at a time."""

import io
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
import pyarrow.parquet
import xlsxwriter

from onwing.errors import OnwingError
from onwing.features.moments import to_long
from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.store.files import replacing
from onwing.store.stacking import stacked
from onwing.tables import TABLES
from onwing.worklist.sheet import about, in_reading_order, number_format

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# The widest that a column is shown, in characters.
WIDEST = 70

_ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
# Text that a spreadsheet would run as a formula. A plain signed number is not one.
_FORMULA = r"^(?:[=@\t\r]|[+-].*[^\d.])"


def frames(fleet: Fleet, table: str, system: str | None = None) -> Iterator[pl.DataFrame]:
    """Yield a table in at least one piece, all with the same columns."""
    snapshots = list(fleet.snapshots(table, system))
    wanted = fleet.concerns(table, system)
    shards = [snapshot.scan(table, shard) for snapshot in snapshots for shard in snapshot.shards(table)]
    empty = TABLES[table].empty()
    if table == "moments":
        yield to_long(empty)
        yield from (to_long(shard.collect()) for shard in shards)
        return
    empty = pl.concat([empty, *(snapshot.empty(table) for snapshot in snapshots)], how="diagonal_relaxed")
    yield empty
    for shard in shards:
        yield stacked([empty, shard.filter(wanted).collect()])
    if table == "scores":
        yield from _further_scores(fleet, system)


def _further_scores(fleet: Fleet, system: str | None) -> Iterator[pl.DataFrame]:
    """Yield what each current study adds to the scores: its other learners, protocols and metrics."""
    for name in fleet.partitions("study", system):
        if not any(map(Freshness(fleet, name).problem, ("evaluate", "study"))):
            studied = TABLES["scores"].conform(fleet.table("study", name))
            yield studied.join(fleet.table("scores", name), on=TABLES["scores"].key, how="anti")


def export_file(fleet: Fleet, table: str, path: Path, system: str | None = None) -> None:
    writers = {".csv": write_csv, ".parquet": write_parquet, ".xlsx": write_xlsx}
    if path.suffix.lower() not in writers:
        raise OnwingError(f"{path} should end in {', '.join(writers)}.")
    if not path.parent.is_dir():
        raise OnwingError(f"The folder {path.parent} does not exist.")
    with replacing(path) as aside, aside.open("wb") as file:
        writers[path.suffix.lower()](fleet, table, file, system)


def write_csv(fleet: Fleet, table: str, file: BinaryIO, system: str | None = None) -> None:
    """Text that would be a formula in a spreadsheet gets an apostrophe before it."""
    for number, frame in enumerate(frames(fleet, table, system)):
        frame = frame.with_columns(pl.col(pl.String).str.replace(f"({_FORMULA})", "'${1}"))
        frame.columns = [re.sub(f"({_FORMULA})", r"'\1", name) for name in frame.columns]
        file.write(frame.write_csv(include_header=number == 0, datetime_format=_ISO).encode())


def write_parquet(fleet: Fleet, table: str, file: BinaryIO, system: str | None = None) -> None:
    pieces = frames(fleet, table, system)
    with pyarrow.parquet.ParquetWriter(file, next(pieces).to_arrow().schema) as writer:
        for frame in pieces:
            writer.write_table(frame.to_arrow())


def write_xlsx(fleet: Fleet, table: str, file: BinaryIO, system: str | None = None) -> None:
    """Times are in UTC, since a sheet has no zones."""
    pieces, rows = [], 1
    for frame in frames(fleet, table, system):
        rows += frame.height
        longest = max(
            (column.str.len_chars().to_numpy().max(initial=0) for column in _texts(frame)), default=0
        )
        if rows > SHEET_ROWS or frame.width > SHEET_COLUMNS or longest > CELL_CHARACTERS:
            raise OnwingError(
                f"The table {table!r} is too large for a spreadsheet; export it as .parquet or .csv."
            )
        pieces.append(frame.with_columns(pl.col(pl.Datetime).dt.replace_time_zone(None)))
    if is_worklist := table == "worklist":
        pieces = list(map(in_reading_order, pieces))
    options = {
        "constant_memory": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    # A workbook that fails to close, as on a full disk, would print a traceback when it is collected.
    with xlsxwriter.Workbook(packed := io.BytesIO(), options) as workbook:
        sheet = workbook.add_worksheet(table)
        day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        sheet.add_write_handler(date, lambda sheet, *cell: sheet.write_datetime(*cell[:3], day))
        # Left to itself, the sheet would take some text for a formula or a link.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        for place, column in enumerate(pieces[np.argmax([frame.height for frame in pieces])]):
            is_text = column.dtype == pl.String and column.count()
            longest = column.str.len_chars().to_numpy() if is_text else np.zeros(1)
            width = 19 if column.dtype == pl.Datetime else np.clip(np.nanmax(longest) + 1, 11, WIDEST)
            style = workbook.add_format({"num_format": number_format(column.name)}) if is_worklist else None
            sheet.set_column(place, place, max(width, min(len(column.name) + 4, WIDEST)), style)
        sheet.autofilter(0, 0, rows - 1, pieces[0].width - 1)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, pieces[0].columns, workbook.add_format({"bold": True}))
        for number, row in enumerate((row for frame in pieces for row in frame.iter_rows()), start=1):
            sheet.write_row(number, 0, row)
        if is_worklist:
            workbook.add_worksheet("about").write_column(0, 0, about(fleet.settings))
    file.write(packed.getbuffer())


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    return [column.drop_nulls() for column in frame if column.dtype == pl.String]
