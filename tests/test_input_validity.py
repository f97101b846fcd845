"""Sentinels and valid ranges."""

import math

import polars as pl
import pytest
from input_files import READINGS, load, write
from pydantic import ValidationError
from support import configure, run

from onwing.errors import SettingsError
from onwing.settings import Sensors
from onwing.sources.validity import check_sensor_names, with_invalid_marked


def marked(name, values, dtype=pl.Float64, **settings):
    column = with_invalid_marked(pl.Series(name, values, dtype).to_frame(), Sensors(**settings)).to_series()
    assert (column.name, column.dtype) == (name, dtype)
    return ["bad" if value is not None and math.isnan(value) else value for value in column]


def test_sentinels_and_huge_values_are_invalid_and_blanks_stay_blank():
    assert marked("egt", [1, None, -9999, 3.4e38, -math.inf]) == [1, None, "bad", "bad", "bad"]


def test_a_range_holds_its_ends_and_only_its_own_sensor():
    ranges = {"Oil Pressure": (0, 90)}
    assert marked("oil_pressure", [-1, 0, 90, 91, None], ranges=ranges) == ["bad", 0, 90, "bad", None]
    assert marked("egt", [-1, 91], ranges=ranges) == [-1, 91]


def test_a_sensors_own_sentinels_add_to_the_common_ones():
    assert marked("oil", [0, -9999, 1], sentinels_of={"OIL": (0,)}) == ["bad", "bad", 1]
    assert marked("egt", [0], sentinels_of={"OIL": (0,)}) == [0]


def test_limits_are_compared_in_the_columns_precision():
    found = marked("x", [0.1, -0.3], pl.Float32, ranges={"x": (-1e300, 0.1)}, sentinels=(-0.3,))
    assert found == [pytest.approx(0.1), "bad"]


@pytest.mark.parametrize("bounds", [(5, 1), (1,), (0, math.nan)])
def test_a_range_needs_its_lowest_then_its_highest(bounds):
    with pytest.raises(ValidationError, match="egt should be"):
        Sensors(ranges={"egt": bounds})


def test_a_mistyped_sensor_is_named_with_the_right_one(caplog):
    found = ["EGT", "Oil Pressure"]
    check_sensor_names(Sensors(ranges={"oil_pressure": (0, 1)}, required=("etg", "egt")), found)
    assert caplog.messages == [
        "sensors.required names 'etg', which is not a sensor of the readings. Did you mean 'EGT'?"
    ]
    for key in ("ranges", "sentinels_of"):
        with pytest.raises(SettingsError, match=f"sensors.{key} names 'oil_presure'.*'Oil Pressure'"):
            check_sensor_names(Sensors(**{key: {"oil_presure": (0, 1)}}), found)


def test_a_mistyped_name_to_ignore_stops_the_run_and_an_absent_one_does_not(tmp_path, caplog):
    files = {"a.csv": READINGS, "b.csv": "aircraft_id,time,egt,egt_raw\nA,2026-01-05 08:05,1,2\n"}
    with pytest.raises(SettingsError, match=r"sensors\.ignore names 'egt_rwa'.*Did you mean 'egt_raw'"):
        load(tmp_path, settings={"sensors": {"ignore": ["egt_rwa"]}}, readings=files)
    configure(tmp_path, sensors={"ignore": ["EGT raw", "comment"]})
    run(tmp_path, "extract")
    # The file that has the column is not read again.
    write(tmp_path / "input/readings/a.csv", READINGS.replace("600", "601"))
    assert run(tmp_path, "extract").table("input_sensors")["sensor"].to_list() == ["egt", "oil"]
    warned = {record.message for record in caplog.records if record.levelname == "WARNING"}
    assert warned == {"sensors.ignore names 'comment', which is not in the readings."}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"sensors": {"conditions": ["oill"]}}, "sensors.conditions names 'oill'.*'oil'"),
        ({"sensors": {"units": {"oill": "psi"}}}, "sensors.units names 'oill'.*'oil'"),
        ({"sensors": {"ignore": ["oil"]}}, "sensors.ignore and sensors.required both name 'oil'"),
        ({"systems": {"pump": {"sensors": ["oill"]}}}, "systems.pump.sensors names 'oill'.*'oil'"),
        ({"systems": {"fan": {"positions": {"1": {"t": "etg"}}}}}, "systems.fan.positions.1 names 'etg'"),
    ],
)
def test_a_mistyped_sensor_is_found_when_the_input_is_checked(tmp_path, settings, words):
    with pytest.raises(SettingsError, match=words):
        load(tmp_path, "star", settings)
