"""Times as people write them. Day and month are told apart by evidence or a setting, never by a guess."""

import re
from datetime import date

import polars as pl

from onwing.errors import InputError
from onwing.tables.schema import TIME

_PARTS = (
    r"(?i)^(?<date>[^:]+?)(?:[T\s,_]+(?<hour>\d{1,2}):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d)(?:[.,](?<fraction>\d+))?)?\s*(?:(?<half>[ap])\.?m\.?)?\s*"
    r"(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<east_hours>[01]\d)(?::?(?<east_minutes>[0-5]\d))?)?)?$"
)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")
_NUMERIC = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})")


class TimeReader:
    """Reads the time columns of one file, which all put day and month in the same order."""

    def __init__(self, zone: str, order: str | None) -> None:
        self._zone = zone
        self._order = order

    def read(self, columns: list[pl.Series]) -> list[pl.Series]:
        """Return each column in UTC, with null for what cannot be read."""
        parts = {
            column.name: column.cast(pl.String).str.extract_groups(_PARTS).struct.unnest()
            for column in columns
            if column.dtype not in (pl.Datetime, pl.Date)
        }
        texts = sorted({text for frame in parts.values() for text in frame["date"].unique().drop_nulls()})
        self._order = self._order or _evident_order(texts)
        dates = {text: _date(text, self._order) for text in texts}
        return [
            (self._assemble(parts[c.name], dates) if c.name in parts else self._in_utc(c)).rename(c.name)
            for c in columns
        ]

    def _in_utc(self, times: pl.Series) -> pl.Series:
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


def _evident_order(texts: list[str]) -> str | None:
    numeric = [match for text in texts if (match := _NUMERIC.fullmatch(text))]
    # 26-01-05 may be year-first, so it shows nothing.
    telling = [m for m in numeric if m[2] != "-" or len(m[4]) == 4]
    day_first = next((m[0] for m in telling if int(m[1]) > 12 >= int(m[3])), None)
    month_first = next((m[0] for m in telling if int(m[3]) > 12 >= int(m[1])), None)
    if day_first and month_first:
        raise InputError(
            f"the date {day_first} is day-first but {month_first} is month-first; write them one way."
        )
    if numeric and not (day_first or month_first):
        raise InputError(
            f"the date {numeric[0][0]} could be day-first or month-first. "
            'Set date_order = "day-first" or "month-first" under [source] in fleet.toml.'
        )
    return "day-first" if day_first else "month-first" if month_first else None


def _date(text: str, order: str | None) -> date | None:
    text = _WEEKDAY.sub("", text.lower())
    if match := re.fullmatch(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})|(\d{4})(\d{2})(\d{2})", text):
        year, month, day = filter(None, match.groups())
    elif match := _NUMERIC.fullmatch(text):
        day, month = (match[1], match[3]) if order == "day-first" else (match[3], match[1])
        year = match[4]
    elif match := re.fullmatch(r"(\d{1,2})(?:st|nd|rd|th)?[-. /]*([a-z]+)[-., /]*(\d{4}|\d{2})", text):
        day, month, year = match.groups()
    elif match := re.fullmatch(r"([a-z]+)[-. ]+(\d{1,2})(?:st|nd|rd|th)?[-, ]+(\d{4})", text):
        month, day, year = match.groups()
    else:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return None
