"""CSV as people save it, gzipped or not, read in batches of text cells."""

import contextlib
import csv
import dataclasses
import io
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from onwing.errors import InputError
from onwing.sources.base import BATCH_VALUES, REJECT_SCHEMA, Batch
from onwing.sources.grid import HEADER_WITHIN_ROWS, Layout, data_rows, likeliest, trimmed
from onwing.sources.limits import check_empty_lines, checked_text, is_gzipped
from onwing.sources.names import plain
from onwing.sources.regular import Numbers, read_regular

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Rows with the wrong number of cells wait as Python strings, up to about this many.
_RAGGED_ROWS = 100_000


def find_layout(path: Path, wanted: list[str], most_bytes: int = sys.maxsize) -> Layout:
    """Return the layout under which an early row holds the most of the wanted columns.

    Text past ``most_bytes`` is not checked, and the layout's ``size`` is then without bound.
    """
    head, size, lines = checked_text(path, most_bytes)
    matches = charset_normalizer.from_bytes(
        head, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False
    )
    # By likeness to a language, short UTF-8 text can pass for Windows-1252.
    decoded = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if decoded is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    names = {plain(name) for name in wanted}
    layouts, last, last_lines = [], HEADER_WITHIN_ROWS, {}
    text = str(decoded)
    # The right separator, if it is tried first, spares the others their search.
    for separator in sorted(",;\t|", key=lambda sign: sign not in text.partition("\n")[0]):
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        with contextlib.suppress(csv.Error):  # under the wrong separator, a quote may never close
            line = 1
            for cells in itertools.islice(reader, last):
                layouts.append(Layout(decoded.encoding, separator, [c.strip() for c in cells], line, names))
                last_lines[separator, line] = reader.line_num
                if layouts[-1].is_whole:
                    last = min(last, line - 1)
                    break
                line = reader.line_num + 1
    if not (layout := likeliest(layouts)):
        raise InputError("it is empty.")
    check_empty_lines(lines, size, len(layout.header))
    size = size if size < most_bytes else sys.maxsize
    top = head.splitlines(keepends=True)[: last_lines[layout.separator, layout.header_line]]
    above = (
        x.header for x in layouts if x.separator == layout.separator and x.header_line < layout.header_line
    )
    return dataclasses.replace(layout, size=size, header_bytes=sum(map(len, top)), above=tuple(above))


def read_delimited(
    path: Path, layout: Layout, pad_short_rows: bool, numbers: Numbers | None = None
) -> Iterator[Batch]:
    """Yield the rows below the header. Blank cells are null.

    A row with too few cells is padded if ``pad_short_rows``, and otherwise rejected: in a log that
    was cut off, its last number may have lost digits. The columns of ``numbers`` may come as floats.
    """
    size, rows = yield from read_regular(path, layout, numbers or Numbers(), BATCH_VALUES * 2)
    if not rows:
        yield from _read_any(path, layout, pad_short_rows, 0, 0)
    elif layout.header_bytes + size < layout.size:
        yield from _read_any(
            path, layout, pad_short_rows, layout.header_bytes + size, layout.header_line + rows
        )


def _read_any(path: Path, layout: Layout, pad_short_rows: bool, start: int, above: int) -> Iterator[Batch]:
    """Read from the byte ``start`` on, which has so many rows ``above`` it."""
    slots = [str(index) for index in range(len(layout.header))]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[above + row.number] = row.text
        return "skip"

    stream = pa.input_stream(pa.OSFile(os.fsencode(path)), "gzip" if is_gzipped(path) else None)
    for done in range(0, start, BATCH_VALUES):
        stream.read(min(BATCH_VALUES, start - done))
    following = max(above + 1, layout.header_line)
    reader = pyarrow.csv.open_csv(
        stream,
        # Arrow numbers ragged rows only when it reads on one thread.
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=min(BATCH_VALUES * 2, layout.size * 3 + 1024),
            skip_rows=following - above - 1,
            column_names=slots,
            encoding=layout.encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(slots, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    for block in reader:
        if not len(block):
            continue
        skipped = [number for number in list(ragged) if number >= following]
        numbers = np.arange(following, following + len(block) + len(skipped))
        numbers = np.setdiff1d(numbers, skipped)[: len(block)] if skipped else numbers
        following = numbers[-1] + 1
        if numbers[0] == layout.header_line:
            block, numbers = block[1:], numbers[1:]
        yield _tidy(pl.Series(pa.concat_arrays(block.columns)), pl.Series(numbers), layout)
        if len(ragged) > _RAGGED_ROWS:
            passed = {number: ragged.pop(number) for number in list(ragged) if number < following}
            yield _mended(passed, layout, pad_short_rows)
    if ragged:
        yield _mended(ragged, layout, pad_short_rows)


def _mended(ragged: dict[int, str], layout: Layout, pad_short_rows: bool) -> Batch:
    """Keep the rows that have only lost or gained empty cells at their end, and reject the others."""
    width = len(layout.header)
    _refuse_open_quote(pl.Series(ragged.values(), dtype=pl.String), list(ragged), layout)
    mended, rejects = {}, {}
    for number, text in ragged.items():
        cells = next(csv.reader([text], delimiter=layout.separator, skipinitialspace=True), [])
        filled = len(cells) - sum(1 for _ in itertools.takewhile(lambda c: not c.strip(), reversed(cells)))
        if filled == 0:
            continue
        if filled <= width and (pad_short_rows or len(cells) >= width):
            mended[number] = [cell or None for cell in cells[:width]] + [None] * (width - len(cells))
        else:
            rejects[number] = f"it has {len(cells)} cells, and the header has {width}"
    by_column = list(itertools.chain.from_iterable(zip(*mended.values(), strict=True)))
    batch = _tidy(pl.Series(by_column, dtype=pl.String), pl.Series(list(mended), dtype=pl.Int64), layout)
    rejected = pl.DataFrame(list(rejects.items()), schema=REJECT_SCHEMA, orient="row")
    return dataclasses.replace(batch, rejects=rejected, rows=batch.rows + len(rejects))


def _tidy(cells: pl.Series, numbers: pl.Series, layout: Layout) -> Batch:
    """``cells`` has the columns end to end, since in a small file each call costs more than its cells do."""
    # Arrow keeps the quotes of a cell that has a space before them.
    if (tidy := trimmed(cells)) is not cells:
        _refuse_open_quote(cells, numbers, layout)
    height = len(numbers)
    return data_rows([tidy.slice(i * height, height) for i in range(len(layout.header))], numbers, layout)


def _refuse_open_quote(cells: pl.Series, numbers: pl.Series | list[int], layout: Layout) -> None:
    """A quote that is never closed swallows the rows after it, which would vanish unnoticed."""
    for index in cells.str.contains_any(["\n", "\r"]).arg_true():
        if cells[index].count(layout.separator) >= len(layout.header) - 1:
            raise InputError(
                f"row {numbers[index % len(numbers)]} opens a quote that runs on into the next rows."
            )
