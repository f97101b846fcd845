"""What every reader gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

# Readings are read, joined and aggregated in pieces of about this many values.
BATCH_VALUES = 8_000_000

ROW = "row"
# The columns of readings that are no sensor.
KEYS = ("aircraft_id", "time")
REJECT_SCHEMA = {ROW: pl.Int64(), "reason": pl.String()}
NO_REJECTS = pl.DataFrame(schema=REJECT_SCHEMA)


@dataclass(frozen=True)
class Batch:
    """Some rows of one input table, typed.

    Attributes
    ----------
    frame : the usable rows.
    numbers : where in the file each of them is.
    rejects : ``row`` and ``reason`` for the rows that could not be read, or not in full.
    rows : how many rows were read, usable or not. It is 0 if an earlier batch has counted them.
    separator : what separates the cells, in a file of text.
    sources : in a :class:`Feed`, the piece that the rows are from. If they are from several, it has the
        ``row`` and ``source`` of every row that was read, usable or not, and each piece is whole.
        For long readings it also has the ``sensor`` of each row that holds a value.
    flights : the flights that these readings show, where a log is the only record of them.
    ignored : the columns and sensors that it had and that are left out, as by ``sensors.ignore``.
    units : the sensors of long readings, each with each unit that it has. They are listed by piece, or
        under ``""`` if there is only one.
    """

    frame: pl.DataFrame
    numbers: pl.Series
    rejects: pl.DataFrame
    rows: int
    separator: str = ""
    sources: str | pl.DataFrame = ""
    flights: pl.DataFrame | None = None
    ignored: tuple[str, ...] = ()
    units: dict[str, list[tuple[str, str]]] = field(default_factory=dict)


def in_settings(table: str) -> str:
    """Say where a setting goes that may be given for every table or for one."""
    return f"under [source]{f' or [source.{table}]' if table else ''} in fleet.toml"


def joined(batches: list[Batch]) -> Batch:
    return Batch(
        pl.concat(batch.frame for batch in batches),
        pl.concat(batch.numbers for batch in batches),
        pl.concat(batch.rejects for batch in batches),
        sum(batch.rows for batch in batches),
        batches[0].separator,
    )


@dataclass(frozen=True)
class Input:
    """One file's part of one input table, or a small table of a database."""

    table: str
    name: str
    batches: Callable[[], Iterator[Batch]]


@dataclass(frozen=True)
class FileInput(Input):
    path: Path


@dataclass(frozen=True)
class Feed:
    """The readings, in named pieces, so that a run need read only those that are new or have changed.

    Attributes
    ----------
    stamps : given the last run's stamps, returns one for every piece that there is now, in order.
        A piece's stamp changes whenever its rows may have.
    read : yields the rows of the named pieces.
    size : returns the bytes of a piece that is a file.
    """

    stamps: Callable[[dict[str, str]], dict[str, str]]
    read: Callable[[list[str]], Iterator[Batch]]
    size: Callable[[str], int] = lambda name: 0
