"""What every reader gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

# Readings are read, joined and aggregated in pieces of about this many values.
BATCH_VALUES = 8_000_000

ROW = "row"
REJECT_SCHEMA = {ROW: pl.Int64(), "reason": pl.String()}


@dataclass(frozen=True)
class Batch:
    """Some rows of one input table, typed.

    Attributes
    ----------
    frame : the usable rows.
    numbers : where in the file each of them is.
    rejects : ``row`` and ``reason`` for the rows that could not be read, or not in full.
    rows : how many rows were read, usable or not.
    separator : what separates the cells, in a file of text.
    """

    frame: pl.DataFrame
    numbers: pl.Series
    rejects: pl.DataFrame
    rows: int
    separator: str = ""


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
    """One file's part of one input table."""

    table: str
    path: Path
    name: str
    batches: Callable[[], Iterator[Batch]]
