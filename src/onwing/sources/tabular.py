"""The input tables, from files or from other cells, matched and typed as the settings say."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from onwing.errors import SettingsError
from onwing.settings import Settings, Source, TableSource
from onwing.sources.base import Batch, FileInput, joined
from onwing.sources.cells import CellReader
from onwing.sources.columns import match_columns, renamed, wanted
from onwing.sources.files import read_cells
from onwing.sources.naming import naming
from onwing.sources.paths import WORKBOOK_SUFFIXES, aircraft_named, list_files, locate, source_names
from onwing.sources.workbook import Sheets


def tabular_inputs(folder: Path, settings: Settings) -> list[FileInput]:
    inputs = []
    for table, source in settings.source.files.items():
        if not source.path:
            raise SettingsError(f"fleet.toml: source.{table}.path is empty; name the file or folder there.")
        root = locate(folder, source.path)
        files = list_files(root)
        for path, name in zip(files, source_names(root, files), strict=True):
            batches = functools.partial(
                read_table, path, table, source, settings.source, settings.sensors.ignore
            )
            inputs.append(FileInput(table, name, batches, path))
    return inputs


def read_table(
    path: Path, table: str, where: TableSource, how: Source, ignore: tuple[str, ...]
) -> Iterator[Batch]:
    """Yield a file's rows typed. Only its own cells, or a sheet's, are evidence of how they are written."""
    sheets = sheets_of(table, where, how) if path.suffix.lower() in WORKBOOK_SUFFIXES else Sheets()
    required, optional = wanted(table, where.columns, bool(where.aircraft_from))
    with naming(path):
        cells = read_cells(path, required, optional, table, sheets, ignore, where.decimal or how.decimal)
        if rule := where.aircraft_from:
            cells = (_with_aircraft(batch, path, rule) for batch in cells)
        for sheet, batches in itertools.groupby(cells, lambda batch: batch.sources):
            for batch in _typed(batches, table, where, how, ignore):
                if sheet:
                    rejects = batch.rejects.with_columns(
                        reason=pl.lit(f"sheet {sheet!r}: ") + pl.col("reason")
                    )
                    batch = dataclasses.replace(batch, rejects=rejects, sources="")
                yield batch


def _with_aircraft(batch: Batch, path: Path, rule: str) -> Batch:
    if "aircraft_id" in batch.frame.columns:
        return batch
    ids = pl.Series("aircraft_id", [aircraft_named(path, rule)]).new_from_index(0, batch.frame.height)
    return dataclasses.replace(batch, frame=pl.DataFrame([ids, *batch.frame]))


def sheets_of(table: str, where: TableSource, how: Source) -> Sheets:
    """Another table at the same path has the sheets that it names, or else the one named like it."""
    beside = {
        name: it for name, it in how.files.items() if name != table and Path(it.path) == Path(where.path)
    }
    return Sheets(where.sheet, tuple(sheet for name, it in beside.items() for sheet in it.sheet or (name,)))


def type_cells(
    batches: Iterable[Batch], table: str, where: TableSource, how: Source, ignore: tuple[str, ...]
) -> Iterator[Batch]:
    """Match and type cells that come from elsewhere than a table's file, as a file's would be.

    The cells, text or typed, are under the source's own column names; :func:`files.numbered` makes such
    batches of Arrow's. The ``sources`` and ``flights`` of a batch of readings are passed on.
    """
    matched = (renamed(batch, match_columns(batch.frame.columns, table, where.columns)) for batch in batches)
    return _typed(matched, table, where, how, ignore)


def _typed(
    batches: Iterator[Batch], table: str, where: TableSource, how: Source, ignore: tuple[str, ...]
) -> Iterator[Batch]:
    reader = CellReader(table, where, how, ignore)
    # The small tables are typed whole, so that every row is evidence of how they are written.
    if table != "readings" and (whole := list(batches)):
        yield from reader.read(joined(whole))
    for batch in batches:
        yield from reader.read(batch)
