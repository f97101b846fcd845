import dataclasses
import json

import numpy as np
import polars as pl
import pytest
from made_up import made_up
from support import run

from onwing.advice.doubts import doubts
from onwing.discovery import init_fleet
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import WEAR
from onwing.features.points import operating_points
from onwing.simulate.ncmapss import EngineSimulation, simulate_ncmapss
from onwing.stages.instances import load_dataset
from onwing.stages.runner import open_work
from onwing.tables import TABLES
from onwing.tables.schema import TIME
from onwing.wear.history import Points
from onwing.wear.model import Wear

AIRCRAFT, FLIGHTS, READINGS = 6, 30, 120
CONDITIONS = ["alt", "throttle", "weight"]
AGE = np.tile(np.arange(1, FLIGHTS + 1), AIRCRAFT)
WORN = np.exp(4 * (AGE / FLIGHTS - 1))
INDEX = "health index in flight"


def flown():
    """Each sensor's readings, by flight. The conditions move ``egt`` and ``flow`` 100 times as far as wear.

    ``weight`` is steady within a flight. Wear adds to ``egt``, and multiplies ``flow``.
    """
    rng, along = np.random.default_rng(0), np.linspace(0, 1, READINGS)

    def each(low, high):
        return rng.uniform(low, high, (len(AGE), 1))

    alt = each(0.5, 1) * np.sin(np.pi * along) ** each(0.3, 2)
    throttle = each(0.3, 0.7) + 0.3 * np.sin(each(5, 15) * along + each(0, 6))
    weight, wear = each(0, 1) + 0 * along, WORN[:, None]
    return {
        "alt": 1e9 + alt,
        "throttle": throttle,
        "weight": weight,
        "egt": 100 * (alt * throttle**2 - alt**3 + weight**2) + wear + rng.normal(0, 0.05, alt.shape),
        "flow": 100 * (0.3 + alt * throttle + weight) * (1 + wear / 100) + rng.normal(0, 0.05, alt.shape),
    }


def fleet(sensors):
    flight, second = np.divmod(np.arange(len(AGE) * READINGS), READINGS)
    readings = pl.DataFrame(
        {"aircraft_id": "A", "flight_id": flight.astype(str), "time": pl.Series(second * 10**6).cast(TIME)}
    ).hstack([pl.Series(name, values.ravel(), nan_to_null=True) for name, values in sensors.items()])
    flights = readings.group_by("flight_id", maintain_order=True)
    moments = {
        name: tuple(
            flights.agg(mean=pl.mean(name), var=pl.var(name).round(12)).drop("flight_id").to_numpy().T
        )
        for name in sensors
    }
    data = made_up(moments, 1 * (AGE > 20), FLIGHTS, AGE, AGE == FLIGHTS, CONDITIONS)
    points = Points.of(operating_points(readings, CONDITIONS), data.history.instances)
    return dataclasses.replace(data, history=dataclasses.replace(data.history, points=points))


def without_points(data):
    points = Points.of(TABLES["operating_points"].empty(), data.history.instances)
    return dataclasses.replace(data, history=dataclasses.replace(data.history, points=points))


def fitted(data, aircraft=AIRCRAFT):
    return Wear.fit(data.history, data.outcomes(np.flatnonzero(data.groups <= aircraft)), data.conditions)


def miss(wear, data, sensor):
    """Return the RMS by which a corrected mean misses a straight line in the true wear, as a share of it."""
    response = wear.signals.response
    means = response.means(data.history)[:, response.sensors.index(sensor)]
    known = ~np.isnan(means)
    slope, level = np.polyfit(WORN[known], means[known], 1)
    return np.std((means - level) / slope - WORN, where=known)


@pytest.fixture(scope="module")
def sound():
    data = fleet(flown())
    return data, fitted(data, aircraft=4)


def test_wear_is_found_under_conditions_that_hide_it_from_flight_means(sound):
    data, wear = sound
    assert miss(wear, data, "egt") < 0.02 and miss(wear, data, "flow") < 0.04
    assert fitted(without_points(data)) is None
    assert np.corrcoef(Inputs(data.history, wear).values[INDEX], WORN)[0, 1] > 0.995


def test_wear_that_multiplies_a_reading_is_told_from_wear_that_adds_to_it(sound):
    response = sound[1].signals.response
    shares = dict(zip(response.sensors, response.growth * response.level, strict=True))
    assert shares["egt"] < 0.1 and shares["flow"] > 0.8


def test_other_aircraft_and_later_flights_change_nothing(sound):
    sensors = flown()
    for values in sensors.values():
        values[-10:] = 3 * values[-10:, ::-1]
    data, (before, wear) = fleet(sensors), sound
    assert WEAR.dump_python(fitted(data, aircraft=4)) == WEAR.dump_python(wear)
    found, expected = (Inputs(own.history, wear).values[INDEX][:-10] for own in (data, before))
    assert found.tolist() == expected.tolist()


