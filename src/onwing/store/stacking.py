"""Putting frames one below the other, whatever their sensors are called."""

from collections.abc import Iterable
from typing import TypeVar

import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


def stacked(frames: Iterable[Frame]) -> Frame:
    """Join frames that may have other columns, or the same one in 32 bits and in 64."""
    parts = list(frames)
    schemas = [part.collect_schema() for part in parts]
    wide = {name for schema in schemas for name, dtype in schema.items() if isinstance(dtype, pl.Float64)}
    for number, schema in enumerate(schemas):
        # Polars would widen them by name, and reads some names, such as "*", as patterns.
        places = [
            place
            for place, (name, dtype) in enumerate(schema.items())
            if isinstance(dtype, pl.Float32) and name in wide
        ]
        if places:
            parts[number] = parts[number].with_columns(pl.nth(places).cast(pl.Float64))
    return pl.concat(parts, how="diagonal_relaxed")
