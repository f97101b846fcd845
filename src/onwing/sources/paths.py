"""Finding an input table's files, and what their names say."""

import difflib
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from onwing.errors import InputError
from onwing.sources.limits import is_gzipped

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", ".gz", *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)
# Data that a folder may hold and that would be lost without a word if it were passed over.
UNSUPPORTED_SUFFIXES = (".zip", ".tgz", ".7z", ".bz2", ".xz", ".zst", ".xls", ".xlsb", ".ods")
_OWN_FOLDERS = {"store", "as-of", "dagster", "history"}
_WILDCARD = re.compile(r"[*?]|\[.+\]")


def locate(folder: Path, given: str) -> Path:
    """Return where a ``path`` of ``fleet.toml`` points."""
    literal = folder / given
    if given.startswith("~") and not (folder / Path(given).parts[0]).exists():
        return folder / os.path.expanduser(given)  # noqa: PTH111 (Path's raises for an unknown user)
    return literal


def list_files(path: Path) -> list[Path]:
    """Return a file, the input files anywhere under a folder, or those that a pattern matches."""
    read, others = _sorted_out(path)
    for file in read + others:
        if file.suffix.lower() in UNSUPPORTED_SUFFIXES:
            raise InputError(
                f"{file} is not CSV, Parquet or xlsx. Save or unpack it as one of those, or move it away."
            )
    if not read:
        raise InputError(f"{path} {'holds' if path.exists() else 'matches'} no CSV, Parquet or xlsx file.")
    return read


def passed_over(path: Path) -> list[str]:
    """Return a remark on the files under a table's folder that are not read, if there are any."""
    if not (others := _sorted_out(path)[1]):
        return []
    more = f", nor are {len(others) - 1} more" if len(others) > 1 else ""
    return [f"{others[0]} is not named .csv, .tsv, .parquet or .xlsx, and is not read{more}."]


def source_names(path: Path, files: list[Path]) -> list[str]:
    """Name each of a path's files from its last folder without wildcards, so that no other file has a say."""
    skipped = len(_fixed_part(path).parent.parts)
    # A name need not be UTF-8.
    return [os.fsencode("/".join(file.parts[skipped:])).decode(errors="backslashreplace") for file in files]


def bare_name(path: Path) -> str:
    """Return ``N123`` for ``N123.csv`` or ``N123.csv.gz``."""
    return Path(path.stem).stem if is_gzipped(path) else path.stem


def aircraft_named(path: Path, rule: str) -> str:
    """Return the aircraft that a file's path names, by the setting ``aircraft_from``."""
    if rule == "file":
        return bare_name(path)
    if rule == "folder":
        return Path(os.path.normpath(path.absolute())).parent.name
    pattern = re.escape(rule).replace(r"\*", "[^/]*").replace(r"\{aircraft\}", "([^/]+?)")
    if match := re.search(f"/{pattern}$", path.absolute().as_posix(), re.IGNORECASE):
        return match[1]
    raise InputError(f"its path does not end like {rule!r}, the setting aircraft_from.")


def files_under(folder: Path) -> list[Path]:
    """Return the files that are not hidden, through links too. A folder that cannot be listed is an error."""
    return _existing([parent / name for parent, names in _walk(folder) for name in names])


def is_own(path: Path, fleet: Path) -> bool:
    """Say whether a path is in one of the folders that onwing writes in a fleet's."""
    depth = len(fleet.parts)
    return path.parts[:depth] == fleet.parts and not _OWN_FOLDERS.isdisjoint(path.parts[depth : depth + 1])


def is_visible(name: str) -> bool:
    """Hidden files, Office's lock files and Spark's marker hold no data."""
    return not name.startswith((".", "~$", "_SUCCESS"))


def _sorted_out(path: Path) -> tuple[list[Path], list[Path]]:
    """Return the files that a path takes in: those to read, and those that are not named like input."""
    fixed = _fixed_part(path)
    if not fixed.exists():
        beside = [other.name for other in fixed.parent.iterdir()] if fixed.parent.is_dir() else []
        close = difflib.get_close_matches(fixed.name, beside, n=1)
        raise InputError(f"{fixed} does not exist" + (f"; did you mean {close[0]!r}?" if close else "."))
    if path.is_file():
        return [path], []
    matches = _existing(list(_matching(fixed, path.parts[len(fixed.parts) :])))
    found = {file for match in matches for file in (files_under(match) if match.is_dir() else [match])}
    # A pattern such as *.txt asks for those files.
    suffixes = (*SUFFIXES, path.suffix.lower()) if path.suffix and path != fixed else SUFFIXES
    files = sorted(found, key=lambda file: file.parts)
    is_input = [file.name.lower().endswith(suffixes) for file in files]
    return (
        [file for file, kept in zip(files, is_input, strict=True) if kept],
        [file for file, kept in zip(files, is_input, strict=True) if not kept],
    )


def _fixed_part(path: Path) -> Path:
    """Return a path up to its first wildcard. A name that exists as it is written has none."""
    for part in (*reversed(path.parents), path):
        if _WILDCARD.search(part.name) and not part.exists():
            return part.parent
    return path


def _matching(base: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    """Unlike the standard library's glob, this takes LOG.CSV for *.csv and reports an unreadable folder."""
    if not parts:
        yield base
        return
    if not base.is_dir():
        return
    if parts[0] == "**":
        found = [folder for folder, _ in _walk(base)]
    elif (base / parts[0]).exists():
        found = [base / parts[0]]
    else:
        try:
            names = os.listdir(base)  # noqa: PTH208 (a Path for each name costs ten times as much)
        except OSError as error:
            _refuse(error)
        pattern = re.compile(fnmatch.translate(parts[0].lower()))
        found = [base / name for name in names if pattern.match(name.lower()) and is_visible(name)]
    for child in found:
        yield from _matching(child, parts[1:])


def _walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(n for n in folders if is_visible(n) and Path(parent, n).resolve() not in seen)
        yield Path(parent), list(filter(is_visible, names))


def _existing(files: list[Path]) -> list[Path]:
    for file in files:
        if not file.exists():
            raise InputError(f"{file} is a link to nothing.")
    return sorted(files, key=lambda file: file.parts)


def _refuse(error: OSError) -> NoReturn:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
