"""CSV as people save it, read in batches of text cells.

The header is the first row that holds the wanted columns, whatever the separator and whatever
stands above it. Empty rows, repeats of the header and columns without a name are passed over.
"""

import contextlib
import csv
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from onwing.errors import InputError
from onwing.sources.base import BATCH_VALUES, REJECT_SCHEMA, Batch
from onwing.sources.names import plain

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEAD_BYTES = 1 << 20
HEADER_WITHIN_ROWS = 100


@dataclass(frozen=True)
class Layout:
    encoding: str
    separator: str
    header: list[str]
    header_line: int
    wanted: set[str]


def find_layout(path: Path, wanted: list[str]) -> Layout:
    """Return the layout under which an early row holds the most of the wanted columns."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES) + file.readline(HEAD_BYTES)
    # Line ends are one byte only in the 8-bit encodings; an odd byte would spoil UTF-16.
    head = head[: len(head) // 2 * 2] if len(head) > HEAD_BYTES else head
    matches = charset_normalizer.from_bytes(
        head, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False
    )
    # By likeness to a language, short UTF-8 text can pass for Windows-1252.
    decoded = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if decoded is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    names = {plain(name) for name in wanted}
    layouts = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(str(decoded), newline=""), delimiter=separator, skipinitialspace=True)
        with contextlib.suppress(csv.Error):  # under the wrong separator, a quote may never close
            line = 1
            for cells in itertools.islice(reader, HEADER_WITHIN_ROWS):
                layouts.append(Layout(decoded.encoding, separator, [c.strip() for c in cells], line, names))
                line = reader.line_num + 1
    if not any(any(layout.header) for layout in layouts):
        raise InputError("it is empty.")
    return max(
        layouts, key=lambda x: (len(names & set(map(plain, x.header))), len(x.header) > 1, -x.header_line)
    )


def read_delimited(path: Path, layout: Layout, pad_short_rows: bool) -> Iterator[Batch]:
    """Yield the rows below the header. Blank cells are null.

    A row with too few cells is padded if ``pad_short_rows``, and otherwise rejected: in a log that
    was cut off, its last number may have lost digits.
    """
    width = len(layout.header)
    slots = [str(index) for index in range(width)]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    reader = pyarrow.csv.open_csv(
        path,
        # Arrow numbers ragged rows only when it reads on one thread.
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=min(BATCH_VALUES * 2, path.stat().st_size * 3 + 1024),
            skip_rows=layout.header_line - 1,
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
    following = layout.header_line
    for block in reader:
        skipped = [number for number in list(ragged) if number >= following]
        numbers = np.setdiff1d(np.arange(following, following + len(block) + len(skipped)), skipped)[
            : len(block)
        ]
        if len(block):
            following = numbers[-1] + 1
            yield _tidy(pl.DataFrame(block), pl.Series(numbers), layout, {})

    mended, rejects = {}, {}
    for number, text in ragged.items():
        _refuse_open_quote(pl.Series([text]), pl.Series([number]), layout)
        cells = next(csv.reader([text], delimiter=layout.separator, skipinitialspace=True), [])
        filled = len(cells) - sum(1 for _ in itertools.takewhile(lambda c: not c.strip(), reversed(cells)))
        if filled == 0 or (filled <= width and (pad_short_rows or len(cells) >= width)):
            mended[number] = (cells + [""] * width)[:width]
        else:
            rejects[number] = f"it has {len(cells)} cells, and the header has {width}"
    if ragged:
        frame = pl.DataFrame(list(mended.values()), schema=dict.fromkeys(slots, pl.String), orient="row")
        yield _tidy(frame, pl.Series(list(mended), dtype=pl.Int64), layout, rejects)


def _tidy(cells: pl.DataFrame, numbers: pl.Series, layout: Layout, rejects: dict[int, str]) -> Batch:
    for column in cells:
        _refuse_open_quote(column, numbers, layout)
    # Arrow keeps the quotes of a cell that has a space before them.
    cells = cells.select(pl.all().str.strip_chars().str.replace(r'^"([^"]*)"$', "$1").replace("", None))
    is_header = pl.all_horizontal(
        pl.col(str(i)).eq_missing(name) for i, name in enumerate(layout.header) if name
    )
    _refuse_other_header(cells, numbers, layout)
    keep = cells.select(pl.any_horizontal(pl.all().is_not_null()) & ~is_header).to_series()
    frame = pl.DataFrame(
        [c.rename(name) for c, name in zip(cells, layout.header, strict=True) if name]
    ).filter(keep)
    rejected = pl.DataFrame(list(rejects.items()), schema=REJECT_SCHEMA, orient="row")
    return Batch(frame, numbers.filter(keep), rejected, frame.height + len(rejects), layout.separator)


def _refuse_other_header(cells: pl.DataFrame, numbers: pl.Series, layout: Layout) -> None:
    """Below a second header that names other columns, values would go to the wrong ones."""
    names = {plain(name) for name in layout.header} - {""}
    first = cells.to_series(next(index for index, name in enumerate(layout.header) if name))
    suspect = first.is_in([text for text in first.unique().drop_nulls() if _may_be_name(text, names)])
    for row, number in zip(cells.filter(suspect).iter_rows(), numbers.filter(suspect), strict=True):
        found = [plain(cell or "") for cell in row]
        if layout.wanted <= set(found) and found != [plain(name) for name in layout.header]:
            raise InputError(f"row {number} is a second header, with other columns; split the file there.")


def _may_be_name(text: str, names: set[str]) -> bool:
    return not text[0].isdigit() and plain(text) in names


def _refuse_open_quote(cells: pl.Series, numbers: pl.Series, layout: Layout) -> None:
    """A quote that is never closed swallows the rows after it, which would vanish unnoticed."""
    suspect = cells.str.contains_any(["\n", "\r"])
    for text, number in zip(cells.filter(suspect), numbers.filter(suspect), strict=True):
        if text.count(layout.separator) >= len(layout.header) - 1:
            raise InputError(f"row {number} opens a quote that runs on into the next rows.")
