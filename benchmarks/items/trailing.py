"""The mean and variance over each aircraft's last flights, from a frame in memory.

Each flight has one reading, so that the peers' plain rolling windows give the same answer. onwing does
what it always does, which is more: it weighs flights by their counts, and pools their own variances.
tsflex calls a function for each window, so it gets a smaller input, and knows only full windows.
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from answers import same_table
from harness import Clock, Comparison, Peer

# Aircraft, for Polars and for tsflex.
AIRCRAFT = {"small": (20, 2), "large": (300, 10)}
SPANS = (5, 200)


def comparisons(size: str, seed: int, scratch: Path):
    rng = np.random.default_rng(seed)
    flights, sensors = int(rng.integers(1_500, 3_000)), int(rng.integers(15, 30))
    peers = [
        ("Polars", with_polars, 2, partial(same_table, key=["flight_id"])),
        ("tsflex", with_tsflex, 20, same_if_full),
    ]
    for aircraft, (name, side, goal, check) in zip(AIRCRAFT[size], peers, strict=True):
        made = partial(readings, aircraft, flights, sensors, seed)
        for span in SPANS:
            yield Comparison(
                f"Trailing moments, {span} flights",
                f"{aircraft * flights:,} flights, {sensors} sensors",
                partial(ours, made, span),
                [Peer(name, partial(side, made, span), goal, check)],
            )


def readings(aircraft: int, flights: int, sensors: int, seed: int) -> pl.DataFrame:
    """Every third sensor misses one reading in a hundred."""
    rng, rows = np.random.default_rng(seed), pl.int_range(aircraft * flights)
    frame = pl.select(
        aircraft_id=pl.format("OW-{}", rows // flights),
        flight_id=pl.format("F{}", rows),
        sequence=rows % flights + 1,
        start=(rows * 6 * 3_600_000_000).cast(pl.Datetime("us", "UTC")),
    )
    for sensor in range(sensors):
        values = (
            rng.uniform(1, 900) + rng.normal(size=frame.height) + rng.normal(0, 0.02, frame.height).cumsum()
        )
        values[rng.random(frame.height) < 0.01 * (sensor % 3 == 0)] = np.nan
        frame = frame.with_columns(pl.Series(f"s{sensor}", values, nan_to_null=True))
    return frame


def ours(made, span: int, clock: Clock) -> pl.DataFrame:
    from onwing.features.trailing import trailing_moments

    frame, values = made(), pl.col(pl.Float64)
    whole_flights = frame.select(
        "flight_id",
        values.is_not_null().cast(pl.Int64).name.prefix("count:"),
        values.name.prefix("mean:"),
        (values * None).name.prefix("variance:"),
    ).rechunk()
    trailed = clock(partial(trailing_moments, whole_flights, frame, span, np.ones(frame.height, bool)))
    return trailed.select("flight_id", "^(mean|variance):.*$")


def with_polars(made, span: int, clock: Clock) -> pl.DataFrame:
    frame, values = made(), pl.col(pl.Float64)
    means = values.rolling_mean(span, min_samples=1).over("aircraft_id").name.prefix("mean:")
    variances = values.rolling_var(span, min_samples=2).over("aircraft_id").name.prefix("variance:")
    return clock(partial(frame.select, "flight_id", means, variances))


def with_tsflex(made, span: int, clock: Clock) -> pl.DataFrame:
    """Its functions are vectorised, so that each is called once for an aircraft's sensor."""
    from tsflex.features import FeatureCollection, FuncWrapper, MultipleFeatureDescriptors

    frame = made()
    sensors, aircraft = frame.select(pl.col(pl.Float64)).columns, frame.partition_by("aircraft_id")
    functions = [
        FuncWrapper(np.nanmean, "mean", vectorized=True, axis=-1),
        FuncWrapper(np.nanvar, "variance", vectorized=True, axis=-1, ddof=1),
    ]
    features = FeatureCollection(MultipleFeatureDescriptors(functions, sensors, span, 1))
    inputs = [own.select(sensors).to_pandas() for own in aircraft]
    found = clock(
        lambda: [features.calculate(own, return_df=True, window_idx="end", n_jobs=1) for own in inputs]
    )
    names = {f"{s}__{name}__w={span}": f"{name}:{s}" for s in sensors for name in ("mean", "variance")}
    # A window is indexed by the row after its last.
    return pl.concat(
        pl.from_pandas(each).rename(names).with_columns(own["flight_id"].gather(each.index.to_numpy() - 1))
        for each, own in zip(found, aircraft, strict=True)
    )


def same_if_full(ours: pl.DataFrame, theirs: pl.DataFrame) -> str:
    assert theirs.height > 0.8 * ours.height
    return same_table(ours.join(theirs, on="flight_id", how="semi"), theirs, ["flight_id"])
