"""Each kind of case writes a fleet with one spoiled file, and returns that file."""

import contextlib
import csv
import gzip
import random

import tomli_w

from fuzz import formats, mutations, samples

_WRITERS = {
    ".csv": formats.as_csv,
    ".csv.gz": formats.as_gzip,
    ".xlsx": formats.as_workbook,
    ".parquet": formats.as_parquet,
}
_READING = {
    "timezone": ["Europe/Paris", "Pacific/Apia"],
    "date_order": ["day-first", "month-first"],
    "date_format": ["unix", "unix-ms", "spreadsheet", "%d/%m/%Y %H:%M", "%Y-%m-%dT%H:%M%z"],
    "decimal": [".", ","],
}
_SETTINGS = {
    "format": 1,
    "name": "fleet",
    "usage_unit": "hours",
    "sensors": {
        **{"sentinels": [-9999.0], "required": ["egt"], "ignore": [], "conditions": ["alt"]},
        **{"units": {"egt": "C"}, "sentinels_of": {"oil": [0.0]}, "ranges": {"egt": [0.0, 900.0]}},
    },
    "systems": {"pump": {"ata": "29", "aliases": ["p*"], "sensors": ["oil"], "positions": {"1": ["e*"]}}},
    "reasons": {"failure": ["leak"], "scheduled": ["due"], "count_no_fault_found": False},
    "parts": {"start_new": False, "repair_window": "3d"},
    "moments": {"resolutions": ["1h"], "trailing": [2]},
    "features": {"code_windows": [2], "code_memory": 50, "max_codes": 9},
    "labels": {"horizons": [5], "life_cap": 99.0, "complete_from": "2026-01-01"},
    "training": {"seed": 0, "confidence": 0.9},
    "costs": {"failure": 9.0, "removal": 1.0},
    "alerts": {"notice_of": {"pump": 5.0}, "stale_after": "7d"},
}


def _write(folder, name, content):
    path = folder / "input" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def _configure(rng, folder, source, **sections):
    how = {key: rng.choice(values) for key, values in _READING.items() if rng.random() < 0.12}
    (folder / "fleet.toml").write_text(tomli_w.dumps({"source": how | source, **sections}), encoding="utf-8")


def _as_files(folder, tables):
    for table, rows in tables.items():
        with _write(folder, f"{table}.csv", b"").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return {table: {"path": f"input/{table}.csv"} for table in tables}


def _choose(rng, long=False):
    """Return the table to spoil, and it with the tables that a run needs."""
    tables = samples.tables(long)
    table = "readings" if long or rng.random() < 0.4 else rng.choice(sorted(tables))
    return table, {name: tables[name] for name in ("flights", "readings", "failures", table)}


def _file(rng, folder, suffix, long=False):
    table, tables = _choose(rng, long)
    rows, how = tables.pop(table), rng.random()
    content = _WRITERS[suffix](rng, mutations.of_rows(rng, rows) if how < 0.55 else rows)
    if suffix == ".xlsx" and 0.6 < how < 0.9:
        content = formats.with_spoiled_member(rng, content)
    elif suffix == ".csv.gz" and 0.5 < how < 0.8:
        content = gzip.compress(mutations.of_bytes(rng, gzip.decompress(content)), mtime=0)
    elif how > (0.7 if suffix == ".parquet" else 0.55):
        content = mutations.of_bytes(rng, content)
    sections = {}
    if table == "readings" and rng.random() < 0.15:
        sections["periods"] = {"length": "4h", "interval": "10m"}
        del tables["flights"]
    source = _as_files(folder, tables) | {table: {"path": f"input/{table}{suffix}"}}
    _configure(rng, folder, source, **sections)
    return _write(folder, table + suffix, content)


def _database(rng, folder, kind, write):
    table, tables = _choose(rng, long=rng.random() < 0.2)
    path, spoil_bytes = folder / f"fleet.{kind}", rng.random() < 0.3
    write(rng, path, tables if spoil_bytes else tables | {table: mutations.of_rows(rng, tables[table])})
    if spoil_bytes:
        path.write_bytes(mutations.of_bytes(rng, path.read_bytes()))
    _configure(rng, folder, {"url": f"{kind}:///{path.name}"} | {name: {"table": name} for name in tables})
    return path


