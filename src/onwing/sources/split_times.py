"""Dates and times of day that stand in separate columns."""

import polars as pl


def is_clock(cells: pl.Series) -> bool:
    """Say whether a column has times of day without dates."""
    if cells.dtype != pl.String:
        return cells.dtype == pl.Time
    cells = cells.alias("cell")
    return bool(
        cells.str.contains(r"^\s*\d{1,2}:\d\d").any() and not cells.str.contains(r"\d[ T]+\d+:").any()
    )


def with_clock(days: pl.Series, clocks: pl.Series) -> pl.Series:
    """Join dates and times of day as text. Either without the other is not a time."""
    if clocks.dtype == pl.Duration:
        clocks = clocks.dt.total_nanoseconds().cast(pl.Time, strict=False)
    clocks = clocks.dt.strftime("%H:%M:%S%.f") if clocks.dtype == pl.Time else clocks.cast(pl.String)
    # Spreadsheets and databases give a date the time of midnight, and a time their own first day.
    days = days.cast(pl.String).str.strip_chars().str.replace(r"[T ]0?0:00(?::00(?:\.0+)?)?$", "")
    clocks = clocks.str.strip_chars().str.replace(r"^(?:1899-12-3[01]|1900-01-01)[T ]", "")
    days, clocks = days.replace("", None), clocks.replace("", None)
    joined = days.fill_null("(no date)") + " " + clocks.fill_null("(no time)")
    return joined.set(days.is_null() & clocks.is_null(), None)
