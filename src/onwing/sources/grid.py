"""What CSV and a workbook's sheets share: a header somewhere near the top, and rows that are not data.

The header is the first row that holds the wanted columns, whatever stands above it. Empty rows,
repeats of the header and columns without a name are passed over.
"""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from onwing.errors import InputError
from onwing.sources.base import NO_REJECTS, Batch
from onwing.sources.names import plain

HEADER_WITHIN_ROWS = 100


@dataclass(frozen=True)
class Layout:
    """``wanted`` has the plain names that the header should hold.

    A sheet has no ``encoding`` or ``separator``. Nor has it a ``size``, which is a text's unpacked bytes, or
    ``header_bytes``, which are those up to the header's end, or the rows ``above`` it.
    """

    encoding: str
    separator: str
    header: list[str]
    header_line: int
    wanted: set[str]
    size: int = 0
    header_bytes: int = 0
    above: tuple[list[str], ...] = ()

    @property
    def names(self) -> list[str]:
        return [name for name in self.header if name]

    @functools.cached_property
    def found(self) -> int:
        """How many of the wanted columns the header has."""
        return len(self.wanted.intersection(map(plain, self.header)))

    @property
    def is_whole(self) -> bool:
        return self.found == len(self.wanted) and len(self.header) > 1 and any(self.header)


def likeliest(layouts: Iterable[Layout]) -> Layout | None:
    """Return the earliest of the rows with the most wanted columns, or None if all are empty."""
    filled = (layout for layout in layouts if any(layout.header))
    return max(filled, key=lambda x: (x.found, len(x.header) > 1, -x.header_line), default=None)


def trimmed(cells: pl.Series) -> pl.Series:
    """Return cells without the spaces and quotes around them: the same object, if there are none."""
    if not cells.str.contains(r'^[\s"]|\s$|[\r\n]').any():
        return cells
    return cells.str.strip_chars().str.replace(r'^"([^"]*)"$', "$1").str.strip_chars().replace("", None)


def data_rows(columns: list[pl.Series], numbers: pl.Series, layout: Layout) -> Batch:
    """Name the columns of rows below the header, whose blank cells are null, and keep what is data."""
    frame = pl.DataFrame([c.alias(name) for c, name in zip(columns, layout.header, strict=True) if name])
    repeats = _repeated_headers(columns, numbers, layout)
    keep = ~numbers.is_in(repeats) if repeats else None
    if all(column.has_nulls() for column in columns):
        filled = functools.reduce(operator.or_, (column.is_not_null() for column in columns))
        keep = filled if keep is None else keep & filled
    if keep is not None:
        frame, numbers = frame.filter(keep), numbers.filter(keep)
    return Batch(frame, numbers, NO_REJECTS, len(numbers), layout.separator)


def _repeated_headers(columns: list[pl.Series], numbers: pl.Series, layout: Layout) -> list[int]:
    """Return their rows. Below one that names other columns, values would go to the wrong ones."""
    header = list(map(plain, layout.header))
    first = columns[next(index for index, name in enumerate(layout.header) if name)]
    if first.dtype != pl.String:
        return []
    names = set(header) - {""}
    initials = {name[0] for name in names}
    # Times and numbers, of which there are many, seldom start like a name.
    texts = [t for t in first.unique().to_list() if t and (not t[0].isdigit() or t[0] in initials)]
    if not (suspects := [text for text in texts if plain(text) in names]):
        return []
    repeats = []
    for row in first.is_in(suspects).arg_true():
        found = [plain("" if column[row] is None else str(column[row])) for column in columns]
        if found == header:
            repeats.append(numbers[row])
        elif layout.wanted <= set(found):
            raise InputError(
                f"row {numbers[row]} is a second header, with other columns; split the file there."
            )
    return repeats
