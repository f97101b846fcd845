"""Reading the cells of CSV, Parquet and workbooks alike."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from onwing.errors import InputError
from onwing.sources.base import BATCH_VALUES, NO_REJECTS, Batch
from onwing.sources.columns import NUMBERS, match_header, renamed, sensor_columns
from onwing.sources.delimited import find_layout, read_delimited
from onwing.sources.grid import HEADER_WITHIN_ROWS, Layout
from onwing.sources.names import plain
from onwing.sources.paths import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from onwing.sources.regular import Numbers
from onwing.sources.typed import frame_of
from onwing.sources.workbook import Sheets, open_sheets


def read_cells(
    path: Path,
    required: dict[str, str],
    optional: dict[str, str],
    table: str,
    sheets: Sheets | None = None,
    ignore: tuple[str, ...] = (),
    mark: str | None = None,
) -> Iterator[Batch]:
    """Yield a file's rows untyped, with the wanted columns under onwing's names.

    ``required`` and ``optional`` map each of those names to the file's. The ``sources`` of a workbook's
    batch is its sheet. Given the settings ``ignore`` and ``mark``, CSV's sensors are typed as they are read.
    """
    suffix, wanted = path.suffix.lower(), list(required.values())
    if suffix in PARQUET_SUFFIXES:
        # Left to itself, Arrow would hold the whole of a row group, however large.
        file = pyarrow.parquet.ParquetFile(
            pa.OSFile(os.fsencode(path)), buffer_size=1 << 16, pre_buffer=False
        )
        header = file.schema_arrow.names
        names, is_large = match_header(header, required, optional, table), file.metadata.num_rows > 10_000
        blocks = file.iter_batches(BATCH_VALUES // max(len(header), 1), use_threads=is_large)
        for batch in numbered(_all_of(file, blocks)):
            yield renamed(batch, names)
    elif suffix in WORKBOOK_SUFFIXES:
        as_text = {plain(theirs) for ours, theirs in (optional | required).items() if ours not in NUMBERS}
        for sheet, layout, batches in open_sheets(path, wanted, as_text, table, sheets or Sheets()):
            names = _match(layout, required, optional, table, f" in the sheet {sheet!r}")
            for batch in batches:
                yield dataclasses.replace(renamed(batch, names), sources=sheet)
    else:
        layout = find_layout(path, wanted)
        names = _match(layout, required, optional, table)
        numbers = Numbers(sensor_columns(names, ignore), mark) if table == "readings" else None
        for batch in read_delimited(path, layout, table != "readings", numbers):
            yield renamed(batch, names)


def _all_of(
    file: pyarrow.parquet.ParquetFile, blocks: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch | pa.Table]:
    """Yield the blocks, or an empty one. Arrow passes over rows whose page is damaged in some ways."""
    rows = 0
    for block in blocks:
        rows += block.num_rows
        yield block
    if rows != file.metadata.num_rows:
        raise InputError(f"it is damaged: it should have {file.metadata.num_rows:,} rows, and has {rows:,}.")
    if not rows:
        yield file.schema_arrow.empty_table()


def _match(
    layout: Layout, required: dict[str, str], optional: dict[str, str], table: str, hint: str = ""
) -> dict[str, str]:
    if not layout.found:
        hint += f" (none of its first {HEADER_WITHIN_ROWS} rows names a wanted column)"
    return match_header(layout.names, required, optional, table, hint)


def numbered(blocks: Iterable[pa.RecordBatch | pa.Table | pl.DataFrame]) -> Iterator[Batch]:
    """Yield blocks of cells as batches, their rows counted from 1."""
    first = 1
    for block in blocks:
        frame = block if isinstance(block, pl.DataFrame) else frame_of(block)
        numbers = pl.int_range(first, first + frame.height, eager=True)
        first += frame.height
        yield Batch(frame, numbers, NO_REJECTS, frame.height)
