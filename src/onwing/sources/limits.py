"""The limits on one input file, checked before any of it is typed."""

import contextlib
import gzip
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from onwing.errors import InputError

MAX_COLUMNS = 10_000
MAX_LINE_BYTES = 1 << 20
MAX_EMPTY_CELLS = 10_000_000
# Real exports shrink 5 to 50 times, and a run of one byte 1,000 times.
MAX_UNPACKING = 200
ALWAYS_UNPACKED_BYTES = 16 << 20
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 25_000_000


def is_gzipped(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[tuple[io.BufferedIOBase, io.BufferedIOBase]]:
    """Open a text file, gzipped or not. Give its text's bytes, and the file itself."""
    with path.open("rb") as raw, gzip.open(raw) if is_gzipped(path) else contextlib.nullcontext(raw) as file:
        yield file, raw


def checked_text(path: Path, most_bytes: int) -> tuple[bytes, int, int]:
    """Unpack text, up to ``most_bytes``. Return its first megabyte, to a line's end, its bytes and lines."""
    head, size, lines, unended = b"", 0, 0, 0
    with unpacked(path) as (file, raw):
        while size < most_bytes and (chunk := file.read(MAX_LINE_BYTES)):
            ends = [at for end in b"\n\r" if (at := chunk.find(end)) >= 0]
            if unended + min(ends, default=len(chunk)) > MAX_LINE_BYTES:
                raise InputError(f"it has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
            unended = len(chunk) - 1 - max(map(chunk.rfind, b"\n\r")) + (0 if ends else unended)
            if size <= MAX_LINE_BYTES:
                # Line ends are one byte only in the 8-bit encodings; an odd byte would spoil UTF-16.
                head += chunk[: (min(ends, default=len(chunk)) + 1) // 2 * 2] if size else chunk
            codes = np.frombuffer(chunk, np.uint8)
            lines += max(int(np.count_nonzero(codes == end)) for end in b"\n\r")
            size += len(chunk)
            _check_unpacking(size, raw.tell())
    return head, size, lines


def check_empty_lines(lines: int, size: int, width: int) -> None:
    """An empty line is one byte in the file, and a whole row of cells in memory."""
    if width <= MAX_COLUMNS and lines * width - size > MAX_EMPTY_CELLS:
        raise InputError(
            f"its empty or short lines leave out more than the limit of {MAX_EMPTY_CELLS:,} cells."
        )


def check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        _check_unpacking(size, path.stat().st_size)
        if size > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"it unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 30} GB. Save it as CSV."
            )
        # This also finds a member that is longer than it says.
        if archive.testzip():
            raise InputError("it is damaged.")


def _check_unpacking(size: int, packed: int) -> None:
    if size > max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING * packed):
        raise InputError(
            f"it unpacks to more than the limit of {MAX_UNPACKING} times its size. "
            "If it is sound, save it as plain CSV."
        )
