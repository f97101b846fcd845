"""A fleet's files together: what extract publishes, and what fails its gate."""

import random
import statistics
import time

import polars as pl
import pytest
from input_files import FAILURES, FLIGHTS, READINGS, contents, load, utc, write
from polars.testing import assert_frame_equal
from support import configure, run

from onwing.errors import GateError, InputError
from onwing.features.moments import to_long

STAR = ("flights", "readings", "failures", "aircraft", "sensors")
READINGS_HEADER = READINGS.splitlines(keepends=True)[0]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load(tmp_path_factory.mktemp("clean"), "star")


def assert_same(one, other, tables=STAR):
    for table in tables:
        assert_frame_equal(contents(one, table), contents(other, table))


def failed(error):
    return {verdict.expectation: verdict for verdict in error.value.verdicts if not verdict.passed}


def whole_flights(fleet):
    moments = to_long(fleet.table("moments")).filter(resolution="flight")
    return {row[:2]: row[2:] for row in moments["flight_id", "sensor", "count", "mean", "variance"].rows()}


def test_the_clean_fleet_is_read_as_typed(clean):
    assert clean.table("flights")["flight_id", "usage"].rows() == [("F1", 1.5), ("F2", 4.5), ("F3", 1.75)]
    assert clean.table("readings")["flight_id", "egt", "oil"].rows() == [
        ("F1", 600, 1.5),
        ("F1", 602, 2.5),
        ("F2", 610, None),
        ("F3", 590, 4),
    ]
    assert clean.table("failures")["flight_id", "time"].rows() == [("F2", utc(2026, 1, 15, 0, 30))]


def test_parquet_gives_what_csv_gives(tmp_path, clean):
    texts = {"flights": FLIGHTS, "readings": READINGS, "failures": FAILURES}
    frames = {table: pl.read_csv(text.encode(), try_parse_dates=True) for table, text in texts.items()}
    assert_same(load(tmp_path, "star", **frames), clean)


def test_shuffled_rows_give_the_same_and_no_window_spans_two_aircraft(tmp_path):
    units = (5, 2, 11)
    flights = [f"F{unit},{unit},2026-01-05 08:00,2026-01-05 08:20\n" for unit in units]
    readings = [
        f"{unit},2026-01-05 08:{minute:02},{unit},{minute}\n" for unit in units for minute in range(20)
    ]

    def fleet(name):
        files = {f"{i}.csv": READINGS_HEADER + "".join(readings[i::3]) for i in range(3)}
        text = "flight_id,aircraft_id,start,end\n" + "".join(flights)
        settings = {"moments": {"resolutions": ["5m"]}}
        failures = FAILURES.replace("A,", "5,")
        return load(tmp_path / name, "moments", settings, flights=text, readings=files, failures=failures)

    ordered = fleet("ordered")
    random.Random(0).shuffle(readings)
    flights.reverse()
    assert_same(fleet("shuffled"), ordered, (*STAR, "moments"))
    windows = to_long(ordered.table("moments")).filter(sensor="egt", resolution="5m")
    assert sorted(windows["aircraft_id", "count", "mean", "variance"].rows()) == sorted(
        [(str(unit), 5, unit, 0) for unit in units] * 4
    )


def test_invalid_values_are_counted_and_left_out_and_large_ones_stay_exact(tmp_path):
    valid = [1e9, 1e9 + 1, 1e9 + 2, 1e9 + 1]
    cells = [
        *valid,
        "NaN",
        "inf",
        "-Infinity",
        "-9999",
        "-9999.00",
        "999.9",
        "3.4028235e38",
        "-1e30",
        "",
        "n/a",
    ]
    rows = "".join(f"A,2026-01-05 08:{minute:02},{cell},9e29\n" for minute, cell in enumerate(cells))
    settings = {"sensors": {"sentinels": [-9999, 999.9]}}
    fleet = load(tmp_path, "moments", settings, readings=READINGS_HEADER + rows)
    assert fleet.table("sensors").rows() == [("egt", 4, 8), ("oil", 14, 0)]
    assert whole_flights(fleet)["F1", "egt"] == (
        4,
        1e9 + 1,
        pytest.approx(statistics.variance(valid), rel=1e-12),
    )
    assert fleet.table("rejects").is_empty()


def test_a_sentinel_matches_in_32_bit_parquet(tmp_path):
    frame = pl.read_csv(READINGS.replace("602", "999.9").encode(), schema_overrides={"egt": pl.Float32})
    fleet = load(tmp_path, settings={"sensors": {"sentinels": [999.9]}}, readings=frame)
    assert fleet.table("input_readings")["egt"].is_nan().to_list() == [False, True, False, False]


