"""Cells that come with types, from Parquet or a database, made safe to look at."""

from datetime import date

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

_EXTREME_DAYS = [(day - date(1970, 1, 1)).days for day in (date(1, 1, 3), date(9999, 12, 29))]
_PER_DAY = {"s": 86_400, "ms": 86_400_000, "us": 86_400_000_000}


def frame_of(block: pa.RecordBatch | pa.Table) -> pl.DataFrame:
    """Hand Arrow's cells to Polars, which trusts them: it would panic on text that is not UTF-8."""
    block.validate(full=True)
    schema = block.schema
    for place, kind in enumerate(schema.types):
        if not pa.types.is_floating(kind) and (cells := _tamed(given := block.column(place))) is not given:
            block = block.set_column(place, schema.field(place).name, cells)
    return pl.DataFrame(block)


def _tamed(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if isinstance(kind, pa.BaseExtensionType):
        return _tamed(cells.cast(kind.storage_type))
    if pa.types.is_dictionary(kind):
        return _tamed(cells.cast(kind.value_type))
    if pa.types.is_decimal256(kind):
        return cells.cast(pa.string()).cast(pa.float64())
    if getattr(kind, "tz", None) not in (None, "UTC"):
        # Polars knows no zone such as +05:30.
        cells = cells.cast(pa.timestamp(kind.unit, "UTC"))
    return _in_calendar(cells)


def _in_calendar(cells: pa.Array) -> pa.Array:
    """Move times such as 'infinity', which no calendar holds, to a year that is rejected like any other."""
    kind = cells.type
    if pa.types.is_date32(kind):
        whole, (low, high) = pa.int32(), _EXTREME_DAYS
    elif (pa.types.is_timestamp(kind) or pa.types.is_duration(kind)) and kind.unit in _PER_DAY:
        whole, (low, high) = pa.int64(), [days * _PER_DAY[kind.unit] for days in _EXTREME_DAYS]
    else:
        return cells
    counts = cells.cast(whole)
    if all(count is None or low <= count <= high for count in pc.min_max(counts).as_py().values()):
        return cells
    raised = pc.max_element_wise(counts, pa.scalar(low, whole), skip_nulls=False)
    return pc.min_element_wise(raised, pa.scalar(high, whole), skip_nulls=False).cast(kind)
