"""The time between readings, as ``init`` finds it in any order and split."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from input_files import FLIGHTS, utc, write

from onwing.discovery import databases, folders, init_fleet, steps
from onwing.settings import Moments, load_settings

ALL, FROM_15M = Moments().resolutions, ("15m", "1h", "flight")


@pytest.fixture(autouse=True)
def few_first_rows(monkeypatch):
    for module in (folders, databases):
        monkeypatch.setattr(module, "FIRST_ROWS", 40)


def readings(minutes=2, jitter=0):
    """Three aircraft, each with five daily flights of 40 readings."""
    rng = np.random.default_rng(0)
    rows = [
        (aircraft, utc(2026, 1, day) + timedelta(minutes=minutes * row, seconds=rng.uniform(0, jitter)), 1.5)
        for aircraft in "ABC"
        for day in range(1, 6)
        for row in range(40)
    ]
    return pl.DataFrame(rows, ["aircraft_id", "time", "egt"], orient="row")


def shuffled(rows):
    return rows.sample(fraction=1, shuffle=True, seed=0)


def dealt(rows, hands=12):
    return [rows.gather_every(hands, hand) for hand in range(hands)]


def init(folder, files, flights=True):
    for number, rows in enumerate(files):
        path = folder / f"input/readings/{number:02}"
        if number % 3 == 2:
            write(path.with_suffix(".parquet"), rows)
        else:
            write(path.with_suffix(".csv"), rows.write_csv())
    if flights:
        write(folder / "input/flights.csv", FLIGHTS)
    return init_fleet(folder / "input", folder)


IN_ORDER = {
    "sorted": lambda rows: [rows],
    "newest first": lambda rows: [rows.reverse()],
    "aircraft in turn": lambda rows: [rows.sort("time")],
    "a file a day": lambda rows: rows.with_columns(date=pl.col("time").dt.date()).partition_by(
        "date", include_key=False
    ),
}
SCATTERED = {
    "shuffled": lambda rows: [shuffled(rows)],
    "dealt in turn": dealt,
    "dealt at random": lambda rows: dealt(shuffled(rows)),
    "dealt at random and sorted": lambda rows: [hand.sort("time") for hand in dealt(shuffled(rows))],
}


@pytest.mark.parametrize("layout", IN_ORDER | SCATTERED)
def test_any_order_and_split_gives_the_same_settings(tmp_path, layout):
    init(tmp_path, (IN_ORDER | SCATTERED)[layout](readings(jitter=1)), flights=False)
    settings = load_settings(tmp_path)
    assert (settings.periods.interval, settings.moments.resolutions) == ("2m", FROM_15M)


@pytest.mark.parametrize("layout", IN_ORDER | SCATTERED)
def test_a_part_of_the_readings_costs_resolutions_only_if_it_is_in_order(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(steps, "MOST_ROWS", 160)
    monkeypatch.setattr(folders, "_CHECKED_BYTES", 1)
    findings = init(tmp_path, (IN_ORDER | SCATTERED)[layout](readings()))
    assert findings.resolutions == (FROM_15M if layout in IN_ORDER else ALL)


def test_an_interval_that_a_part_cannot_show_is_left_to_the_user(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "MOST_ROWS", 160)
    findings = init(tmp_path, [shuffled(readings())], flights=False)
    (line,) = findings.to_do
    assert line.startswith('interval = "TO DO"') and line.endswith('the shortest is "2m"')
    assert findings.horizons == (20, 50)


def test_jitter_costs_no_resolution(tmp_path):
    assert init(tmp_path, [readings(minutes=15.01)]).resolutions == ("1h", "flight")


def long(rows, sensor, seconds=0):
    time = pl.col("time") + timedelta(seconds=seconds)
    return rows.select("aircraft_id", time, sensor=pl.lit(sensor), value="egt")


def test_sensors_that_are_polled_in_turn_have_the_step_of_the_poll(tmp_path):
    rows = pl.concat(long(readings(minutes=30), f"s{n}", n) for n in range(3)).sort("time")
    assert init(tmp_path, [rows], flights=False).periods.interval == "30m"


def test_a_slow_sensor_that_comes_first_costs_no_resolution(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "MOST_ROWS", 160)
    rows = pl.concat([long(readings(minutes=30), "a"), long(readings(minutes=1), "b")])
    assert init(tmp_path, [rows]).resolutions == ALL


def test_files_that_are_named_after_their_aircraft_are_kept_apart(tmp_path):
    write(tmp_path / "input/flights.csv", FLIGHTS)
    for minutes, name in enumerate("AB"):
        rows = readings().head(40).select(pl.col("time") + timedelta(minutes=minutes), "egt")
        write(tmp_path / f"input/readings/{name}.csv", rows.write_csv())
    assert init_fleet(tmp_path / "input", tmp_path).resolutions == FROM_15M


def test_a_database_may_give_its_rows_in_any_order(tmp_path):
    rows = shuffled(readings()).cast({"time": pl.String}).rows()
    with closing(sqlite3.connect(tmp_path / "fleet.db")) as database, database:
        database.execute("CREATE TABLE readings (aircraft_id TEXT, time TEXT, egt REAL)")
        database.executemany("INSERT INTO readings VALUES (?, ?, ?)", rows)
    assert init_fleet(tmp_path / "fleet.db", tmp_path).periods.interval == "2m"