def _lines(rng, rows, separator):
    spoil_bytes = rng.random() < 0.35
    rows = rows if spoil_bytes else mutations.of_rows(rng, rows)
    content = "".join(separator.join(row) + "\n" for row in rows).encode()
    return mutations.of_bytes(rng, content) if spoil_bytes else content


def _garmin(rng, folder):
    log = samples.garmin_log()
    if rng.random() < 0.5:
        content = _lines(rng, log, ", ")
    else:
        content = formats.as_csv(rng, log[:2] + mutations.of_rows(rng, log[2:]))
    _configure(rng, folder, {"garmin": {"path": "input/logs"}})
    return _write(
        folder, f"logs/N1/{rng.choice(['log_260112_080000', 'log_999999_999999', 'card'])}.csv", content
    )


def _cmapss(rng, folder):
    files = {"train": samples.cmapss_lines(), "test": samples.cmapss_lines(), "RUL": [["7"], ["9"]]}
    for name, rows in files.items():
        _write(folder, f"{name}_FD.txt", "".join(" ".join(row) + "\n" for row in rows).encode())
    keys = dict(zip(("train", "test", "remaining_life"), (f"input/{n}_FD.txt" for n in files), strict=True))
    _configure(rng, folder, {"cmapss": keys}, usage_unit="cycles")
    name = rng.choice(["train", *files])
    return _write(folder, f"{name}_FD.txt", _lines(rng, files[name], " "))


def _ncmapss(rng, folder):
    content = formats.as_ncmapss(rng, spoil := rng.random() < 0.6)
    _configure(rng, folder, {"ncmapss": {"path": "input/DS.h5", "test_cycles": 2}}, usage_unit="cycles")
    return _write(folder, "DS.h5", content if spoil else mutations.of_bytes(rng, content))


def _settings(rng, folder):
    source = _as_files(folder, samples.tables()) | {"look_back": "2d", "max_rejected_share": 0.1}
    source["readings"] |= {"columns": {"time": "time"}, "sheet": "a", "aircraft_from": "file"}
    source |= {"timezone": "UTC", "date_format": "%Y-%m-%d %H:%M:%S"}
    if rng.random() < 0.1:
        source |= {"url": "postgresql://user@localhost:1/fleet?sslmode=disable", "password_env": "NONE"}
    settings, path = _SETTINGS | {"source": source}, folder / "fleet.toml"
    content = mutations.of_bytes(rng, tomli_w.dumps(settings).encode())
    if rng.random() < 0.8:
        with contextlib.suppress(ValueError):
            content = tomli_w.dumps(mutations.of_settings(rng, settings)).encode()
    path.write_bytes(content)
    return path


# Each with its share of the cases.
KINDS = {
    "csv": (8, lambda rng, folder: _file(rng, folder, ".csv")),
    "gzip": (1, lambda rng, folder: _file(rng, folder, ".csv.gz")),
    "xlsx": (4, lambda rng, folder: _file(rng, folder, ".xlsx")),
    "parquet": (5, lambda rng, folder: _file(rng, folder, ".parquet")),
    "long": (3, lambda rng, folder: _file(rng, folder, rng.choice(sorted(_WRITERS)), long=True)),
    "garmin": (3, _garmin),
    "cmapss": (2, _cmapss),
    "ncmapss": (2, _ncmapss),
    "sqlite": (2, lambda rng, folder: _database(rng, folder, "sqlite", formats.write_sqlite)),
    "duckdb": (0.5, lambda rng, folder: _database(rng, folder, "duckdb", formats.write_duckdb)),
    "settings": (6, _settings),
}


def kind_of(seed):
    return random.Random(seed).choices(list(KINDS), [share for share, _ in KINDS.values()])[0]
