"""Times as people write them: a date, and perhaps a time of day and an offset."""

from datetime import UTC, date, datetime, timedelta

import polars as pl
import pyarrow as pa

from onwing.sources.dates import DateReader, is_date
from onwing.tables.schema import TIME

_PARTS = (
    r"(?i)^(?<date>[^:]+?)(?:[T\s,_]+(?<hour>\d{1,2}):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d)(?:[.,](?<fraction>\d+))?)?\s*(?:(?<half>[ap])\.?m\.?)?\s*"
    r"(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<east_hours>[01]\d)(?::?(?<east_minutes>[0-5]\d))?)?)?$"
).replace(r"\d", "[0-9]")
# Databases write years such as 1, 1900 and 9999 for "no date".
FIRST_YEAR, LAST_YEAR = 1901, 2199
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-5][0-9](?:\.[0-9]{1,6})?)?%s$"
_ISO_LOCAL, _ISO_STATED = _ISO % ")?", _ISO % ")(?:Z|[+-][01][0-9]:[0-5][0-9])"
_DIGITS_AND_CLOCK = r"^[0-9./-]{6,10}(?: [0-9]{2}:[0-9]{2}(?::[0-9]{2})?)?$"
_FIRST, _LAST = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC), datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC)
_KNOWN = range(int(_FIRST.timestamp()) * 10**6, int(_LAST.timestamp()) * 10**6)
# For times that are counts: the count at the start of 1970, the microseconds in one, and the lowest count
# that is a time. Anything before 1980 is a count in another unit, or 0 for "no date".
_COUNTS = {
    "spreadsheet": (25_569, 86_400e6, 0),
    "unix": (0, 1e6, 315_532_800),
    "unix-ms": (0, 1e3, 315_532_800_000),
}