def test_spikes_gaps_and_stuck_sensors_in_training_do_not_bend_the_fit():
    sensors, rng = flown(), np.random.default_rng(1)
    for name in ("alt", "egt"):
        sensors[name][rng.random(sensors[name].shape) < 0.02] = np.nan
    sensors["egt"][3, 50], sensors["throttle"][40, 60] = 1e6, -9999
    sensors["egt"][70], sensors["throttle"][100], sensors["egt"][130, 90:] = 20, 0.5, np.nan
    wear = fitted(fleet(sensors))
    assert miss(wear, fleet(flown()), "egt") < 0.02


@pytest.mark.parametrize(
    ("name", "readings", "value", "read"),
    [
        ("egt", np.s_[90:], np.nan, True),
        ("alt", np.s_[50], 0.0, True),
        ("egt", np.s_[20:], np.nan, False),
        ("alt", np.s_[:], np.nan, False),
        ("throttle", np.s_[:], 0.5, False),
    ],
    ids=["a sensor's gap", "a spike", "a sensor dies", "a silent condition", "a stuck condition"],
)
def test_a_worn_part_stays_worn_through_a_bad_flight_which_is_doubted_if_unread(
    sound, name, readings, value, read
):
    (before, wear), sensors, row = sound, flown(), len(AGE) - 2
    sensors[name][row, readings] = value
    history, response = fleet(sensors).history, wear.signals.response
    found, expected = (
        response.means(own)[row, response.sensors.index("egt")] for own in (history, before.history)
    )
    assert found == pytest.approx(expected if read else np.nan, abs=0.05, nan_ok=True)
    inputs = Inputs(history, wear)
    assert inputs.values["health index over last 3 flights"][row] > 0.5
    assert read or "operating conditions" in doubts(inputs, ["egt"])[row]


def test_conditions_that_never_came_together_in_training_are_not_corrected_for():
    sensors = flown()
    sensors["throttle"] = sensors["alt"] - 1e9
    sensors["egt"] = 100 * sensors["throttle"] ** 3 + WORN[:, None] + 0 * sensors["egt"]
    wear = fitted(fleet(sensors))
    sensors["throttle"][7] = sensors["throttle"][8]
    unread = np.isnan(wear.signals.response.means(fleet(sensors).history)).any(axis=1)
    assert np.flatnonzero(unread).tolist() == [7]


def test_a_condition_that_did_not_shape_the_points_is_still_corrected_for(sound):
    data, wear = sound
    points = data.history.points
    table = points.table.drop("covariance:weight:weight", "covariance:alt:weight")
    history = dataclasses.replace(data.history, points=dataclasses.replace(points, table=table))
    assert wear.signals.response.means(history) == pytest.approx(wear.signals.response.means(data.history))


def test_a_sensor_stays_corrected_by_flight_where_that_is_steadier():
    """``oil`` follows the phase of flight, which the throttle shows only with an error of the day."""
    sensors, rng = flown(), np.random.default_rng(2)
    phase = np.linspace(0, 1, READINGS) + 0 * sensors["egt"]
    sensors["throttle"] = phase + rng.normal(0, 0.1, (len(AGE), 1))
    sensors["oil"] = 50 * phase + WORN[:, None] + rng.normal(0, 0.05, phase.shape)
    sensors["egt"] = 100 * (sensors["alt"] - 1e9) ** 3 + WORN[:, None]
    signals = fitted(fleet(sensors)).signals
    assert "oil mean" in [signal.name for signal in signals.each]
    assert "egt" in signals.response.sensors and "oil" not in signals.response.sensors


def test_a_stored_wear_gives_the_same_features_and_one_of_format_3_keeps_its_own(sound):
    data, wear = sound
    stored = json.loads(json.dumps(WEAR.dump_python(wear), allow_nan=False))
    found, expected = (Inputs(data.history, own).values for own in (WEAR.validate_python(stored), wear))
    np.testing.assert_equal(dict(found), dict(expected))
    assert "health index baseline" not in found

    del stored["signals"]["response"], stored["offers_baselines"]
    earlier = WEAR.validate_python(stored)
    assert (
        earlier.signals.response is None and "health index baseline" in Inputs(data.history, earlier).values
    )


def test_the_index_follows_the_life_of_simulated_turbofans_that_training_never_saw(tmp_path):
    simulate_ncmapss(tmp_path / "DS.h5", EngineSimulation(flights=30, rows=120_000))
    init_fleet(tmp_path / "DS.h5", tmp_path)
    data = load_dataset(open_work(run(tmp_path, "labels"), "train", "engine"))
    held, errors = data.groups > 4, []
    for own in (data, without_points(data)):
        index = Inputs(own.history, fitted(own, aircraft=4)).values[INDEX][data.places]
        errors.append(1 - np.corrcoef(index[held], np.exp(-data.remaining[held] / 7.5))[0, 1] ** 2)
    assert errors[0] < min(0.1, errors[1] / 2)
