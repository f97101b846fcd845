"""Writing rows in each format, with that format's own oddities."""

import contextlib
import csv
import gzip
import io
import sqlite3
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import xlsxwriter

from fuzz import mutations
from fuzz.samples import odd_text
from onwing.sql import identifier

_EXTREMES = [0, -1, 2**63 - 1, -(2**63) + 1, 10**15, None]
_ARROW = [
    *(pa.array(_EXTREMES, pa.timestamp(unit, zone)) for unit in ("ms", "us", "ns") for zone in (None, "UTC")),
    *(pa.array([0, 10**12], pa.timestamp("ms", zone)) for zone in ("+05:30", "Asia/Tokyo", "Mars/Base")),
    *(pa.array(_EXTREMES, kind) for kind in (pa.int64(), pa.duration("us"), pa.duration("s"))),
    *(pa.array([0, 2**31 - 1, -(2**31), None], kind) for kind in (pa.date32(), pa.time32("ms"))),
    pa.array([time(9), None]),
    pa.array([2**64 - 1, 1], pa.uint64()),
    pa.array(np.array([1.5, np.nan, np.inf], np.float16)),
    pa.array([1.5, float("nan"), -3e38, None], pa.float32()),
    pa.array([Decimal("1.50"), None]),
    pa.array([Decimal(10**60)], pa.decimal256(70, 2)),
    pa.array([True, None]),
    pa.array([None]),
    pa.array([b"N1", b"\xff", None]),
    pa.array([b"\xff"]).view(pa.string()),
    pa.array([b"0123456789abcdef"], pa.uuid()),
    pa.array(["{}"], pa.json_()),
    pa.array([1, 2]).dictionary_encode(),
    pa.array([[1.5], [], None]),
    pa.array([[1, 2]], pa.list_(pa.int8(), 2)),
    pa.array([{"a": 1}, None]),
    pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
]
_DUCKDB = [
    *("'infinity'::TIMESTAMP", "'-infinity'::DATE", "'infinity'::TIMESTAMP_NS", "'infinity'::TIMESTAMPTZ"),
    *("'0044-03-15 (BC)'::TIMESTAMP_S", "'24:00:00'::TIME", "'09:00:00+02'::TIMETZ", "INTERVAL 1 MONTH"),
    *("(2 ** 126)::HUGEINT", "1::UHUGEINT", "1.5::DECIMAL(38, 30)", "'nan'::FLOAT", "true", "NULL", "[1]"),
    *("{'a': 1}", "MAP {1: 2}", "'\\xff'::BLOB", "'101'::BIT", "'a'::ENUM('a')", "union_value(a := 1)"),
]
_CELLS = [1.5, 7, -1e308, 1e20, True, date(2026, 1, 2), datetime.fromisoformat("9999-12-31"), time(9)]


def typed(text):
    for kind in (int, float, datetime.fromisoformat):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text or None


def as_csv(rng, rows):
    text, separator = io.StringIO(), rng.choice(",,,;\t|")
    if rng.random() < 0.5:
        text.writelines(separator.join(row) + "\n" for row in rows)
    else:
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(text, delimiter=separator, quoting=quoting, escapechar=None).writerows(rows)
    return text.getvalue().encode(rng.choice(["utf-8"] * 4 + ["utf-8-sig", "utf-16", "cp1252"]), "replace")


def as_gzip(rng, rows):
    return gzip.compress(as_csv(rng, rows), mtime=0)


def as_workbook(rng, rows):
    file = io.BytesIO()
    options = {"in_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(file, options | {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.set_properties({"created": datetime.fromisoformat("2026-01-01")})
        sheet = book.add_worksheet()
        if rng.random() < 0.2:
            top, left = rng.randrange(len(rows) + 1), rng.randrange(6)
            sheet.merge_range(top, left, top + rng.choice([1, 50]), left + rng.randrange(2), "")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, list(map(typed, row)))
        for _ in range(rng.randrange(3)):
            shown = book.add_format({"num_format": rng.choice(["00000", "[h]:mm", "yyyy-mm-dd", "@"])})
            cell = rng.choice([*_CELLS, timedelta(days=2), "=1/0"])
            sheet.write(rng.randrange(len(rows)), rng.randrange(5), cell, shown)
        if rng.random() < 0.2:
            book.add_worksheet().write(rng.randrange(200), rng.randrange(9), odd_text(rng))
    return file.getvalue()


