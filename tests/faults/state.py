"""What a fleet shows its users, without the times of day at which it was written."""

import hashlib
import io
import json
import re
import zipfile

import polars as pl

from onwing.fleet import Fleet
from onwing.graph import STAGES

_CLOCK = ("raised_at", "closed_at", "issued_at", "trained_at", "sent_at")
# How readings are cut into shards depends on the nights in which they came.
_LAYOUT = (
    "input_readings",
    "input_stretches",
    "reading_blocks",
    "flight_blocks",
    "block_features",
    "flight_hashes",
)
_seen = {}


def tables(folder):
    """Return a hash of each table of each stage."""
    fleet, found = Fleet.open(folder), {}
    for stage in STAGES:
        for system in fleet.partitions(stage):
            slot = fleet.slot(stage, system)
            if manifest := slot.manifest():
                found[stage] = {
                    table: _rows([slot.folder / shard.file for shard in shards])
                    for table, shards in manifest.tables.items()
                    if table not in _LAYOUT
                }
    return found


def published(folder):
    """Return those, and hashes of the two files that people open."""
    fleet, found = Fleet.open(folder), tables(folder)
    if fleet.report.exists():
        found["report.html"] = _hash(_undated(fleet.report.read_text(encoding="utf-8")))
    if fleet.sheet.exists():
        found["worklist.xlsx"] = _hash(zipfile.ZipFile(fleet.sheet).read("xl/worksheets/sheet1.xml"))
    return found


def history(folder):
    """Return the same of what cannot be rebuilt: the journal, and the model versions."""
    home = folder / "history"
    found = {path.name: _rows([path]) for path in home.glob("*.parquet")}
    found["forecasts"] = _rows(sorted(home.glob("forecasts/*.parquet")))
    found["settings"] = [path.read_bytes() for path in sorted(home.glob("settings/*.json"))]
    for path in home.glob("models/*/registry.json"):
        versions = json.loads(path.read_bytes())["versions"]
        found["versions"] = [(own["model"], own["reason"], own["outcome"]) for own in versions]
        found["version folders"] = len(list(path.parent.glob("[0-9]*")))
    return found


def differences(found, expected):
    """Name the entries that differ, and of a stage the tables."""
    names = []
    for name in sorted(found.keys() | expected.keys()):
        own, other = found.get(name), expected.get(name)
        if isinstance(own, dict) and isinstance(other, dict):
            names += [f"{name}: {table}" for table in differences(own, other)]
        elif own != other:
            names.append(name)
    return names


def _rows(paths):
    contents = [path.read_bytes() for path in paths]
    if (key := tuple(map(_hash, contents))) not in _seen:
        frames = [pl.read_parquet(io.BytesIO(content)) for content in contents]
        rows = pl.concat([pl.DataFrame(), *frames], how="diagonal_relaxed")
        if rows.columns == ["html"]:
            _seen[key] = _hash(_undated(rows.item()))
        else:
            rows = rows.with_columns(pl.col(name).is_null() for name in _CLOCK if name in rows)
            _seen[key] = _hash(sorted(rows.select(sorted(rows.columns)).write_ndjson().splitlines()))
    return _seen[key]


def _undated(page):
    return re.sub(r'<time id="written".*?</time>|<td class="date">.*?</td>', "", page)


def _hash(content):
    return hashlib.sha256(content if isinstance(content, bytes) else repr(content).encode()).hexdigest()
