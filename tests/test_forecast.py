from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from support import SMALL, configure, next_flight, run

from onwing.discovery import init_fleet
from onwing.errors import SettingsError
from onwing.evaluation.training import Trained
from onwing.fleet import Fleet
from onwing.graph import JOBS
from onwing.stages.runner import run_stage
from onwing.wear.curve import Curve


def append(folder, table, **row):
    path = folder / "input" / f"{table}.csv"
    rows = pl.concat([pl.read_csv(path, infer_schema=False), pl.DataFrame([row])], how="diagonal")
    rows.write_csv(path)


def line(fleet, aircraft, system="hydraulics", horizon=20):
    return fleet.table("forecast", system).filter(aircraft_id=aircraft, horizon=horizon).row(0, named=True)


def last_flight(fleet, aircraft):
    return fleet.table("flights").filter(aircraft_id=aircraft).row(-1, named=True)


def test_every_part_has_numbers_that_agree(finished):
    forecast = finished.table("forecast")
    assert forecast.height == 8 * 2 * 2
    assert forecast.select((pl.col("probability") <= pl.col("expected")).all()).item()
    near, far = (forecast.filter(horizon=horizon)["probability"] for horizon in (20, 50))
    assert (near <= far).all()
    assert line(finished, "OW-001")["as_of"] == last_flight(finished, "OW-001")["end"]


def test_a_part_renewed_since_the_last_flight_is_forecast_as_new(finished, fleet_copy):
    worst = (
        finished.table("forecast", "hydraulics").filter(horizon=50, status="scored").sort("probability")[-1]
    )
    aircraft = worst["aircraft_id"].item()
    time = (last_flight(finished, aircraft)["end"] + timedelta(hours=1)).isoformat()
    append(fleet_copy, "removals", aircraft_id=aircraft, system="hydraulics", time=time)
    after = line(run(fleet_copy, "forecast"), aircraft, horizon=50)
    assert (after["status"], after["rule_id"]) == ("new part", "new")
    new = finished.table("rules", "hydraulics").filter(horizon=50, rule_id="new")
    assert after["expected"] == pytest.approx(new["expected"].item())
    assert after["expected"] != pytest.approx(worst["expected"].item())


@pytest.mark.parametrize(("value", "words"), [(3000.0, "stuck"), (None, "no readings")])
def test_a_stuck_or_silent_sensor_never_looks_healthy(finished, fleet_copy, value, words):
    worst = (
        finished.table("forecast", "hydraulics").filter(horizon=20, status="scored").sort("probability")[-1]
    )
    aircraft = worst["aircraft_id"].item()
    path = fleet_copy / "input/readings" / f"{aircraft}.parquet"
    in_last = pl.col("time") >= last_flight(finished, aircraft)["start"]
    pl.read_parquet(path).with_columns(
        pl.when(in_last).then(value).otherwise(name).alias(name)
        for name in ("hyd_pressure", "hyd_fluid_temp")
    ).write_parquet(path)
    after = line(run(fleet_copy, "forecast"), aircraft)
    assert after["status"] == "check data"
    assert words in after["reason"]
    assert after["probability"] > worst["probability"].item() / 2


def test_an_aircraft_with_one_flight_is_scored_and_one_with_none_is_marked(finished, fleet_copy):
    flight = last_flight(finished, "OW-001")
    times = {name: flight[name].isoformat() for name in ("start", "end")}
    append(fleet_copy, "flights", aircraft_id="young", flight_id="first", **times)
    readings = pl.read_parquet(fleet_copy / "input/readings/OW-001.parquet").filter(
        pl.col("time") >= flight["start"]
    )
    readings.with_columns(aircraft_id=pl.lit("young")).write_parquet(
        fleet_copy / "input/readings/young.parquet"
    )
    append(fleet_copy, "aircraft", aircraft_id="parked")
    fleet = run(fleet_copy, "forecast")
    assert line(fleet, "young")["status"] == "scored"
    parked = line(fleet, "parked")
    assert (parked["status"], parked["probability"]) == ("not scored", None)


def test_a_system_with_too_few_failures_is_not_scored_and_the_others_go_on(finished, fleet_copy):
    time = last_flight(finished, "OW-001")["start"].isoformat()
    append(fleet_copy, "failures", aircraft_id="OW-001", system="APU", time=time)
    fleet = run(fleet_copy)
    apu = line(fleet, "OW-002", "APU")
    assert (apu["status"], apu["expected"]) == ("not scored", None)
    assert "too few failures" in apu["reason"]
    assert fleet.table("forecast", "hydraulics").equals(finished.table("forecast", "hydraulics"))
    assert "APU is not scored" in fleet.report.read_text()


