"""Finding an input table's files, and reading CSV and Parquet alike."""

import collections
import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from onwing.errors import InputError
from onwing.sources.base import BATCH_VALUES, REJECT_SCHEMA, Batch
from onwing.sources.delimited import find_layout, read_delimited
from onwing.sources.names import plain

PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", *PARQUET_SUFFIXES)
# Data that a folder may hold and that would be lost without a word if it were passed over.
UNSUPPORTED_SUFFIXES = (".gz", ".zip", ".bz2", ".xz", ".zst", ".xlsx", ".xls")
MAX_COLUMNS = 10_000


def list_files(path: Path) -> list[Path]:
    """Return a file, or the CSV and Parquet files anywhere under a folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    found = [path] if path.is_file() else sorted(file for file in path.rglob("*") if _is_visible(file, path))
    for file in found:
        if file.suffix.lower() in UNSUPPORTED_SUFFIXES:
            raise InputError(
                f"{file} is not CSV or Parquet. Save or unpack it as one of those, or move it away."
            )
    files = found if path.is_file() else [file for file in found if file.suffix.lower() in SUFFIXES]
    if not files:
        raise InputError(f"{path} holds no CSV or Parquet file.")
    return files


def _is_visible(file: Path, folder: Path) -> bool:
    return file.is_file() and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name the file in any error that reading it raises."""
    try:
        yield
    except (InputError, pa.ArrowException, UnicodeError, OSError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def read_cells(path: Path, required: dict[str, str], optional: dict[str, str], table: str) -> Iterator[Batch]:
    """Yield a file's rows untyped, with the wanted columns under onwing's names.

    ``required`` and ``optional`` map each of those names to the file's.
    """
    if path.suffix.lower() in PARQUET_SUFFIXES:
        file = pyarrow.parquet.ParquetFile(path)
        header, batches = file.schema_arrow.names, _read_parquet(file)
    else:
        layout = find_layout(path, list(required.values()))
        header = [name for name in layout.header if name]
        batches = read_delimited(path, layout, pad_short_rows=table != "readings")
    names = _match(header, required, optional, table)
    for batch in batches:
        frame = pl.DataFrame(
            [column.rename(names[column.name]) for column in batch.frame if column.name in names]
        )
        yield Batch(frame, batch.numbers, batch.rejects, batch.rows)


def _match(
    header: list[str], required: dict[str, str], optional: dict[str, str], table: str
) -> dict[str, str]:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"it has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}.")
    wanted = {plain(theirs): ours for ours, theirs in (optional | required).items()}
    # A column that has one of our names, when the settings give that name to another, is not it.
    displaced = {plain(ours) for ours in wanted.values()} - set(wanted)
    names = [(name, wanted.get(plain(name), name.strip())) for name in header if plain(name) not in displaced]
    counts = collections.Counter(ours.upper() for _, ours in names)
    for _, ours in names:
        if counts[ours.upper()] > 1:
            raise InputError(f"it has two columns named {ours!r}.")
    for ours, theirs in required.items():
        if ours.upper() not in counts:
            raise InputError(
                f"it has no column {theirs!r}; it has {', '.join(map(repr, header[:12]))}. Name it "
                f'in fleet.toml, under [source.{table}]: columns = {{ {ours} = "..." }}'
            )
    return dict(names)


def _read_parquet(file: pyarrow.parquet.ParquetFile) -> Iterator[Batch]:
    first = 1
    for block in file.iter_batches(batch_size=BATCH_VALUES // len(file.schema_arrow)):
        frame = pl.DataFrame(block).with_columns(pl.col(pl.Categorical).cast(pl.String))
        numbers = pl.int_range(first, first + frame.height, eager=True)
        first += frame.height
        yield Batch(frame, numbers, pl.DataFrame(schema=REJECT_SCHEMA), frame.height)
