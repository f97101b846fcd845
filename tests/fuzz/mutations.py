"""Spoiling bytes, rows of cells and nested settings."""

import copy
import re
from datetime import UTC, date, datetime, time

from fuzz.samples import NAMES, NUMBERS, TEXTS, TIMES, odd_text

_BYTES = [
    b"\0",
    b"\xff" * 4,
    b"\xff\xff\xff\x7f",
    b'"',
    b"\n",
    b"\r",
    b",",
    b";",
    b" ",
    b"[",
    b"9",
    b"\xef\xbb\xbf",
]
_COUNTS = [b"0", b"-1", b"99999", b"4294967295", b"9" * 20, b"1e400"]
_VALUES = [
    *(0, 1, -1, 3, 10_000, 100_000, 2**31, 2**63 - 1, 10**400, 0.5, 1e308, float("nan"), float("inf"), True),
    *(date(1, 1, 1), time(1), datetime(9999, 12, 31, 23, tzinfo=UTC), [], [[]], {}, {"a": {}}, [1, "a"]),
    *("1s", "999999d", "flight", "unix", "unix-ms", "spreadsheet", "%Y%j", "%d%b%y %I:%M%p%z", "%Y-%m-%d %S"),
    *("Pacific/Apia", "Europe/Paris", "day-first", ",", "file", "{aircraft}*", "**", "*.csv", "input", "~x"),
    *("postgresql://u:p@[/d", "oracle://h:x/d", "sqlite://", "duckdb:///a?b", "egt", "pump", "cycles"),
]


def of_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, length = rng.randrange(len(data) + 1), rng.choice([1, 1, 4, 40])
        match rng.randrange(8):
            case 0:
                data[at : at + length] = rng.randbytes(length)
            case 1:
                del data[at : at + length]
            case 2:
                del data[at:]
            case 3:
                data[at:at] = rng.choice(_BYTES) * rng.choice([1, 1, 1, 5000])
            case 4:
                data[at:at] = data[rng.randrange(at + 1) : at]
            case 5 if counts := list(re.finditer(rb"\d+", bytes(data))):
                data[slice(*rng.choice(counts).span())] = rng.choice(_COUNTS)
            case 6:
                new = rng.choice(_BYTES)
                data[at : at + len(new)] = new
            case _ if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
    return bytes(data)


def of_rows(rng, rows):
    rows = copy.deepcopy(rows)
    for _ in range(rng.choice([1, 1, 2, 3])):
        row = rng.choice(rows)
        at, below = rng.randrange(len(row) or 1), rng.randrange(len(rows) + 1)
        match rng.randrange(13):
            case 0 | 1 | 2:
                row[at : at + 1] = [odd_text(rng)]
            case 3:
                rows[0][at : at + 1] = [rng.choice(NAMES + TEXTS)]
            case 4:
                pool = rng.choice([NUMBERS, TIMES, [odd_text(rng)], ["", odd_text(rng)]])
                for each in rows[1:]:
                    each[at : at + 1] = [rng.choice(pool)]
            case 5 | 6:
                pool = rng.choice([["1.5", "2"], ["a", "b"], [""], NUMBERS, TIMES])
                for each in rows:
                    each.insert(at, rng.choice(NAMES + TEXTS if each is rows[0] else pool))
            case 7:
                for each in rows:
                    del each[at : at + 1]
            case 8:
                row[at:] = rng.choice([[], [*row[at:], ""], [*row[at:], odd_text(rng)]])
            case 9:
                rows.insert(below, list(rng.choice([row, rows[0], rows[0][::-1], [], ["Title"]])))
            case 10:
                del rows[max(below, 1) :]
            case 11:
                other = rng.choice(rows)
                row[at : at + 1], other[at : at + 1] = other[at : at + 1], row[at : at + 1]
            case 12:
                rng.shuffle(row)
    return rows


def of_settings(rng, settings):
    """Replace, remove or add a value, at any depth."""
    settings = copy.deepcopy(settings)
    for _ in range(rng.choice([1, 1, 2])):
        holder, key = rng.choice(list(_places(settings)))
        new = copy.deepcopy(rng.choice(_VALUES)) if rng.random() < 0.6 else odd_text(rng)
        match rng.randrange(8):
            case 0:
                del holder[key]
            case 1 if isinstance(holder, dict):
                holder[odd_text(rng)] = holder.pop(key)
            case 2 | 3 | 4 | 5 if alike := [v for v in _VALUES if type(v) is type(holder[key])]:
                holder[key] = copy.deepcopy(rng.choice(alike))
            case _:
                holder[key] = new
    return settings


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)
