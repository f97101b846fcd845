"""A shard's bytes: how they are written, and their checksum."""

import io
import mmap
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

# Small enough that one aircraft can be fetched from a wide shard without decoding the rest.
ROW_GROUP_ROWS = 32_768
# A frame of more values than this is compressed only if that saves a third of a sample. Noise shrinks by a
# quarter at best, and takes four times as long to write.
_LARGE, _SAMPLE_COLUMNS, _SAMPLE_ROWS = 500_000, 16, 4096


def write_parquet(frame: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        frame.rechunk().write_parquet(
            file,
            compression="lz4" if _is_worth_compressing(frame) else "uncompressed",
            row_group_size=ROW_GROUP_ROWS,
        )


def _is_worth_compressing(frame: pl.DataFrame) -> bool:
    if frame.height * frame.width <= _LARGE:
        return True
    columns = np.random.default_rng(0).permutation(frame.width)[:_SAMPLE_COLUMNS]
    sample = pl.DataFrame([frame.to_series(int(c)).slice(frame.height // 4, _SAMPLE_ROWS) for c in columns])
    plain, packed = io.BytesIO(), io.BytesIO()
    sample.rechunk().write_parquet(plain, compression="uncompressed")
    sample.rechunk().write_parquet(packed, compression="lz4")
    return 3 * packed.tell() <= 2 * plain.tell()


def checksum(path: Path) -> str:
    """Return the checksum of a file that is not empty."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return xxhash.xxh3_128_hexdigest(content)
