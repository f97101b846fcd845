"""The sensors' features: moments reduced to one row per flight."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onwing.features.catalog import Columns, Feature, over_last
from onwing.features.kernels import Floats, Integers, describe_flights
from onwing.features.moments import run_starts, sensors_of, trailing_name
from onwing.settings import WHOLE_FLIGHT, Moments, microseconds


class _Windows(NamedTuple):
    """A shard's ``rows`` at one resolution, and the ``places`` of their flights.

    Within flights, ``bounds`` says where each flight's windows start, and ``full`` which are whole.
    """

    rows: Integers
    places: Integers
    bounds: Integers | None = None
    full: NDArray[np.bool_] | None = None


def sensor_features(shards: Iterable[pl.DataFrame], flights: pl.DataFrame, settings: Moments) -> Columns:
    """Return each sensor's features in some ``flights``. Those within an unread flight are null."""
    spans = {WHOLE_FLIGHT: 1} | {trailing_name(span): span for span in settings.trailing}
    places = flights.select("flight_id", "end").with_row_index("place")
    values: dict[tuple[str, str], Floats] = {}
    for shard in shards:
        keys = shard.select("flight_id", "resolution", "window_start").with_row_index("row")
        keys = keys.join(places, on="flight_id", maintain_order="left")
        each = {
            resolution: _windows(own, None if resolution in spans else resolution)
            for (resolution,), own in keys.partition_by("resolution", as_dict=True).items()
        }
        for sensor in sensors_of(shard):
            means, variances = (shard[f"{kind}:{sensor}"].to_numpy() for kind in ("mean", "variance"))
            for resolution, (rows, found, bounds, full) in each.items():
                pair = means[rows], variances[rows]
                described = pair if bounds is None or full is None else describe_flights(*pair, full, bounds)
                if (sensor, resolution) not in values:
                    values[sensor, resolution] = np.full((len(described), flights.height), np.nan)
                values[sensor, resolution][:, found] = described
    columns = {
        feature: pl.Series(feature.feature, column, nan_to_null=True)
        for (sensor, resolution), block in values.items()
        for feature, column in zip(_features(sensor, resolution, spans.get(resolution)), block, strict=True)
    }
    return {feature: columns[feature] for feature in plainest_first(columns)}


def plainest_first(features: Iterable[Feature]) -> list[Feature]:
    """Put the sensors' features in the order that decides ties between equally good splits."""
    kinds = ["mean", "variance", "spread", "peak"]
    return sorted(features, key=lambda f: (f.sensor, f.span, f.window, kinds.index(f.kind)))


def _windows(keys: pl.DataFrame, length: str | None) -> _Windows:
    """``length`` is that of windows within flights."""
    rows, places = (keys[name].to_numpy().astype(np.int64) for name in ("row", "place"))
    if length is None:
        return _Windows(rows, places)
    firsts = run_starts(keys["flight_id"])
    full = (keys["end"] - keys["window_start"]).dt.total_microseconds() >= microseconds(length)
    return _Windows(rows, places[firsts], np.append(firsts, len(rows)), full.to_numpy())


def _features(sensor: str, resolution: str, span: int | None) -> list[Feature]:
    """``span`` is the flights in a window of whole flights."""
    if span:
        return Feature.pair(sensor, over_last(span), span)
    window = f"in last {resolution}"
    return [
        *Feature.pair(sensor, window),
        Feature(f"{sensor} variance of {resolution} means", "spread", sensor, window),
        Feature(f"{sensor} largest {resolution} variance", "peak", sensor, window),
    ]
