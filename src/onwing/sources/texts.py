"""Ids, systems, codes and positions as people write them."""

import polars as pl

from onwing.sources.numbers import is_blank

_SPREADSHEET_ERROR = r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#{2,})"


def read_text(cells: pl.Series) -> pl.Series:
    """Ids are text. A column of whole numbers with gaps is often stored as floats, and 7.0 means 7."""
    text = cells.alias("cell").cast(pl.String)
    if cells.dtype.is_float():
        text = text.str.strip_suffix(".0").replace("NaN", None)
    if (text.rle().struct[1] if len(text) > 10_000 else text).str.contains(r"^(?:[\s#]|$)|\s$").any():
        text = text.str.strip_chars()
        text = text.set(text.str.contains(f"^(?:{_SPREADSHEET_ERROR})?$").fill_null(True), None)
    if cells.name in ("position", "serial", "serial_on"):
        text = text.set(is_blank(text), None)
    if cells.name == "position":
        text = text.str.replace(r"^(\d+)(?:[.,]0+)?(?:[eE]\+?0+)?$", "${1}").replace(["nan", "NaN"], "")
    return text.alias(cells.name)