def test_two_positions_are_forecast_apart_by_one_model(fleet_copy):
    for table in ("failures", "removals"):
        path = fleet_copy / "input" / f"{table}.csv"
        pl.read_csv(path).with_columns(
            position=pl.col("system").replace({"hydraulics": "left", "bleed air": "right"}),
            system=pl.lit("pack"),
        ).write_csv(path)
    fleet = run(fleet_copy)
    forecast = fleet.table("forecast")
    assert forecast.select("system", "position").unique().sort("position").rows() == [
        ("pack", "left"),
        ("pack", "right"),
    ]
    assert forecast["probability"].count() == 8 * 2 * 2
    assert fleet.table("models").filter("champion").height == 2


def test_a_constant_rate_with_removals_at_a_fixed_age_is_forecast_flat_in_age(tmp_path):
    rng, hour = np.random.default_rng(0), 3_600_000_000
    flights, events = [], []
    for aircraft in range(60):
        age = 0
        for flight in range(300):
            start = 6 * flight * hour
            flights.append((str(aircraft), f"{aircraft}-{flight}", start, start + 2 * hour))
            age, failed = age + 2, rng.random() < 0.01
            if failed or age == 80:
                events.append((str(aircraft), "pump", start + (1 if failed else 3) * hour, failed))
                age = 0
    as_time = pl.col(pl.Int64).cast(pl.Datetime("us", "UTC"))
    flights = pl.DataFrame(flights, ["aircraft_id", "flight_id", "start", "end"], orient="row").with_columns(
        as_time
    )
    events = pl.DataFrame(events, ["aircraft_id", "system", "time", "failed"], orient="row").with_columns(
        as_time
    )
    (tmp_path / "input").mkdir()
    for name, table in {
        "flights": flights,
        "readings": flights.select("aircraft_id", time="start", noise=rng.normal(size=flights.height)),
        "failures": events.filter("failed").drop("failed"),
        "removals": events.filter(~pl.col("failed")).drop("failed"),
    }.items():
        table.write_parquet(tmp_path / "input" / f"{name}.parquet")
    init_fleet(tmp_path / "input", tmp_path)
    configure(tmp_path, training={"folds": 3}, labels={"horizons": [20]}, parts={"repair_window": "1h"})
    fleet = run(tmp_path, "train")
    by_age = Trained.from_json(fleet.table("models").filter(learner="age")["model"].item())
    expected = by_age.estimate(np.array([[2.0], [40.0], [70.0], [78.0]])).expected
    assert expected == pytest.approx(10 * 0.01, abs=0.025)


def test_a_misspelt_condition_is_named(fleet_copy):
    configure(fleet_copy, sensors={"conditions": ["oil_presure"]})
    with pytest.raises(SettingsError, match=r"sensors\.conditions names 'oil_presure'.*'oil_pressure'"):
        run(fleet_copy, "train")


def test_the_wear_curve_is_followed_only_along_changed_lives_and_gives_the_same(fleet_copy, monkeypatch):
    fleet, asked, remaining = Fleet.open(fleet_copy, quick=True), [], Curve.remaining
    monkeypatch.setattr(Curve, "remaining", lambda *given: asked.append(len(given[2])) or remaining(*given))
    next_flight(fleet)
    path, early = fleet_copy / "input/readings/OW-002.parquet", pl.int_range(pl.len()) < 300
    pl.read_parquet(path.read_bytes()).with_columns(pl.col("hyd_pressure") - 20 * early).write_parquet(path)
    for stage in (*JOBS["fleet"], "labels", "forecast"):
        run_stage(fleet, stage, "hydraulics")
    tables = {name: fleet.table(name, "hydraulics") for name in ("wear_curves", "rule_inputs", "forecast")}

    fleet.slot("forecast", "hydraulics").manifest_path.unlink()
    run_stage(fleet, "forecast", "hydraulics")
    assert 0 < asked[0] < 2 * SMALL.flights and asked[1:] == [fleet.table("flights").height]
    for name, kept in tables.items():
        assert fleet.table(name, "hydraulics").equals(kept)
