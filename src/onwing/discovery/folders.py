"""The candidates in a folder: its files, and its folders of like files."""

import collections
import contextlib
import glob
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from onwing.discovery.candidates import FIRST_ROWS, MOST_FILES, Candidate
from onwing.discovery.words import HEADER_WORDS, TABLE_WORDS, letters, tables_named
from onwing.errors import InputError
from onwing.settings import SETTINGS_FILE
from onwing.sources.base import Batch
from onwing.sources.columns import match_header
from onwing.sources.delimited import find_layout, read_delimited
from onwing.sources.files import read_cells
from onwing.sources.naming import naming
from onwing.sources.paths import (
    PARQUET_SUFFIXES,
    SUFFIXES,
    UNSUPPORTED_SUFFIXES,
    WORKBOOK_SUFFIXES,
    bare_name,
    files_under,
    is_own,
    is_visible,
    list_files,
    passed_over,
)
from onwing.sources.workbook import Sheets, open_sheets

# Of a file of text, so much is checked against the limits. A run checks the rest.
_CHECKED_BYTES = 64 << 20


def candidates_in(folder: Path, fleet: Path, logs: Collection[Path] = ()) -> list[Candidate]:
    """List a folder's candidates. Garmin ``logs`` are none, and nor is what onwing wrote in ``fleet``."""
    candidates, series = [], collections.defaultdict(list)
    with_logs = {parent for path in logs for parent in path.parents}
    for path in sorted(folder.iterdir()):
        if is_own(path, fleet) or not is_visible(path.name) or (path / SETTINGS_FILE).exists():
            continue
        if not path.is_dir():
            if _holds_data(path) and path not in logs:
                series[re.sub(r"\d(?:[-_ \d]*\d)?", "[0-9]*", glob.escape(path.name))].append(path)
        elif path in with_logs or _holds_several_tables(path):
            candidates += candidates_in(path, fleet, logs)
        elif letters(path.name) in TABLE_WORDS or any(map(_holds_data, files_under(path))):
            candidates.append(_candidate(path, path.name))
    return sorted(candidates + _of_series(folder, series), key=lambda candidate: candidate.where["path"])


def _of_series(folder: Path, series: dict[str, list[Path]]) -> list[Candidate]:
    """Look into a folder's own files, by patterns of like names. Those named like few others come first."""
    named = {pattern: "".join(tables_named(bare_name(files[0]))[:1]) for pattern, files in series.items()}
    counts = collections.Counter(named.values())
    candidates: list[Candidate] = []
    left: list[Path] = []
    for pattern in sorted(series, key=lambda pattern: (counts[named[pattern]], len(series[pattern]))):
        files, room = series[pattern], max(MOST_FILES - len(candidates), 0)
        if room and _are_one_table(folder / pattern, files):
            candidates.append(_candidate(folder / pattern, re.sub(r"\d+", " ", bare_name(files[0]))))
        else:
            candidates += [candidate for file in files[:room] for candidate in candidates_of(file)]
            left += files[room:]
    if left:
        problem = (
            f"{len(left):,} files in {folder}, such as {left[0].name}, were not looked at. Put each "
            "table's files in a folder of their own, or give them a path with a wildcard."
        )
        candidates.append(Candidate("", folder.name, {"path": folder}, problem=problem))
    return candidates


def _are_one_table(pattern: Path, files: list[Path]) -> bool:
    """Say whether files that differ only in a number are parts of one table, and not versions of it."""
    if len(files) < 2 or files[0].suffix.lower() not in SUFFIXES or list_files(pattern) != files:
        return False
    # Two engines' files have the same columns, and are not more rows of one table.
    if re.search(r"(?i)(?:eng|engine|pos|position|side|sensor|channel)[\W_]*\d", files[0].name):
        return False
    some = [candidates_of(file) for file in dict.fromkeys([files[0], files[1], files[-1]])]
    first, *others = (each[0].rows for each in some)
    return all(len(each) == 1 for each in some) and all(
        rows.width
        and set(rows.columns) == set(first.columns)
        and not _rows(first) & _rows(rows[first.columns])
        for rows in others
    )


def _rows(frame: pl.DataFrame) -> set[int]:
    return set(frame.hash_rows())


def candidates_of(file: Path) -> list[Candidate]:
    """A file is one candidate, and so is each sheet of a workbook that holds several tables."""
    name = bare_name(file)
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        with contextlib.suppress(InputError), naming(file):
            sheets = _sheets(file)
            if len(sheets) > 1 and (not tables_named(name) or any(map(tables_named, sheets))):
                return [
                    Candidate(
                        sheet,
                        f"{file.name} (sheet {sheet!r})",
                        {"path": file, "sheet": sheet},
                        next(batches).frame.head(FIRST_ROWS),
                        parts=(partial(_first_rows, file, sheet),),
                    )
                    for sheet, batches in sheets.items()
                ]
    return [_candidate(file, name)]


def _sheets(file: Path) -> dict[str, Iterator[Batch]]:
    """Return each sheet's rows, the sheet whose header is most like a table's first."""
    sheets = list(open_sheets(file, HEADER_WORDS, set(), "table", Sheets(("*",))))
    for _, layout, _ in sheets:
        match_header(layout.names, {}, {}, "")
    sheets.sort(key=lambda sheet: -sheet[1].found)
    return {name: batches for name, _, batches in sheets}


def _holds_data(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in SUFFIXES + UNSUPPORTED_SUFFIXES or (suffix == ".txt" and bool(tables_named(path.stem)))


def _holds_several_tables(folder: Path) -> bool:
    named = {next(iter(tables_named(path.stem)), None) for path in folder.iterdir() if is_visible(path.name)}
    return letters(folder.name) not in TABLE_WORDS and len(named - {None}) > 1


def _candidate(path: Path, name: str) -> Candidate:
    rows, separator, problem, remarks, files = pl.DataFrame(), "", "", [], []
    try:
        remarks, files = passed_over(path), list_files(path)
        for file in files:
            with naming(file):
                if batch := next(_batches(file), None):
                    rows, separator = batch.frame.head(FIRST_ROWS), batch.separator
            if rows.height:
                break
    except InputError as error:
        problem = str(error)
    parts = tuple(partial(_first_rows, file, None) for file in files)
    return Candidate(
        name, path.name, {"path": path}, rows, separator, problem, tuple(remarks), tuple(files), parts
    )


def _first_rows(file: Path, sheet: str | None, most: int) -> pl.DataFrame:
    frames = []
    with naming(file):
        for batch in _sheets(file)[sheet] if sheet else _batches(file):
            frames.append(batch.frame.head(most))
            if not (most := most - frames[-1].height):
                break
        return pl.concat(frames, how="vertical_relaxed") if frames else pl.DataFrame()


def _batches(file: Path) -> Iterator[Batch]:
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        return next(iter(_sheets(file).values()))
    if file.suffix.lower() in PARQUET_SUFFIXES:
        return read_cells(file, {}, {}, "")
    layout = find_layout(file, HEADER_WORDS, _CHECKED_BYTES)
    match_header(layout.names, {}, {}, "")
    return read_delimited(file, layout, pad_short_rows=True)
