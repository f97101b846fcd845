"""The readings fact, put together from pieces of the input's shards (``pieces.sql``)."""

import numpy as np
import polars as pl

from onwing.star.stretches import DAY, rows_of
from onwing.store.blocks import hashed

KEYS = ("aircraft_id", "flight_id", "time")


def spell_units(pieces: pl.DataFrame, width: int) -> pl.DataFrame:
    """Return the spells that may have readings, as units for :func:`~onwing.store.blocks.assign_blocks`."""
    made_from = pieces.select("aircraft_id", "flight_id", "start", "piece_first", "piece_last", "content")
    rows = pl.col("rows") * pl.col("share")
    return (
        pieces.with_columns(key=hashed(made_from))
        .group_by("spell", maintain_order=True)
        .agg(
            pl.col("aircraft_id", "flight_id", "home").first(),
            pl.col("key").sum(),
            # Pieces may have the same sensors at other times, or other sensors at the same times.
            size=pl.max_horizontal((rows * pl.col("width")).sum(), rows.max() * width).ceil().cast(pl.Int64),
        )
    )


def finished_homes(pieces: pl.DataFrame, rows: dict[int, int]) -> dict[int, int]:
    """Return the homes that hold whole flights as ``readings`` would, each with the number of those.

    ``rows`` has the rows of each home to consider.
    """
    spell, home = pl.col("spell"), pl.col("home")
    follows = (spell.shift() == spell) & (pl.col("piece_first") > pl.col("piece_last").shift())
    homes = (
        pieces.with_columns(is_alone=(home.min() == home.max()).over("spell"))
        .sort("home", "offset")
        .with_columns(is_in_order=spell.is_first_distinct() | follows)
        .group_by("home")
        .agg(
            pl.all_horizontal("as_stored", "is_alone", "is_in_order").all(),
            pl.col("rows").sum(),
            pl.col("offset").is_unique().all(),
            spell.n_unique(),
        )
        .filter("as_stored", "offset")
    )
    return {
        own: n
        for own, found, n in homes.select("home", "rows", "spell").iter_rows()
        if found == rows.get(own)
    }


def cut_out(shard: pl.LazyFrame, pieces: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """Return the rows of some pieces of one shard, and each row's spell."""
    stretches = pieces.select("offset", "rows").unique().sort("offset", "rows")
    rows = rows_of(stretches)
    frame = shard.slice(rows[0], rows.sort()[-1] + 1 - rows[0]).collect()
    # Within a stretch, the time of day rises. This clock rises across them too.
    clock = frame["time"].dt.epoch("us").gather(rows - rows[0]).to_numpy() % DAY
    clock += np.repeat(np.arange(stretches.height), stretches["rows"].to_numpy()) * DAY
    base = (pieces.select(pl.struct("offset", "rows").rank("dense").cast(pl.Int64)).to_series() - 1) * DAY
    firsts = np.searchsorted(clock, base + pieces["piece_first"] % DAY)
    counts = np.searchsorted(clock, base + pieces["piece_last"] % DAY, side="right") - firsts
    wanted = rows.gather(rows_of(pl.DataFrame({"offset": firsts, "rows": counts}))) - rows[0]
    if len(wanted) != frame.height or not (wanted.diff() == 1).all():
        frame = frame[wanted]
    return frame, np.repeat(pieces["spell"].to_numpy(), counts)


def in_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Join frames of ``spell``, ``time`` and sensors, in that order.

    Rows at one time that agree wherever both have a value are one row. If any disagree, each
    different row counts. Sensors go by number, since Polars reads some names, such as "*", as patterns.
    """
    keys = pl.concat(frame.select("spell", "time") for frame in frames)
    spell, time = pl.col("spell").diff(), pl.col("time").dt.epoch("us").diff()
    if keys.select(((spell > 0) | ((spell == 0) & (time > 0))).all()).item():
        return pl.concat(frames, how="diagonal_relaxed")

    order = keys.select(pl.arg_sort_by("spell", "time")).to_series()
    is_new = keys[order].select(((spell != 0) | (time != 0)).fill_null(True)).to_series()
    if is_new.all():
        return pl.concat(frames, how="diagonal_relaxed")[order]
    merged = keys[order].filter(is_new)
    slots = (is_new.cum_sum() - 1).gather(order.arg_sort())
    ends = np.cumsum([frame.height for frame in frames]).tolist()
    placed = [(frame, slots[end - frame.height : end]) for frame, end in zip(frames, ends, strict=True)]

    disputed = np.zeros(merged.height, bool)
    for sensor in sorted({name for frame in frames for name in frame.columns} - {"spell", "time"}, key=int):
        given = pl.concat(
            [pl.DataFrame({"slot": own, "value": frame[sensor]}) for frame, own in placed if sensor in frame],
            how="vertical_relaxed",
        ).drop_nulls()
        column = given["value"].clear(merged.height).scatter(given["slot"], given["value"])
        disputed[given["slot"].filter(column.gather(given["slot"]) != given["value"]).to_numpy()] = True
        merged = merged.hstack([column.rename(sensor)])
    if not disputed.any():
        return merged
    apart = [frame.filter(disputed[own.to_numpy()]) for frame, own in placed]
    different = pl.concat([merged.clear(), *apart], how="diagonal_relaxed").unique().sort(merged.columns)
    return pl.concat([merged.filter(~disputed), different]).sort("spell", "time", maintain_order=True)
