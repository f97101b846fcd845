from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from onwing.features.trailing import reach, trailing_moments


def fleet_of(*aircraft):
    """Each aircraft is a list of flights, and each flight a list of readings. Return moments and flights."""
    rows = [
        {"aircraft_id": str(a), "flight_id": f"{a}/{n}", "sequence": n, "start": n, "values": values}
        for a, flights in enumerate(aircraft)
        for n, values in enumerate(flights, start=1)
    ]
    flights, values = (
        pl.DataFrame(rows, schema_overrides={"values": pl.List(pl.Float64)}),
        pl.col("values").list,
    )
    moments = {"count:s": values.len().cast(pl.Int64), "mean:s": values.mean(), "variance:s": values.var()}
    return flights.filter(values.len() > 0).select("flight_id", **moments).reverse(), flights


def trailing(moments, flights, span):
    return trailing_moments(moments, flights, span, np.ones(flights.height, bool))


@pytest.mark.parametrize("span", [2, 3, 5, 8, 20, 31, 45, 1000])
def test_windows_equal_exact_arithmetic_on_large_close_values(span):
    rng = np.random.default_rng(span)
    aircraft = [
        [(1e9 + rng.integers(0, 3, rng.choice([0, 1, 1, 2, 4]))).tolist() for _ in range(flights)]
        for flights in (1, 60, 1, 7, 33)
    ]
    found = trailing(*fleet_of(*aircraft), span).iter_rows(named=True)
    for flights in aircraft:
        for stop in range(1, len(flights) + 1):
            values = [Fraction(value) for flight in flights[max(stop - span, 0) : stop] for value in flight]
            count, row = len(values), next(found)
            mean = sum(values) / count if count else None
            variance = sum((value - mean) ** 2 for value in values) / (count - 1) if count > 1 else None
            assert (row["count:s"], row["window_start"]) == (count, max(stop - span, 0) + 1)
            assert row["mean:s"] == (mean and pytest.approx(float(mean), rel=1e-15))
            assert row["variance:s"] == (variance and pytest.approx(float(variance), rel=1e-12))


def test_a_sensor_that_sticks_has_no_variance_once_its_past_has_left_the_window():
    found = trailing(*fleet_of([[1e15, -3.0], [7e-9]] + [[0.1], [], [0.1, 0.1]] * 9), 7)
    assert found["variance:s"][7] > 0
    assert set(found[8:].select("mean:s", "variance:s").rows()) == {(0.1, 0.0)}


@pytest.mark.parametrize("span", [5, 22])
def test_some_flights_alone_give_the_same_bits(span):
    rng = np.random.default_rng(0)
    moments, flights = fleet_of(*rng.normal(size=(2, 70, 3)).tolist())
    places = pl.Series([3, 40, 41, 69, 70, 75, 139])
    rows = reach(places, flights["sequence"], span)
    some = trailing_moments(moments, flights[rows], span, rows.is_in(places.implode()).to_numpy())
    assert some.equals(trailing(moments, flights, span)[places])
