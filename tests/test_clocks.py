"""Readings outside flights: counted always, and refused when a clock offset explains them."""

import numpy as np
import pytest
from hand_made import Log, of

from onwing.errors import GateError
from onwing.report.content import gather

# Each flight's start and end, in minutes.
DAILY = [(1440 * day + 480, 1440 * day + 660) for day in range(24)]
SHUTTLE = [(1440 * day + 135 * leg, 1440 * day + 135 * leg + 90) for day in range(5) for leg in range(6)]


def whole(number, start, end):
    return range(start, end, 5)


def shifted(minutes, recorder=whole):
    return lambda *flight: [minute + minutes for minute in recorder(*flight)]


def taxiing(number, start, end):
    return range(start - 15, end + 15, 5)


def patchy(number, start, end):
    return whole(number, start, end) if np.random.default_rng(number).random() < 0.7 else []


def fly(log, aircraft, timetable, recorder):
    for number, (start, end) in enumerate(timetable):
        log.flight(aircraft, start / 60, end / 60)
        for minute in recorder(number, start, end):
            log.reading(aircraft, minute / 60, {"egt": number})
    return log


OFFSETS = {
    "ahead": (DAILY, shifted(60), 1),
    "behind": (DAILY, shifted(-120), -2),
    "past the whole flight": (DAILY, shifted(330), 5.5),
    "into the next flight": (SHUTTLE, shifted(60), 1),
    "with taxiing": (DAILY, shifted(-60, taxiing), -1),
    "with flights unrecorded": (SHUTTLE, shifted(-60, patchy), -1),
    "in summer alone": (DAILY, lambda n, *flight: shifted(-60 * (n >= 18))(n, *flight), -1),
    "in five flights": (DAILY[:5], shifted(60), 1),
}


@pytest.mark.parametrize("case", OFFSETS)
def test_a_clock_offset_fails_and_is_named(tmp_path, case):
    timetable, recorder, hours = OFFSETS[case]
    log = fly(fly(Log(), "A", timetable, recorder), "B", DAILY, whole)
    with pytest.raises(GateError, match=r"one clock.*local time.*source\.timezone") as error:
        log.run(tmp_path)
    ((sample,),) = [verdict.samples for verdict in error.value.verdicts if not verdict.passed]
    assert (sample["aircraft_id"], float(sample["hours_ahead"])) == ("A", hours)


RECORDERS = {
    "taxiing": taxiing,
    "on long after landing": lambda n, start, end: range(start, end + 40, 5),
    "never off": lambda n, start, end: range(start - 720, start + 720, 10),
    "flights unrecorded": patchy,
    "first half": lambda n, start, end: range(start, (start + end) // 2, 5),
    "ground run and take-off": lambda n, start, end: range(start - 30, start + 30, 5),
    "one reading": lambda n, start, end: [start + 30],
    "one reading and one on the ground": lambda n, start, end: [start + 30, end + 10],
    "fitted late": lambda n, *flight: taxiing(n, *flight) if n >= 18 else [],
    "one flight logged an hour out": lambda n, *flight: shifted(60 * (n == 7))(n, *flight),
}


@pytest.mark.parametrize("timetable", [DAILY, SHUTTLE], ids=["daily", "shuttle"])
def test_recorders_on_the_right_clock_pass_and_every_reading_is_counted(tmp_path, timetable):
    log = Log()
    for name, recorder in RECORDERS.items():
        fly(log, name, timetable, recorder)
    counts = log.run(tmp_path).table("reading_counts")
    for name, recorder in RECORDERS.items():
        minutes = {minute for n, flight in enumerate(timetable) for minute in recorder(n, *flight)}
        inside = sum(any(start <= minute < end for start, end in timetable) for minute in minutes)
        assert of(counts, name).row(0) == (name, inside, len(minutes) - inside, None, None)


def test_readings_after_the_as_of_time_or_still_in_the_air_are_not_outside_flights(tmp_path):
    log = fly(Log(), "A", DAILY, lambda n, *flight: shifted(60 * (n >= 10))(n, *flight))
    counts = log.run(tmp_path, as_of=DAILY[9][0] / 60 + 2).table("reading_counts")
    assert counts.select("in_flights", "outside_flights").rows() == [(9 * 36, 0)]


def test_the_report_counts_readings_outside_flights(tmp_path):
    def notices(log):
        return [notice for notice in gather(log.run(tmp_path)).notices if "outside" in notice]

    log = Log().flight("A", 0, 1, egt=[1, 2, 3])
    assert notices(log) == []
    (notice,) = notices(log.reading("A", 1, {"egt": 4}))
    assert "1 of 4 (25.0%)" in notice
