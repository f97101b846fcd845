"""Choosing the readers that a fleet's settings call for."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from onwing.databases.feed import database_feed
from onwing.databases.inputs import database_inputs, database_stamp
from onwing.progress import counting
from onwing.settings import Settings
from onwing.sources.base import Batch, Feed, FileInput, Input
from onwing.sources.cmapss import cmapss_inputs
from onwing.sources.garmin import garmin_inputs
from onwing.sources.ncmapss import ncmapss_inputs
from onwing.sources.tabular import tabular_inputs
from onwing.store.files import file_stamp
from onwing.store.manifest import fingerprint


@dataclass(frozen=True)
class Inputs:
    """``records`` are the small tables, read whole. ``stamp`` changes whenever any input may have."""

    records: list[Input]
    readings: Feed
    stamp: str


def open_inputs(folder: Path, settings: Settings) -> Inputs:
    """Find the input. No file is read yet, but a database is, as far as its stamp needs."""
    source = settings.source
    inputs = file_inputs(folder, settings)
    stamped = [(each, file_stamp(each.path)) for each in inputs]
    files = _file_feed([(each, stamp) for each, stamp in stamped if each.table == "readings"])
    return Inputs(
        [*(each for each in inputs if each.table != "readings"), *database_inputs(folder, settings)],
        database_feed(folder, settings) if source.readings and source.readings.in_database else files,
        fingerprint([stamp for _, stamp in stamped], database_stamp(folder, settings)),
    )


def file_inputs(folder: Path, settings: Settings) -> list[FileInput]:
    """Find the input that is in files."""
    source = settings.source
    if source.cmapss:
        inputs = cmapss_inputs(folder, source.cmapss)
    elif source.ncmapss:
        inputs = ncmapss_inputs(folder, source.ncmapss)
    else:
        inputs = tabular_inputs(folder, settings)
        inputs += garmin_inputs(folder, settings, [each.path for each in inputs])
    return inputs


def _file_feed(files: list[tuple[FileInput, str]]) -> Feed:
    by_name = {file.name: file for file, _ in files}

    def read(names: list[str]) -> Iterator[Batch]:
        for name in counting(names, "readings file"):
            yield from (dataclasses.replace(batch, sources=name) for batch in by_name[name].batches())

    stamps = {file.name: stamp for file, stamp in files}
    return Feed(lambda before: stamps, read, lambda name: by_name[name].path.stat().st_size)
