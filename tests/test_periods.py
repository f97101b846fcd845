"""Equipment without flights."""

import random
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from input_files import utc, write
from support import dataset, run

from onwing.discovery import init_fleet
from onwing.errors import SettingsError
from onwing.settings import Periods, load_settings
from onwing.sources.periods import cut_periods
from onwing.star.stretches import in_runs, stretches_of

MIDNIGHT = utc(2026, 1, 1)


def at(minutes):
    return MIDNIGHT + timedelta(minutes=minutes)


def cut(files, interval, as_of=None):
    """Each file is a list of minutes at which a machine was read. Periods are four hours."""
    readings = pl.DataFrame({"aircraft_id": "A", "time": [at(minute) for own in files for minute in own]})
    sources = pl.Series([str(n) for n, own in enumerate(files) for _ in own])
    stretches = stretches_of(*in_runs(readings, sources), np.zeros(readings.height))
    periods = cut_periods(
        stretches.rename({"written": "aircraft_id"}),
        Periods(length="4h", interval=interval),
        None if as_of is None else at(as_of),
    )
    return [
        tuple((t - MIDNIGHT) / timedelta(minutes=1) for t in row) for row in periods["start", "end"].rows()
    ]


@pytest.mark.parametrize(
    ("files", "interval", "expected"),
    [
        ([range(120, 540, 60)], "1h", [(120, 240), (240, 480), (480, 540)]),
        ([[0, 61, 119, 300]], "1h", [(0, 179), (300, 360)]),
        ([[*range(10, 40), *range(100, 130)]], "1m", [(10, 40), (100, 130)]),
        ([range(1400, 1500), range(1410, 1420), range(1490, 1510)], "1m", [(1400, 1440), (1440, 1510)]),
    ],
    ids=["cut by the clock", "jitter and a stop", "idle within a period", "overlapping files over midnight"],
)
def test_running_time_is_cut_by_the_clock_and_at_stops(files, interval, expected):
    assert cut(files, interval) == expected


@pytest.mark.parametrize("step", [1, 60])
def test_later_readings_change_no_period_that_had_ended(step):
    rng = random.Random(step)
    for _ in range(25):
        minutes = [0]
        for _ in range(60):
            minutes.append(minutes[-1] + rng.choice([step, step, step + 13, step + 29, 200]))
        now = rng.choice(minutes[5:]) + rng.randrange(step + 30)
        whole, then = (cut([own], f"{step}m", now) for own in (minutes, [m for m in minutes if m <= now]))
        ended = [period for period in whole if period[1] <= now]
        assert whole == then
        assert ended == cut([minutes], f"{step}m")[: len(ended)]
        assert len(whole) - len(ended) <= 1


def machines(folder, minutes, rows=30):
    times = (at(minutes * row) for row in range(rows))
    write(
        folder / "input/telemetry.csv", "machine,time,heat\n" + "".join(f"M1,{t},{t.hour}\n" for t in times)
    )
    init_fleet(folder / "input", folder)
    return load_settings(folder)


@pytest.mark.parametrize(
    ("minutes", "length", "interval", "horizons", "trailing", "resolutions"),
    [
        (1, "4h", "1m", (20, 50), (3, 6), ("5m", "15m", "1h", "flight")),
        (59.9, "4h", "1h", (20, 50), (3, 6), ("flight",)),
        (1440, "1d", "1d", (120, 300), (3, 5), ("flight",)),
    ],
)
def test_init_fits_the_periods_to_the_readings(
    tmp_path, minutes, length, interval, horizons, trailing, resolutions
):
    settings = machines(tmp_path, minutes)
    assert settings.periods == Periods(length=length, interval=interval)
    assert (settings.labels.horizons, settings.moments.trailing) == (horizons, trailing)
    assert settings.moments.resolutions == resolutions


def test_the_period_of_a_failure_has_no_label_and_a_code_ages_from_its_time(tmp_path):
    write(tmp_path / "input/failures.csv", f"machine,part,time\nM1,pump,{at(26 * 60)}\n")
    write(tmp_path / "input/alarms.csv", f"machine,alarm,time\nM1,HOT,{at(5 * 60)}\n")
    machines(tmp_path, 60, rows=32)
    fleet = run(tmp_path, "labels")
    assert fleet.table("flights")["usage"].to_list() == [4, 8, 12, 16, 20, 24, 28, 32]
    labels = fleet.table("labels").filter(horizon=20).sort("flight_id")
    assert (labels["observed"].to_list(), labels["status"][6]) == ([0, 1, 1, 1, 1, 1, 0, 0], "failed")
    assert fleet.table("features")["usage since code HOT"].to_list() == [50, 3, 7, 11, 15, 19, 23, 27]
    # The failure's period was still running, so the failure waits for it.
    then = run(tmp_path, "star", as_of="2026-01-02T03:00")
    assert (then.table("flights").height, then.table("failures").height) == (6, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"unless \[periods\]"),
        ('periods = { length = "1h", interval = "2h" }', "length '1h' should be from interval"),
        (
            'periods = { length = "1h", interval = "1h" }\nsource.flights.path = "f"',
            "this source has flights",
        ),
    ],
)
def test_periods_stand_in_for_flights_and_hold_a_reading(tmp_path, text, message):
    write(tmp_path / "fleet.toml", f'source.readings.path = "r"\n{text}')
    with pytest.raises(SettingsError, match=message):
        load_settings(tmp_path)


def test_microsofts_sample_needs_no_edits(tmp_path):
    assert init_fleet(dataset("azure_pdm"), tmp_path).to_do == []
    fleet = run(tmp_path, "star")
    assert (fleet.systems(), fleet.table("failures").height) == (["comp1", "comp2", "comp3", "comp4"], 42)
    assert (
        fleet.table("flights").group_by("aircraft_id").agg(pl.max("usage"))["usage"].to_list() == [2160] * 20
    )
