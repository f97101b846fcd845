"""The kinds of value that settings take, and their checks."""

import difflib
import re
import zoneinfo
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictFloat,
)

PASSWORD_VARIABLE = "ONWING_DB_PASSWORD"
COUNTED_FORMATS = ("spreadsheet", "unix", "unix-ms")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

ANY_CASE = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)

DateOrder = Annotated[Literal["day-first", "month-first"] | None, ANY_CASE]
Span = Annotated[int, Field(ge=1, le=10_000, strict=True)]
Horizon = Annotated[int, Field(ge=1, le=100_000, strict=True)]
# TOML's integers, like Polars' and numpy's, have 64 bits.
Count = Annotated[int, Field(lt=2**63, strict=True)]
Price = Annotated[StrictFloat, Field(gt=0, le=1e15)]
Notice = Annotated[StrictFloat, Field(ge=0, le=100_000)]
# TOML's own dates and times, or the same in quotes.
Moment = Annotated[
    str, BeforeValidator(lambda given: given.isoformat() if isinstance(given, date) else given)
]


def microseconds(duration: str) -> int:
    """Return the length of a duration such as ``30s``, ``5m``, ``1h`` or ``3d``."""
    match = re.fullmatch(r"([1-9]\d{0,5})([smhd])", duration)
    if not match:
        raise ValueError(f"{duration!r} is not a duration such as '30s', '5m', '1h' or '3d'")
    return int(match[1]) * _SECONDS[match[2]] * 1_000_000


def _without_secrets(text: str) -> str:
    from onwing.settings.urls import parse_url  # SQLAlchemy is slow to import.

    if parse_url(text).password:
        raise ValueError(
            "it holds a password. Take that out, and set it in the environment variable "
            f"{PASSWORD_VARIABLE}, or in the one that password_env names"
        )
    return text


def _variable(text: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", text):
        raise ValueError("it should be an environment variable's name, in capitals, and not the password")
    return text


def _duration(text: str) -> str:
    microseconds(text)
    return text


def _path(text: str) -> str:
    if "\0" in text or any(len(name) > 255 for name in re.split(r"[/\\]", text)):
        raise ValueError("no file can have such a path: it holds a NUL, or a name of over 255 characters")
    return text


FilePath = Annotated[str, AfterValidator(_path)]
Duration = Annotated[str, AfterValidator(_duration)]
Url = Annotated[str, AfterValidator(_without_secrets)]
Variable = Annotated[str, AfterValidator(_variable)]


def _known_zone(name: str) -> str:
    if name == "UTC":
        return name
    # "localtime" would make results depend on the machine.
    zones = {zone.lower(): zone for zone in sorted(zoneinfo.available_timezones() - {"localtime", "Factory"})}
    given = name.strip().lower().replace(" ", "_")
    if given in zones:
        return zones[given]
    close = [zone for zone in zones if zone.endswith(f"/{given}")] or difflib.get_close_matches(
        given, zones, 1, 0.8
    )
    # The signs of the Etc/GMT zones are the reverse of an offset's.
    hint = f"; did you mean {zones[close[0]]!r}?" if close and not re.search(r"\d", given) else ""
    raise ValueError(f"{name!r} is not a time zone such as 'UTC' or 'Europe/Paris'{hint}")


def _date_format(text: str) -> str:
    if text.strip().lower() in COUNTED_FORMATS:
        return text.strip().lower()
    codes = set(re.findall("%(.?)", text)) - {"%"}
    has_date = codes & set("Yy") and ("j" in codes or ("d" in codes and codes & set("mbB")))
    has_clock = (
        bool(codes & set("HI")) == ("M" in codes)
        and ("I" in codes) == ("p" in codes)
        and text.count("%f") == text.count("%S.%f")
    )
    if has_date and has_clock and codes <= set("YymbBdjaAHIpMSfz"):
        return text
    raise ValueError(
        f"{text!r} should be a format with a year, month and day, such as '%d/%m/%Y %H:%M:%S', "
        f"or one of {', '.join(map(repr, COUNTED_FORMATS))}. Its codes are %Y %y %m %b %B %d %j %a %A, "
        "%H or %I with %p, %M, %S or %S.%f, and %z"
    )


def _aircraft_rule(text: str) -> str:
    if text.strip().lower() in ("file", "folder"):
        return text.strip().lower()
    if text.count("{aircraft}") != 1:
        raise ValueError(
            f"{text!r} should be 'file', 'folder', or the end of a path, such as '{{aircraft}}_*.csv'"
        )
    return text


def _one_or_two(given: Any) -> Any:
    for ours, theirs in given.items() if isinstance(given, dict) else ():
        is_pair = isinstance(theirs, list | tuple) and list(map(type, theirs)) == [str, str]
        if not (is_pair or isinstance(theirs, str)):
            raise ValueError(f'{ours} should be a column\'s name in quotes, or two, such as ["Date", "Time"]')
    return given


Zone = Annotated[str, AfterValidator(_known_zone)]
DateFormat = Annotated[str, AfterValidator(_date_format)]
AircraftRule = Annotated[str, AfterValidator(_aircraft_rule)]
ColumnNames = Annotated[dict[str, str | tuple[str, str]], BeforeValidator(_one_or_two)]
SheetNames = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
