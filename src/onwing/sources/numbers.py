"""Numbers as people write them. The decimal mark comes from evidence or a setting, never from a guess."""

import itertools
import re

import polars as pl

from onwing.errors import InputError
from onwing.sources.base import in_settings

BLANKS = ["", "-", "--", "na", "n/a", "#n/a", "null", "none", "\\n"]
_BOOLEANS = {"true": "1", "false": "0"}
# The minus sign, and the full-width forms of East Asian keyboards. NFKC would read 10² as 102.
_TYPESET = {"\u2212": "-"} | {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.+-"}


def _with_mark(mark: str) -> str:
    """Return the pattern of a number with this decimal mark, its thousands grouped or not."""
    group = "[.' \u00a0\u202f]" if mark == "," else "[,' \u00a0\u202f]"
    return rf"^[+-]?(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"


def shows_decimal_point(number: str, separator: str) -> bool:
    """Between semicolons, the point of 1.234 may group thousands."""
    return bool(re.search(r"\.\d", number)) and not (
        separator == ";" and re.match(_with_mark(","), number.strip())
    )


def is_blank(cells: pl.Series) -> pl.Series:
    # Polars would take a name such as ^a$ for a pattern.
    cells = cells.alias("cell")
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.strip_chars().str.to_lowercase().is_in(BLANKS).fill_null(True)


def looks_like_numbers(cells: pl.Series) -> bool:
    """Say whether at least half of a column's values are numbers, under either decimal mark."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)
    cells = cells.filter(~is_blank(cells))
    return any(2 * NumberReader(mark).read([cells])[0].count() >= len(cells) for mark in ".,")


class NumberReader:
    """Reads the numeric columns of one file, which all use the same decimal mark."""

    def __init__(self, mark: str | None, table: str = "") -> None:
        self._mark = mark
        self._table = table

    def read(self, columns: list[pl.Series], separator: str = "") -> list[pl.Series]:
        """Return each column as floats, with null for what is blank or cannot be read.

        ``separator`` is the file's: where it is a semicolon, a point may group thousands.
        """
        numbers = {i: _widen(column) for i, column in enumerate(columns) if column.dtype != pl.String}
        if separator and numbers:
            # Text comes as floats only once it has shown a decimal point.
            self._mark = self._mark or "."
        if texts := {i: column for i, column in enumerate(columns) if i not in numbers}:
            cells = _end_to_end(texts)
            self._mark = self._mark or _evident_mark(cells, separator, self._table)
            simple = cells
            if self._mark == ",":
                # A point then groups thousands, and must not pass the cast.
                simple = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
            values = simple.cast(pl.Float64, strict=False)
            if values.null_count() > cells.null_count():
                rest = (values.is_null() & cells.is_not_null()).arg_true()
                values.scatter(rest, self._parse(cells.gather(rest)))
            numbers |= _apart(values, texts)
        return [numbers[i] for i in range(len(columns))]

    def _parse(self, cells: pl.Series) -> pl.Series:
        mark = self._mark or "."
        cells = _in_ascii(cells)
        bare = cells.str.replace_all(rf"[^\deE+\-{mark}]", "").str.replace(",", ".", literal=True)
        # What has no digit may still be NaN, infinity, true or false.
        spelled = cells.set(cells.str.contains(r"\d").fill_null(True), None)
        spelled = spelled.str.to_lowercase().replace(_BOOLEANS)
        return bare.zip_with(cells.str.contains(_with_mark(mark)).fill_null(False), spelled).cast(
            pl.Float64, strict=False
        )


def _in_ascii(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    if cells.str.contains(f"[{''.join(_TYPESET)}]").any():
        return cells.str.replace_many(list(_TYPESET), list(_TYPESET.values()))
    return cells


def _end_to_end(columns: dict[int, pl.Series]) -> pl.Series:
    """In a small file each call costs more than its cells do, so all columns go through one."""
    cells = pl.Series("cell", dtype=pl.String)
    for column in columns.values():
        cells.append(column)
    return cells.rechunk()


def _apart(values: pl.Series, columns: dict[int, pl.Series]) -> dict[int, pl.Series]:
    starts = itertools.accumulate(map(len, columns.values()), initial=0)
    return {
        i: values.slice(start, len(column)).alias(column.name)
        for (i, column), start in zip(columns.items(), starts, strict=False)
    }


def _widen(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column if column.dtype == pl.Float32 else column.cast(pl.Float64)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    return pl.Series(column.name, [None] * len(column), pl.Float64)


def _evident_mark(cells: pl.Series, separator: str, table: str) -> str | None:
    if separator != ";" and not cells.str.contains(",", literal=True).any():
        return "." if cells.str.contains(r"\.\d").any() else None
    marked = _in_ascii(cells.filter(cells.str.contains(r"[.,]\d")))
    as_point, as_comma = (marked.str.contains(_with_mark(mark)) for mark in ".,")
    points, commas = int((as_point & ~as_comma).sum()), int((as_comma & ~as_point).sum())
    if points != commas:
        # The few written the other way are then unreadable, and are listed as rejects.
        return "." if points > commas else ","
    if (unclear := marked.filter(as_point | as_comma)).len():
        raise InputError(
            f"the {'comma' if ',' in unclear[0] else 'point'} in {unclear[0]} could be a decimal mark or "
            f'group thousands. Set decimal = "," or "." {in_settings(table)}.'
        )
    return None
