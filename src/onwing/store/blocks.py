"""Packing small units of work into blocks that stay as they are from run to run.

A unit, such as a flight, has a ``key`` that hashes all that it is made from. A block is named after
its units' keys and gives one shard, so a name that the last run also had needs no work. The last
run's plan only steers the packing: no result depends on it.
"""

import hashlib
from collections.abc import Collection

import polars as pl

# The values in a full block.
BLOCK_VALUES = 8_000_000
# A block is small under this share of that. Each night adds one, and so many are then merged.
SMALL_SHARE, MOST_SMALL = 1 / 8, 16
# The origin under which a stage stores its plan.
PLAN = "plan"


def is_small(values: int) -> bool:
    return values < SMALL_SHARE * BLOCK_VALUES


def to_merge(sizes: dict[str, int]) -> list[str]:
    """Return the small blocks, if there are many or no others."""
    small = [name for name, size in sizes.items() if is_small(size)]
    return small if len(small) >= MOST_SMALL or len(small) == len(sizes) == 1 else []


def hashed(rows: pl.DataFrame) -> pl.Series:
    """Hash each row, so that a sum of the hashes tells sets of rows apart."""
    # Polars combines the columns' hashes by addition, so a sum of those would miss two values swapped.
    return rows.hash_rows().hash().reinterpret(signed=True)


def name_of(keys: pl.Series) -> str:
    return hashlib.sha256(keys.sort().to_numpy().tobytes()).hexdigest()[:24]


def assign_blocks(units: pl.DataFrame, before: pl.DataFrame, apart: Collection[int] = ()) -> pl.DataFrame:
    """Add each unit's ``block``, keeping those of the last run that have lost no unit.

    Parameters
    ----------
    units : ``key``; ``size`` in values; and ``home``, which numbers the upstream shard that the unit is
        mostly read from. Units of one home are packed together, in the order given.
    before : ``key`` and ``block``, as the last run left them.
    apart : the homes whose units make a block by themselves.
    """
    known = before.select("key", "block").join(units.select("key", "size"), on="key", how="left")
    intact = (
        known.group_by("block").agg(pl.col("size").sum(), lost=pl.col("size").null_count()).filter(lost=0)
    )
    sizes = dict(intact.select("block", "size").iter_rows())
    kept = known.filter(pl.col("block").is_in(sorted(sizes.keys() - set(to_merge(sizes))))).drop("size")

    loose = units.join(kept, on="key", how="anti", maintain_order="left").sort("home", maintain_order=True)
    packed = [
        block.select("key", block=pl.lit(name_of(block["key"])))
        for block in loose.with_columns(number=_numbers(loose, apart)).partition_by("number")
    ]
    return units.join(pl.concat([kept, *packed]), on="key", maintain_order="left", validate="1:1")


def _numbers(units: pl.DataFrame, apart: Collection[int]) -> pl.Series:
    """Number the blocks. A home is split only if it overfills a block by itself, so that it is read once."""
    size = pl.col("size")
    parts = (size.sum() / (1.25 * BLOCK_VALUES)).ceil().clip(1)
    part = ((size.cum_sum() - size) * parts // size.sum().clip(1)).over("home")
    is_apart = pl.col("home").is_in(list(apart))
    part = pl.when(is_apart).then(-1).otherwise(part).alias("part")
    runs = units.group_by("home", part, maintain_order=True).agg(size.sum(), pl.len())
    numbers, number, held = [], 0, 0
    for home, own, values in runs.select("home", "part", "size").iter_rows():
        if own < 0:
            numbers.append(-1 - home)
            continue
        if held and held + values > BLOCK_VALUES:
            number, held = number + 1, 0
        numbers.append(number)
        held += values
    return pl.Series(numbers, dtype=pl.Int64).repeat_by(runs["len"]).explode(empty_as_null=False)
