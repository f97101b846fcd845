"""Something that may be one of the input tables, and what its first rows show."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from onwing.discovery.words import TIME_WORDS, columns_named
from onwing.errors import InputError
from onwing.sources.names import fold
from onwing.sources.numbers import is_blank, looks_like_numbers
from onwing.sources.split_times import is_clock, with_clock
from onwing.sources.texts import read_text
from onwing.sources.times import TimeReader, looks_like_times
from onwing.tables.schema import TIME

# How many rows a candidate should bring. Fewer will do where they are very wide.
FIRST_ROWS = 20_000
# In one folder, so many files, or patterns of like files, are looked into.
MOST_FILES = 200
# A column's kind is judged from so many of its values.
ENOUGH = 200
# Seconds since 1970 in the years from 2001 to 2096.
_UNIX = (1e9, 4e9)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A file, a folder of like files, a workbook's sheet or a database's table.

    Attributes
    ----------
    name : what it is called, without a folder or a file's suffix.
    label : how messages name it.
    where : the keys of a ``[source.TABLE]`` that point at it. A ``Path`` is written relative to the fleet.
    rows : its first rows, as text or typed, under its own column names.
    separator : what separates the cells, in a file of text.
    problem : why it cannot be read, if so.
    remarks : what to say if it is used.
    files : those that it is made of, if any.
    parts : for each of those files, or else for the whole, what reads up to so many of its first rows.
    """

    name: str
    label: str
    where: dict[str, Any]
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    separator: str = ""
    problem: str = ""
    remarks: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    parts: tuple[Callable[[int], pl.DataFrame], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", pl.DataFrame(list(map(printable, self.rows))))

    @cached_property
    def filled(self) -> dict[str, pl.Series]:
        """Each column without its blank cells."""
        return {column.name: column.alias("cell").filter(~is_blank(column)) for column in self.rows}

    @cached_property
    def time_columns(self) -> list[str]:
        """The columns of dates, with or without times of day."""
        return [
            name
            for name, cells in self.filled.items()
            if name in self.date_formats
            or (name not in self.clock_columns and looks_like_times(cells.head(ENOUGH)))
        ]

    @cached_property
    def clock_columns(self) -> list[str]:
        return [name for name, cells in self.filled.items() if len(cells) and is_clock(cells.head(ENOUGH))]

    @cached_property
    def day_columns(self) -> list[str]:
        """The columns of dates alone, or of midnights."""
        dates = [name for name in self.time_columns if name not in self.date_formats]
        return [name for name in dates if not self.texts(name).str.contains(r"[1-9]\d?:|:0?[1-9]").any()]

    @cached_property
    def date_formats(self) -> dict[str, str]:
        """The ``date_format`` of each column that is named like a time and counts from 1970."""
        named = [n for n in columns_named([TIME_WORDS], self.rows.columns)[0] if n in self.number_columns]
        return {
            name: form
            for name in named
            for form, unit in (("unix", 1), ("unix-ms", 1000))
            for counts in [self.filled[name].cast(pl.Float64, strict=False).drop_nulls()]
            if len(counts) and (counts / unit).is_between(*_UNIX).all()
        }

    @cached_property
    def number_columns(self) -> list[str]:
        return [name for name, cells in self.filled.items() if looks_like_numbers(cells.head(ENOUGH))]

    def texts(self, column: str) -> pl.Series:
        return read_text(self.filled[column]).drop_nulls()

    def values(self, column: str) -> set[str]:
        """Return a column's distinct values, as ids are compared."""
        return set(map(fold, self.texts(column).unique()))

    def is_key(self, column: str) -> bool:
        """Say whether no two different rows share a value of a column."""
        return self.rows[column].n_unique() == self.rows.hash_rows().n_unique()

    def times(self, column: str) -> pl.Series:
        return times_of(self.rows[column], None, self.date_formats.get(column))


def times_of(cells: pl.Series, days: pl.Series | None, form: str | None) -> pl.Series:
    """Read times in whichever order of day and month reads. Only their steps can be trusted."""
    cells = cells if days is None else with_clock(days, cells)
    for order in ("day-first", "month-first"):
        with contextlib.suppress(InputError):
            return TimeReader("UTC", order, form).read([cells.alias("time")])[0]
    return pl.Series("time", dtype=TIME).clear(len(cells))


def printable(cells: pl.Series) -> pl.Series:
    """Make text of the types that cannot be cast to it."""
    if cells.dtype == pl.Binary:
        return pl.Series(
            cells.name, [None if c is None else c.decode(errors="replace") for c in cells], pl.String
        )
    if cells.dtype == pl.Duration:
        return cells.alias("cell").dt.to_string("polars").alias(cells.name)
    if cells.dtype.is_nested():
        return pl.Series(cells.name, [None if blank else "[...]" for blank in is_blank(cells)], pl.String)
    return cells