def with_spoiled_member(rng, workbook):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(file, "w") as new:
        spoiled = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 8])
        for member in old.infolist():
            content = old.read(member)
            new.writestr(member, mutations.of_bytes(rng, content) if member.filename == spoiled else content)
    return file.getvalue()


def _columns(rows):
    return [(name, [row[i] if i < len(row) else "" for row in rows[1:]]) for i, name in enumerate(rows[0])]


def _arrow(texts):
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        return pa.array(list(map(typed, texts)))
    return pa.array(texts, pa.string())


def as_parquet(rng, rows):
    arrays = []
    for _, texts in _columns(rows):
        array = rng.choices([_arrow(texts), pa.array(texts, pa.string())], [3, 1])[0]
        if rng.random() < 0.12:
            odd = rng.choice(_ARROW)
            array = odd.take(pa.array([rng.randrange(len(odd)) for _ in texts], pa.int8()))
        elif array.type == pa.string() and rng.random() < 0.3:
            array = array.dictionary_encode()
        arrays.append(array)
    file, size = io.BytesIO(), rng.choice([None, 4])
    pyarrow.parquet.write_table(
        pa.table(arrays, rows[0]), file, size, compression=rng.choice(["none", "zstd"])
    )
    return file.getvalue()


def _named(rows):
    """A database refuses a table without columns, a blank name, NUL, and names that differ only in case."""
    columns = {name.lower(): (name, texts) for name, texts in _columns(rows) if name and "\0" not in name}
    return dict(columns.values()) or {"nothing": []}


def write_sqlite(rng, path, tables):
    odd = [b"\xff", 2**63 - 1, 1e308, float("inf"), None]

    def cell(text):
        value = rng.choice(odd) if rng.random() < 0.005 else typed(text)
        return text if isinstance(value, datetime) or (isinstance(value, int) and value >= 2**63) else value

    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA synchronous = off; PRAGMA page_size = 512")
        for table, rows in tables.items():
            columns = _named(rows)
            database.execute(f"CREATE TABLE {table} ({', '.join(map(identifier, columns))})")
            values = [list(map(cell, row)) for row in zip(*columns.values(), strict=True)]
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
        database.commit()


def write_duckdb(rng, path, tables):
    with duckdb.connect(path, config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        for table, rows in tables.items():
            columns = _named(rows)
            database.register("given", pa.table({f"c{i}": _arrow(c) for i, c in enumerate(columns.values())}))
            cells = [
                f"{rng.choice(_DUCKDB) if rng.random() < 0.1 else f'c{i}'} AS {identifier(name)}"
                for i, name in enumerate(columns)
            ]
            database.execute(f"CREATE TABLE {table} AS SELECT {', '.join(cells)} FROM given")


def as_ncmapss(rng, spoil):
    names = {"W": ["alt"], "X_s": ["Wf", "T24"], "X_v": ["T40"], "T": ["eff"], "A": ["unit", "cycle"]}
    datasets = {f"{group}_var": np.array(own, "S12") for group, own in names.items()}
    for split, units in (("dev", (5, 2)), ("test", (14,))):
        keys = np.array([(unit, cycle) for unit in units for cycle in (1, 1, 2, 2, 3, 3)], float)
        datasets |= {f"{g}_{split}": np.ones((len(keys), len(own))) * keys[:, 1:] for g, own in names.items()}
        datasets |= {f"A_{split}": keys, f"Y_{split}": 3 - keys[:, 1:]}
    for name in rng.sample(sorted(datasets), rng.choice([1, 1, 2]) * spoil):
        values = datasets[name]
        if rng.random() < 0.6:
            odd = [np.nan, np.inf, -1, 0, 0.5, 1e300, 7]
            text = rng.choice([odd_text(rng).encode(), b"\xff"])
            values.flat[rng.randrange(values.size)] = text if name.endswith("var") else rng.choice(odd)
        else:
            odd = [values[:0], values[1:], values.T, values.ravel(), values.flat[0], values.astype("S4")]
            datasets[name] = rng.choice([*odd, h5py.Empty(values.dtype), h5py.SoftLink(f"/{name}")])
    file = io.BytesIO()
    with h5py.File(file, "w") as written:
        written.update(datasets)
    return file.getvalue()
