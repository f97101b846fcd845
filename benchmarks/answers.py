"""Comparing two sides' tables by value."""

from collections.abc import Sequence

import polars as pl
from polars.testing import assert_frame_equal

# The peers' variances lose digits to cancellation, and seldom come to exactly 0 for a stuck sensor.
RELATIVE, ABSOLUTE = 1e-6, 1e-9


def same_table(ours: pl.DataFrame, theirs: pl.DataFrame, key: Sequence[str]) -> str:
    """Both must have the same columns, rows and nulls, in any order."""
    assert ours.height, "the answer is empty"
    assert set(ours.columns) == set(theirs.columns), set(ours.columns) ^ set(theirs.columns)
    theirs = theirs.select(ours.columns).sort(key)
    assert_frame_equal(ours.sort(key), theirs, check_dtypes=False, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return f"{ours.height:,} x {ours.width} agree"