class TimeReader:
    """Reads the time columns of one file, which all put day and month in the same order.

    With a ``form``, the setting ``date_format``, text is read in that form or else as ISO 8601.
    """

    def __init__(self, zone: str, order: str | None, form: str | None = None, table: str = "") -> None:
        self._zone = zone
        self.form = form
        self.dates = DateReader(order, table)

    def read(self, columns: list[pl.Series]) -> list[pl.Series]:
        """Return each column in UTC, with null for what cannot be read."""
        # Polars would take a name such as ^a$ for a pattern.
        cells = [column.alias(str(place)) for place, column in enumerate(columns)]
        times = {c.name: t for c in cells if (t := self._read_plain(c)) is not None}
        if texts := [c.cast(pl.String).str.strip_chars() for c in cells if c.name not in times]:
            times |= {
                t.name: t for t in (map(self._read_form, texts) if self.form else self._read_any(texts))
            }
        return [_in_known_years(times[str(place)]).alias(c.name) for place, c in enumerate(columns)]

    def next_day(self, times: pl.Series) -> pl.Series:
        """Return the same clock times a day later."""
        return self._in_utc(
            times.dt.convert_time_zone(self._zone).dt.replace_time_zone(None) + timedelta(days=1)
        )

    @property
    def complaint(self) -> str:
        """What is wrong with a cell that :meth:`read` turns into null."""
        like = f"in the date_format {self.form!r}" if self.form else "such as 2026-03-01 14:30"
        text = f"is not a time {like}, from {FIRST_YEAR} to {LAST_YEAR}"
        if self._zone != "UTC":
            text += f", or needs an offset because a clock change in {self._zone} skips or repeats it"
        return text if self.form else f"{text}; other forms need the setting date_format"

    def _read_plain(self, cells: pl.Series) -> pl.Series | None:
        """Read a column that is typed, or all ISO 8601, at a tenth of the cost of any other."""
        if cells.dtype in (pl.Datetime, pl.Date):
            return self._in_utc(cells)
        return self._read_iso(cells) if cells.dtype == pl.String and not self.form else None

    def _read_iso(self, cells: pl.Series) -> pl.Series | None:
        stated = not cells.str.contains(_ISO_LOCAL).all()
        if stated and not cells.str.contains(_ISO_STATED).all():
            return None
        try:
            times = cells.to_arrow().cast(pa.timestamp("us", "UTC" if stated else None))
        except pa.ArrowInvalid:
            return None
        if self._zone == "UTC":
            times = times.view(pa.timestamp("us", "UTC"))
        return self._in_utc(pl.Series(cells.name, times))

    def _read_any(self, columns: list[pl.Series]) -> list[pl.Series]:
        if all(column.str.contains(_DIGITS_AND_CLOCK).all() for column in columns):
            # With its dates rewritten, such a column is ISO 8601.
            days = [column.str.extract(r"^([^ ]+)") for column in columns]
            iso = {text: str(day) for text, day in self.dates.read(days).items()}
            quick = [
                self._read_iso(day.replace_strict(iso, return_dtype=pl.String) + column.str.strip_prefix(day))
                for column, day in zip(columns, days, strict=True)
            ]
            if all(times is not None for times in quick):
                return [times for times in quick if times is not None]
        parts = {column.name: column.str.extract_groups(_PARTS).struct.unnest() for column in columns}
        dates = self.dates.read([frame["date"] for frame in parts.values()])
        return [self._assemble(frame, dates).alias(name) for name, frame in parts.items()]

    def _read_form(self, cells: pl.Series) -> pl.Series:
        assert self.form
        if self.form in _COUNTS:
            epoch, unit, lowest = _COUNTS[self.form]
            counts = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            micros = (counts - epoch) * unit
            is_time = (counts >= lowest) & (micros < _KNOWN.stop)
            # A spreadsheet keeps a time to the millisecond, and its float to about a microsecond.
            step = 1000 if self.form == "spreadsheet" else 1
            micros = (micros.set(~is_time.fill_null(False), None) / step).round().cast(pl.Int64) * step
            times = micros.cast(pl.Datetime("us") if self.form == "spreadsheet" else TIME)
        else:
            # Polars would take the .5 of Python's .%f for five nanoseconds.
            times = cells.str.to_datetime(self.form.replace(".%f", "%.f"), time_unit="us", strict=False)
        times = self._in_utc(times)
        if times.null_count() > cells.null_count() and not self.form.startswith("%Y-%d"):
            # A workbook's real date cells come as ISO 8601.
            iso = cells.set(~cells.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}").fill_null(False), None)
            times = times.fill_null(self._read_any([iso])[0])
        return times.alias(cells.name)

    def _in_utc(self, times: pl.Series) -> pl.Series:
        if times.dtype == TIME:
            return times
        if getattr(times.dtype, "time_zone", None) is None:
            # A clock time that a change to or from summer time skips or repeats names no one moment.
            times = times.cast(pl.Datetime("us")).dt.replace_time_zone(
                self._zone, ambiguous="null", non_existent="null"
            )
        return times.dt.convert_time_zone("UTC").cast(TIME)

    def _assemble(self, parts: pl.DataFrame, dates: dict[str, date | None]) -> pl.Series:
        def number(name: str) -> pl.Expr:
            return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

        afternoon = pl.col("half").str.to_lowercase() == "p"
        hour = (
            pl.when(afternoon.is_null() & (number("hour") < 24))
            .then(number("hour"))
            .when(number("hour") <= 12)
            .then(number("hour") % 12 + 12 * afternoon.cast(pl.Int64))
        )
        clock = (
            pl.col("date").replace_strict(dates, default=None, return_dtype=pl.Date).cast(pl.Datetime("us"))
        )
        clock += pl.duration(
            hours=hour,
            minutes=number("minute"),
            seconds=number("second"),
            microseconds=pl.col("fraction")
            .str.pad_end(6, "0")
            .str.head(6)
            .cast(pl.Int64, strict=False)
            .fill_null(0),
        )
        east = (60 * number("east_hours") + number("east_minutes")) * pl.when(sign="-").then(-1).otherwise(1)
        frame = parts.select(
            clock=clock,
            stated=(clock - pl.duration(minutes=east)).dt.replace_time_zone("UTC"),
            has_offset=pl.col("utc").is_not_null() | pl.col("sign").is_not_null(),
        )
        return frame["stated"].cast(TIME).zip_with(frame["has_offset"], self._in_utc(frame["clock"]))


def _in_known_years(times: pl.Series) -> pl.Series:
    # Python's own times end at the years 1 and 9999.
    counts = times.to_physical()
    first, last = counts.min(), counts.max()
    if isinstance(first, int) and isinstance(last, int) and first in _KNOWN and last in _KNOWN:
        return times
    return times.set(~times.is_between(_FIRST, _LAST, "left").fill_null(True), None)


def looks_like_times(cells: pl.Series) -> bool:
    """Say whether most of a column's values are dates or times, in either order of day and month."""
    if cells.dtype != pl.String:
        return cells.dtype.is_temporal()
    texts = cells.alias("cell").drop_nulls().str.extract(_PARTS, 1).fill_null("")
    return 2 * sum(map(is_date, texts)) > len(texts)
