"""Which columns each input table has, and finding them under a source's own names."""

import collections
import dataclasses
from collections.abc import Mapping

import polars as pl

from onwing.errors import InputError, SettingsError
from onwing.sources.base import Batch
from onwing.sources.limits import MAX_COLUMNS
from onwing.sources.names import is_identifier, plain, sensor_key, suggestion

REQUIRED = {
    "flights": ("flight_id", "aircraft_id", "start", "end"),
    "readings": ("aircraft_id", "time"),
    "failures": ("aircraft_id", "system", "time"),
    "removals": ("aircraft_id", "system", "time"),
    "installations": ("aircraft_id", "system", "time"),
    "messages": ("aircraft_id", "time", "code"),
    "aircraft": ("aircraft_id",),
    "truth": ("aircraft_id", "system", "flight_id", "horizon", "expected"),
}
OPTIONAL = {
    "failures": ("position", "serial", "serial_on", "recorded_at"),
    "removals": ("reason", "position", "serial", "serial_on", "recorded_at"),
    "installations": ("position", "serial", "age", "recorded_at"),
    "messages": ("position", "recorded_at"),
    "truth": ("remaining",),
}
TIMES = ("start", "end", "time", "recorded_at")
NUMBERS = ("horizon", "expected", "remaining", "age", "value")
# The columns of readings with one row for each value, and the plain names that they are known by.
LONG = {
    "sensor": (
        *("sensor", "sensorname", "sensorid", "parameter", "parametername", "parameterid", "param"),
        *("signal", "signalname", "channel", "variable", "tag", "tagname", "metric", "measurement"),
    ),
    "value": ("value", "reading", "sensorvalue", "parametervalue"),
}
_PART = "part:"

# The setting ``columns``: for each of onwing's names, a column of the source, or two that are joined.
Columns = Mapping[str, str | tuple[str, ...]]


def wanted(
    table: str, columns: Columns, aircraft_is_known: bool = False
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the columns that a source must have, and those that it may, from onwing's names to its own."""
    known = REQUIRED[table] + OPTIONAL.get(table, ())
    allowed = known + (tuple(LONG) if table == "readings" else ())
    for ours, theirs in columns.items():
        key = f"fleet.toml: source.{table}.columns"
        if ours not in allowed:
            raise SettingsError(f"{key} has {ours!r}; {suggestion(ours, allowed, 'use')}")
        if not isinstance(theirs, str) and ours not in (*TIMES, "sensor"):
            raise SettingsError(f"{key}.{ours} should name one column; only times and sensors may have two.")
    spared = {"flight_id"} if table == "flights" else set()
    spared |= {"aircraft_id"} if aircraft_is_known else set()
    needed = REQUIRED[table] + (tuple(LONG) if LONG.keys() & columns.keys() else ())
    required = {name: name for name in needed if name not in spared and name not in columns}
    for ours, theirs in columns.items():
        required |= {ours: theirs} if isinstance(theirs, str) else {part(name): name for name in theirs}
    if len(set(map(plain, required.values()))) < len(required):
        raise SettingsError(f"fleet.toml: source.{table}.columns gives one column two meanings.")
    optional = {name: name for name in known if name not in required}
    return required, optional


def part(name: str) -> str:
    """Return onwing's name for a column that is half of a time, or of a sensor's name."""
    return _PART + plain(name)


def match_columns(header: list[str], table: str, columns: Columns) -> dict[str, str]:
    """Map each column of a header that is read to onwing's name for it."""
    return match_header(header, *wanted(table, columns), table)


def match_header(
    header: list[str], required: dict[str, str], optional: dict[str, str], table: str, hint: str = ""
) -> dict[str, str]:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS:,} columns.")
    sought = {plain(theirs): ours for ours, theirs in (*optional.items(), *required.items())}
    if table == "readings" and "value" not in required:
        sought |= long_columns([name for name in header if plain(name) not in sought])
    # A column that has one of our names, when the settings give that name to another, is not it.
    displaced = {plain(ours) for ours in sought.values()} - set(sought)
    kept = [name for name in header if name.strip() and plain(name) not in displaced]
    names = [(name, sought.get(plain(name), " ".join(name.split()))) for name in kept]
    counts = collections.Counter(sensor_key(ours) for _, ours in names)
    for name, ours in names:
        if counts[sensor_key(ours)] > 1:
            raise InputError(f"it has two columns named {name if ours.startswith(_PART) else ours!r}.")
    for ours, theirs in required.items():
        if sensor_key(ours) not in counts:
            unused = [name for name in header if plain(name) not in sought] or header
            advice = f'Name it in fleet.toml, under [source.{table}]: columns = {{ {ours} = "..." }}'
            if ours != theirs:
                advice = f"Correct source.{table}.columns in fleet.toml."
            elif ours == "aircraft_id" and table == "readings":
                advice += ', or aircraft_from = "file" or "folder" if its name is the aircraft\'s.'
            raise InputError(
                f"it has no column {theirs!r}{hint}; {suggestion(theirs, unused, 'it has')} {advice}"
            )
    return dict(names)


def long_columns(header: list[str]) -> dict[str, str]:
    """Return the plain names of the two columns that make a header long, if it has both, each with ours."""
    free = set(map(plain, header))
    found = {
        next((name for name in map(plain, names) if name in free), ""): ours for ours, names in LONG.items()
    }
    return {} if "" in found else found


def sensor_columns(names: dict[str, str], ignore: tuple[str, ...]) -> frozenset[str]:
    """Return the columns of readings that hold sensors' values, given onwing's name for each."""
    if "value" in names.values():
        return frozenset(theirs for theirs, ours in names.items() if ours == "value")
    others = set(map(sensor_key, (*REQUIRED["readings"], *ignore)))
    return frozenset(
        theirs
        for theirs, ours in names.items()
        if not (sensor_key(ours) in others or ours.startswith(_PART) or is_identifier(ours))
        if plain(ours) != "DATE"
    )


def renamed(batch: Batch, names: dict[str, str]) -> Batch:
    """Keep the columns in ``names``, under the names that it gives them."""
    header = batch.frame.columns
    if [names.get(name) for name in header] == header:
        return batch
    frame = pl.DataFrame([column.alias(names[column.name]) for column in batch.frame if column.name in names])
    return dataclasses.replace(batch, frame=frame)
