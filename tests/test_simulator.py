import dataclasses

import numpy as np
import polars as pl
import pytest

from onwing.errors import InputError
from onwing.simulate import Simulation
from onwing.simulate.aircraft import Aircraft
from onwing.simulate.design import SYSTEMS, Sensors
from onwing.simulate.parts import HORIZONS, live
from onwing.simulate.writer import simulate

TINY = {"aircraft": 2, "flights": 60, "sensors": 3}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_seed_gives_the_same_files_whatever_the_folder_held(tmp_path):
    simulate(tmp_path / "a", Simulation(**TINY))
    simulate(tmp_path / "b", Simulation(**TINY | {"aircraft": 3}, seed=1))
    first, other = files(tmp_path / "a"), files(tmp_path / "b")
    assert not any(other[name] == content for name, content in first.items())

    simulate(tmp_path / "b", Simulation(**TINY))
    assert files(tmp_path / "b") == first


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "flights.csv").write_text("real")
    with pytest.raises(InputError, match="already holds other files"):
        simulate(tmp_path, Simulation(**TINY))
    assert list(files(tmp_path).values()) == [b"real"]


def test_the_default_fleet_is_large_enough_to_learn_from(tmp_path):
    simulate(tmp_path, Simulation())

    flights, failures = (pl.read_csv(tmp_path / f"{name}.csv") for name in ("flights", "failures"))
    readings = pl.read_parquet(tmp_path / "readings/OW-001.parquet")
    assert flights.height >= 1300
    assert readings.drop("aircraft_id", "time").width >= 100
    assert readings["time"].diff().dt.total_seconds().median() == 60
    assert readings["egt"].null_count() > 0
    assert failures["system"].n_unique() >= 2
    assert failures["system"].value_counts()["count"].min() >= 50
    assert set(pl.read_csv(tmp_path / "removals.csv")["reason"]) == {"scheduled", "unscheduled"}


def test_more_systems_and_a_higher_rate(tmp_path):
    simulate(tmp_path, Simulation(aircraft=1, flights=400, sensors=18, systems=4, per_minute=3))

    readings, truth = (pl.read_parquet(tmp_path / name) for name in ("readings", "truth.parquet"))
    assert readings["time"].diff().dt.total_seconds().median() == 20
    assert pl.read_csv(tmp_path / "failures.csv")["system"].n_unique() == 4
    flights = pl.read_csv(tmp_path / "flights.csv", try_parse_dates=True)
    means = (
        readings.join_asof(flights, left_on="time", right_on="start")
        .group_by("flight_id")
        .agg(pl.col("sensor_013", "sensor_016").mean())
        .join(truth.filter(system="system 03", horizon=50), on="flight_id")
    )
    own, other = (means.select(pl.corr(name, "remaining")).item() for name in ("sensor_013", "sensor_016"))
    assert own > 0.3 > abs(other)


def test_wear_shows_in_some_means_and_some_variances_and_nowhere_else():
    system, sensors = SYSTEMS[0], Sensors.draw(12, np.random.default_rng(0))
    aircraft = Aircraft(1, sensors, Simulation(flights=600))
    tables = {}
    for name, rows in aircraft.records():
        tables.setdefault(name, rows)
    minute = (pl.col("time") - pl.col("start")).dt.total_minutes()
    cruise = (
        pl.concat(aircraft.readings())
        .join_asof(tables["flights"], left_on="time", right_on="start")
        .filter(minute.is_between(28, 39))
        .join(tables["truth"].select("flight_id", "expected"), on="flight_id")
        .group_by("flight_id", worn=pl.col("expected") > 0.4)
    )

    def gap(statistic):
        """Return how far worn parts' flights lie from the others, in each sensor's standard deviations."""
        new, worn = (
            cruise.agg(statistic)
            .drop("flight_id")
            .group_by("worn")
            .mean()
            .sort("worn")
            .select(sensors.names)
            .to_numpy()
        )
        return dict(zip(sensors.names, (worn - new) / sensors.noise, strict=True))

    means, spreads = gap(pl.col(sensors.names).mean()), gap(pl.col(sensors.names).std())
    others = {name for other in SYSTEMS[1:] for name in (*other.drifts, *other.roughens)}
    assert {name for name, size in means.items() if abs(size) > 0.2} - others == set(system.drifts)
    assert {name for name, size in spreads.items() if abs(size) > 0.2} - others == set(system.roughens)


def test_the_true_rate_is_calibrated_against_the_failures_drawn():
    """The truth is that of a part left on, so no part is removed on schedule here."""
    rng, flights = np.random.default_rng(0), 20_000
    minutes = rng.integers(70, 230, flights + 50)
    history = live(dataclasses.replace(SYSTEMS[0], limit=np.inf), minutes, flights, rng)
    clock = np.cumsum(minutes)[:flights]
    failed_at = clock[history.failures]
    usable = ~np.isin(clock, failed_at) & (clock + 60 * max(HORIZONS) <= clock[-1])

    for horizon, truth in history.truth.items():
        seen = np.searchsorted(failed_at, clock + 60 * horizon, "right") - np.searchsorted(
            failed_at, clock, "right"
        )
        assert seen[usable].mean() == pytest.approx(truth[usable].mean(), rel=0.05)
        for low, high, tolerance in ((0, 0.1, 0.3), (0.1, 0.6, 0.15), (0.6, 2, 0.05)):
            band = usable & (low <= truth) & (truth < high)
            assert seen[band].mean() == pytest.approx(truth[band].mean(), rel=tolerance), (horizon, low)
