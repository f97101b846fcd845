"""Following the wear curve only along the lives that have changed. It is the dearest input of a forecast."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.store.blocks import hashed
from onwing.wear.curve import Curve


def followed(
    earlier: pl.DataFrame,
    curve: Curve,
    indices: Floats,
    age: Floats,
    starts: Integers,
    seen_new: NDArray[np.bool_],
) -> pl.DataFrame:
    """Return :meth:`Curve.remaining` as rows of ``wear_curves``, given ``earlier`` ones of that curve."""
    lengths = np.diff(starts)
    place = np.arange(len(age)) - np.repeat(starts[:-1], lengths)
    taken = pl.DataFrame(np.column_stack([indices, age, place, np.repeat(seen_new, lengths)]))
    lives = pl.Series("life", np.add.reduceat(hashed(taken).to_numpy(), starts[:-1]))

    firsts = earlier.select("life").with_row_index("first").unique("life", keep="first")
    first = lives.to_frame().join(firsts, on="life", how="left", maintain_order="left")["first"]
    is_new = first.is_null().to_numpy()
    new, rows = np.repeat(is_new, lengths), np.repeat(first.fill_null(0).to_numpy(), lengths) + place

    found = np.empty((2, len(age)))
    found[:, ~new] = earlier.select("remaining", "doubt").to_numpy()[rows[~new]].T
    new_starts = np.append(0, np.cumsum(lengths[is_new]))
    found[:, new] = curve.remaining(indices[new], age[new], new_starts, seen_new[is_new])
    columns = {"life": np.repeat(lives.to_numpy(), lengths), "remaining": found[0], "doubt": found[1]}
    return pl.DataFrame(columns, nan_to_null=True)
