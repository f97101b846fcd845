"""A column's values where they lie in memory, for kernels that would take less time than a copy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit


class Chunk(NamedTuple):
    """Values from the column's row ``first`` on. Those that are null may be anything.

    ``known`` is Arrow's bitmap, with ``skipped`` bits before the first value's. It is empty if none is null.
    """

    first: int
    values: np.ndarray
    known: np.ndarray
    skipped: int


def chunks(column: pa.ChunkedArray) -> Iterator[Chunk]:
    """Yield a numeric column as floats, without the chunks that are all null."""
    first = 0
    for chunk in column.chunks if pa.types.is_floating(column.type) else column.cast(pa.float64()).chunks:
        if chunk.null_count < len(chunk):
            known, data = chunk.buffers()
            values = np.frombuffer(data, f"f{chunk.type.byte_width}")[chunk.offset :][: len(chunk)]
            bits = np.frombuffer(known if chunk.null_count else b"", np.uint8)
            values.flags.writeable = bits.flags.writeable = False
            yield Chunk(first, values, bits, chunk.offset)
        first += len(chunk)


@njit(cache=True, inline="always")
def is_known(known: np.ndarray, bit: np.uint64) -> bool:
    return len(known) == 0 or known[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & 1 == 1