def test_ids_come_out_as_they_went_in(tmp_path):
    ids = ["00123", "123", "1E5", "100000", "41_10_1", "05", "NA", "1.10", "1.1"]

    def table(header, row):
        return header + "\n" + "".join(row.format(name) + "\n" for name in ids)

    fleet = load(
        tmp_path,
        "star",
        flights=table("flight_id,aircraft_id,start,end", "{0},{0},2026-01-05 08:00,2026-01-05 09:00"),
        readings=table("aircraft_id,time,egt", "{},2026-01-05 08:00,1"),
        failures=table("aircraft_id,system,time", "{0},{0},2026-01-05 08:30"),
        messages=table("aircraft_id,time,code", "{0},2026-01-05 08:30,{0}"),
    )
    for name, column in (("readings", "flight_id"), ("failures", "system"), ("messages", "code")):
        assert sorted(fleet.table(name)["aircraft_id", column].rows()) == sorted(zip(ids, ids, strict=True))


def test_spellings_of_one_id_or_sensor_are_one(tmp_path):
    fleet = load(
        tmp_path,
        flights=FLIGHTS.replace(",A,", ",Zoë 2,"),
        readings={
            "1.csv": "aircraft_id,time,oil_level\nZOE\u0308 2,2026-01-05 08:00,1\n",
            "2.csv": "aircraft_id,time,Oil Level\nzoë\u00a02,2026-01-05 08:01,2\n",
        },
        failures="aircraft_id,system,time\nb,PUMP,2026-01-05\nB,pump,2026-01-06\nB,pump,2026-01-07\n",
    )
    assert run(tmp_path, "star").table("readings").drop("time", "flight_id").to_dicts() == [
        {"aircraft_id": "Zoë 2", "oil_level": level} for level in (1, 2)
    ]
    assert fleet.table("input_failures")["aircraft_id", "system"].rows() == [("B", "pump")] * 3


