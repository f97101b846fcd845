"""CSV as programs write it: each line one whole row. Its numbers are read without ever being text."""

import contextlib
import re
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from onwing.sources.base import Batch
from onwing.sources.grid import Layout, data_rows, trimmed
from onwing.sources.limits import MAX_LINE_BYTES, unpacked
from onwing.sources.numbers import shows_decimal_point

# So many of a block's first lines are searched for a decimal point.
_FIRST_LINES = 20
_NUMBER_OR_BLANK = re.compile(r" *(?:[-+]?[\d.]+(?:[eE][-+]?\d+)?)?")
_FLOAT, _TEXT = pl.Float64(), pl.String()


@dataclass(frozen=True)
class Numbers:
    """The columns of a header that should hold numbers, and the setting ``decimal``."""

    columns: frozenset[str] = frozenset()
    mark: str | None = None


def read_regular(
    path: Path, layout: Layout, numbers: Numbers, block_bytes: int
) -> Generator[Batch, None, tuple[int, int]]:
    """Yield blocks of rows up to the first irregular one. Return the bytes and rows below the header so far.

    Columns of ``numbers`` come as floats from a block in which they are all plain numbers.
    """
    size = rows = 0
    if layout.encoding == "utf_16" or len(layout.header) < 2:
        return size, rows
    with unpacked(path) as (file, _):
        file.read(layout.header_bytes)
        while block := file.read(min(block_bytes, layout.size)) + file.readline(MAX_LINE_BYTES + 1):
            if layout.separator != "," and b"," in block:
                # The decimal mark may be a comma, and a point may group thousands, here and further on.
                numbers = Numbers()
            if (columns := _columns(block, layout, numbers)) is None:
                break
            first, height = layout.header_line + 1 + rows, len(columns[0])
            yield data_rows(columns, pl.Series(np.arange(first, first + height)), layout)
            size, rows = size + len(block), rows + height
    return size, rows


def _columns(block: bytes, layout: Layout, numbers: Numbers) -> list[pl.Series] | None:
    if not (layout.encoding == "utf_8" or block.isascii()) or not (height := _whole_lines(block, layout)):
        return None
    floats = _float_columns(block, layout, numbers)
    # Where every cell is quoted, the general reader is the quicker.
    for typed in [floats] * bool(floats) + [set()] * (b'"' not in block):
        schema = {str(i): _FLOAT if i in typed else _TEXT for i in range(len(layout.header))}
        with contextlib.suppress(pl.exceptions.PolarsError, OSError):
            frame = pl.read_csv(
                block, has_header=False, separator=layout.separator, quote_char=None, schema=schema
            )
            return _unquoted(frame.get_columns(), typed, b'"' in block) if frame.height == height else None
    return None


def _whole_lines(block: bytes, layout: Layout) -> int:
    """Count the lines, if each has as many cells as the header. Polars would fill up a short one unseen."""
    codes = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    if b"\r" in block and np.count_nonzero(codes == ord("\r")) != np.count_nonzero(
        codes[ends[ends > 0] - 1] == ord("\r")
    ):
        return 0
    ends = ends if block.endswith(b"\n") else np.append(ends, len(block))
    separators = np.flatnonzero(codes == ord(layout.separator))
    before = np.arange(1, len(ends) + 1) * (len(layout.header) - 1)
    return len(ends) if np.array_equal(np.searchsorted(separators, ends), before) else 0


def _float_columns(block: bytes, layout: Layout, numbers: Numbers) -> set[int]:
    """Return the columns that begin with a number or a blank, if the decimal mark is known to be a point."""
    wanted = [index for index, name in enumerate(layout.header) if name in numbers.columns]
    start = 0
    for _ in range(_FIRST_LINES if wanted and numbers.mark != "," else 0):
        if (end := block.find(b"\n", start)) < 0:
            break
        cells = block[start:end].decode("latin-1").removesuffix("\r").split(layout.separator)
        wanted, start = [index for index in wanted if _NUMBER_OR_BLANK.fullmatch(cells[index])], end + 1
        if numbers.mark or any(shows_decimal_point(cells[index], layout.separator) for index in wanted):
            return set(wanted)
    return set()


def _unquoted(columns: list[pl.Series], typed: set[int], has_quotes: bool) -> list[pl.Series] | None:
    """Trim the columns of text. Return None if a quote does more than enclose a cell."""
    places = [index for index in range(len(columns)) if index not in typed]
    cells, height = pl.Series(dtype=_TEXT), len(columns[0])
    for index in places:
        cells.append(columns[index])
    if (tidy := trimmed(cells)) is cells:
        return columns
    if has_quotes and tidy.str.contains('"', literal=True).any():
        return None
    for number, index in enumerate(places):
        columns[index] = tidy.slice(number * height, height)
    return columns
