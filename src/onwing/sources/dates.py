"""Dates as people write them. Day and month are told apart by evidence or a setting, never by a guess."""

import re
from datetime import date

import polars as pl

from onwing.errors import InputError
from onwing.sources.base import in_settings

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")
_NUMERIC = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})")


class DateReader:
    """Reads the dates of one file. ``order`` is that of day and month, as set or as shown so far."""

    def __init__(self, order: str | None, table: str) -> None:
        self.order = order
        self._table = table
        self._because = f"date_order in fleet.toml is {order}"

    def read(self, columns: list[pl.Series]) -> dict[str, date | None]:
        """Map each text in some columns to its date."""
        texts = sorted({text for column in columns for text in column.unique().to_list() if text})
        self._settle_order([_bare(text) for text in texts])
        return {text: _date(_bare(text), self.order) for text in texts}

    def _settle_order(self, texts: list[str]) -> None:
        numeric = [match for text in texts if (match := _NUMERIC.fullmatch(text))]
        for match in numeric:
            first, second = int(match[1]), int(match[3])
            # 26-01-05 may be year-first, so it shows nothing.
            if (first > 12) == (second > 12) or _may_be_year_first(match):
                continue
            order = "day-first" if first > 12 else "month-first"
            if self.order is None:
                self.order, self._because = order, f"{match[0]} is {order}"
            elif order != self.order:
                raise InputError(f"the date {match[0]} is {order}, but {self._because}; write dates one way.")
        unclear = [m for m in numeric if int(m[1]) != int(m[3]) or _may_be_year_first(m)]
        if unclear and self.order is None:
            hint = (
                ' If the year comes first, set date_format = "%y-%m-%d".'
                if _may_be_year_first(unclear[0])
                else ""
            )
            raise InputError(
                f"the date {unclear[0][0]} could be day-first or month-first. "
                f'Set date_order = "day-first" or "month-first" {in_settings(self._table)}.{hint}'
            )


def is_date(text: str) -> bool:
    """Say whether a text is a date, in either order of day and month. Eight digits could be a quantity."""
    text = _bare(text)
    return not text.isdigit() and bool(_date(text, "day-first") or _date(text, "month-first"))


def _bare(text: str) -> str:
    return _WEEKDAY.sub("", " ".join(text.lower().split()))


def _may_be_year_first(match: re.Match[str]) -> bool:
    return match[2] == "-" and len(match[4]) == 2


def _date(text: str, order: str | None) -> date | None:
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


def refuse_half_converted(dates: list[date], texts: list[str]) -> None:
    """A spreadsheet set to the other order swaps day and month where it can, and leaves the rest as text."""
    left = [m for text in set(texts) if (m := _NUMERIC.match(text.strip()))]
    if (
        left
        and all(max(int(m[1]), int(m[3])) > 12 for m in left)
        and all(day.day <= 12 for day in dates)
        and any(day.day != day.month for day in dates)
    ):
        raise InputError(
            f"dates such as {min(m[0] for m in left)} are text, and only those that can be read in two "
            "ways are date cells, so the spreadsheet has probably swapped their day and month. "
            "Use the file that it opened."
        )
