"""Turning whatever a reader raises into an error that names the file."""

import csv
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
from python_calamine import CalamineError

from onwing.errors import InputError

_READING_ERRORS = (
    *(InputError, OSError, UnicodeError, zlib.error),
    *(pa.ArrowException, pl.exceptions.PolarsError, csv.Error, CalamineError),
)


class FileError(InputError):
    """An error that names its file already."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name the file in any error that reading it raises."""
    try:
        yield
    except FileError:
        raise
    except EOFError:
        raise FileError(f"{path} cannot be read: it is cut off before its end.") from None
    except zipfile.BadZipFile:
        raise FileError(
            f"{path} cannot be read: it is damaged, has a password, or is no workbook. Save it again as xlsx."
        ) from None
    except _READING_ERRORS as error:
        raise FileError(f"{path} cannot be read: {error}") from None


@contextmanager
def decoding(problem: str) -> Iterator[None]:
    """Enclose a library's work on a file's bytes, where damage may raise any kind of error, or a panic."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except BaseException as error:
        # Each library that is written in Rust has a class of its own for this.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{problem} ({error}).") from None