def test_the_machines_zone_changes_nothing(tmp_path, clean, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        try:
            fleet = load(tmp_path, "star")
        finally:
            patch.undo()
            time.tzset()
    assert_same(fleet, clean)


def test_a_flight_over_a_clock_change_has_its_true_length(tmp_path):
    flights = FLIGHTS + "S,C,2026-03-28 23:00,2026-03-29 04:00\nW,D,2026-10-24 23:00,2026-10-25 04:00\n"
    fleet = load(tmp_path, "star", {"source": {"timezone": "Europe/Paris"}}, flights=flights)
    assert fleet.table("flights")["start", "usage"].rows()[-2:] == [
        (utc(2026, 3, 28, 22), 4),
        (utc(2026, 10, 24, 21), 6),
    ]


def test_a_file_loaded_again_under_another_name_changes_nothing(tmp_path, clean):
    texts = {"flights": FLIGHTS, "readings": READINGS, "failures": FAILURES}
    load(tmp_path, "star", **{table: {"a.csv": text} for table, text in texts.items()})
    for table, text in texts.items():
        write(tmp_path / "input" / table / "copy.csv", text + text.splitlines()[1])
        write(tmp_path / "input" / table / "copy.parquet", pl.read_csv(text.encode()))
    assert_same(run(tmp_path, "star"), clean)


def test_a_copy_has_no_say_in_how_a_name_is_spelled(tmp_path):
    other = "aircraft_id,system,time\nB,PUMP,2026-02-04\n"
    files = {"a.csv": FAILURES + "A,pump,2026-01-06\n", "b.csv": other, "c.csv": other, "d.csv": other}
    assert load(tmp_path, failures=files).table("input_failures")["system"].to_list() == ["pump"] * 3


GATES = {
    "no flight ends before it starts": {"flights": FLIGHTS + "F4,B,2026-03-01 10:00,2026-03-01 09:00\n"},
    "no two rows share their flight_id": {"flights": FLIGHTS + "F3,B,2026-03-01 10:00,2026-03-01 11:00\n"},
    "an aircraft's flights do not overlap": {"flights": FLIGHTS + "F4,B,2026-02-03 11:00,2026-02-03 13:00\n"},
    "no flight lasts more than 7 days": {"flights": FLIGHTS + "F4,B,2026-03-01 10:00,2026-04-01 11:00\n"},
    "every aircraft_id is in input_aircraft": {"failures": FAILURES + "Z,pump,2026-01-05\n"},
    "no two rows share their aircraft_id": {"aircraft": "aircraft_id,seats\nA,100\na,120\n"},
}


@pytest.mark.parametrize("expectation", GATES)
def test_contradictory_records_fail_their_gate_and_are_shown(tmp_path, expectation):
    with pytest.raises(GateError) as error:
        load(tmp_path, **GATES[expectation])
    assert list(failed(error)) == [expectation]
    assert failed(error)[expectation].samples[0]["aircraft_id"] in str(error.value)


def test_a_sensor_whose_name_holds_a_nul_is_named(tmp_path):
    long = pl.DataFrame({"aircraft_id": "A", "time": utc(2026, 1, 5, 8), "sensor": ["egt\0"], "value": 1.0})
    with pytest.raises(InputError, match=r"the sensor name 'egt\\x00' holds a NUL"):
        load(tmp_path, readings=long)


@pytest.mark.parametrize("other", ["model\nB,A320", "Model\nB,737"])
def test_files_of_aircraft_must_agree_on_an_attribute(tmp_path, other):
    with pytest.raises(InputError, match=r"b\.csv spells or types the column"):
        load(tmp_path, aircraft={"a.csv": "aircraft_id,model\nA,737", "b.csv": "aircraft_id," + other})


def test_aircraft_on_one_side_only_are_mentioned(tmp_path, caplog):
    load(tmp_path, aircraft="aircraft_id,seats\na,100\nTotal,100\n")
    assert [message for message in caplog.messages if message.startswith("Aircraft")] == [
        "Aircraft that have flights but are not in the aircraft table (1): 'B'.",
        "Aircraft that are in the aircraft table but have no flights (1): 'Total'.",
    ]


def test_a_table_with_only_a_header_fails(tmp_path):
    headers = {
        "flights": "flight_id,aircraft_id,start,end",
        "readings": READINGS_HEADER + "\n,,,\n",
        "failures": pl.read_csv(FAILURES.encode()).clear(),
        "removals": "aircraft_id,system,time\n",
        "messages": "aircraft_id,time,code\n",
    }
    with pytest.raises(GateError) as error:
        load(tmp_path, **headers)
    samples = failed(error)["every input table has rows below its header"].samples
    assert {row["table"] for row in samples} == set(headers)


def test_one_unreadable_record_fails(tmp_path):
    with pytest.raises(GateError) as error:
        load(
            tmp_path,
            settings={"source": {"max_rejected_share": 1}},
            flights=FLIGHTS + "F4,B,2026-03-01,\n",
            failures=FAILURES + "A,pump,yesterday\n",
            removals="aircraft_id,system,time\nA,,2026-01-16\n",
            aircraft="aircraft_id,seats\n,100\n",
        )
    (verdict,) = failed(error).values()
    assert [(row["source"], row["row"], row["reason"][:20]) for row in verdict.samples] == [
        ("aircraft.csv", "2", "aircraft_id is empty"),
        ("failures.csv", "3", "time 'yesterday' is "),
        ("flights.csv", "5", "end is empty"),
        ("removals.csv", "2", "system is empty"),
    ]


@pytest.mark.parametrize(("table", "last"), [("readings", "egt"), ("messages", "code")])
def test_one_per_cent_of_a_log_may_be_unreadable_and_no_more(tmp_path, table, last):
    text = f"aircraft_id,time,{last}\nA,soon,0\n" + "".join(f"A,2026-01-05 08:00,{n}\n" for n in range(98))
    fleet = load(tmp_path, **{table: text + "A,2026-01-05 08:00,98\n"})
    assert fleet.table("rejects")["table", "row"].rows() == [(table, 2)]
    write(tmp_path / "input" / f"{table}.csv", text)
    with pytest.raises(GateError, match="at most 1% of readings and of messages are rejected"):
        run(tmp_path, "extract")
    assert fleet.table(f"input_{table}").height == 99


@pytest.mark.parametrize(
    "ending", [",oil\nA,2026-01-05,1,", ",oil\nA,2026-01-05,1,-9999", "\nA,2026-01-05,1"]
)
def test_a_required_sensor_without_a_valid_value_fails(tmp_path, ending):
    load(tmp_path)
    write(tmp_path / "input/readings.csv", "aircraft_id,time,egt" + ending)
    with pytest.raises(GateError) as error:
        run(tmp_path, "extract")
    (verdict,) = failed(error).values()
    assert [row["sensor"] for row in verdict.samples] == ["oil"]


def test_ignored_columns_are_dropped_and_unread_files_are_mentioned(tmp_path, caplog):
    load(tmp_path, readings={"a.csv": READINGS, "b.txt": READINGS})
    assert any("b.txt is not named .csv" in message for message in caplog.messages)
    configure(tmp_path, sensors={"ignore": ["OIL"], "required": []})
    assert run(tmp_path, "extract").table("input_readings").columns[3:] == ["egt"]
