import itertools
import random

import numpy as np
import polars as pl
import pytest
from hand_made import Log, of

from onwing.errors import GateError
from onwing.labels.counts import count_failures, part_history, weight
from onwing.labels.lives import remaining_lives

CUT, DONE = "cut short", "complete"
FAILED, AWAITING = (None, 0, 0, "failed"), (None, 0, 0, "awaiting repair")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """One aircraft for each case. Unless it says otherwise, flight n is hours 0 to 10 of day n - 1."""
    log = Log().daily("quiet", 4)
    log.flight("parked", 0, 10, egt=[1]).flight("parked", 250, 260).flight("parked", 270, 280)
    log.flight("parked", 290, 300).failure("parked", 279)
    for aircraft, extra in (("exact", 0), ("just over", 1 / 3600)):
        log.flight(aircraft, 0, 0.1)
        for n in range(1, 201):
            log.flight(aircraft, n, n + 0.1 + extra * (n == 200))
        log.failure(aircraft, 200.05)
    log.daily("scheduled", 9).removal("scheduled", 24 + 12, reason="scheduled").failure("scheduled", 48 + 5)
    log.daily("deferred", 9).failure("deferred", 24 + 5).removal("deferred", 96 + 5 - 24 + 6)
    log.daily("window", 9).failure("window", 12).removal("window", 12 + 72)
    log.daily("past window", 9).failure("past window", 12).removal("past window", 12 + 72.01)
    log.daily("same stop", 9).removal("same stop", 24 + 11).failure("same stop", 24 + 12)
    log.daily("at takeoff", 4).failure("at takeoff", 48)
    log.daily("twice", 9).failure("twice", 25).failure("twice", 49)
    log.daily("refiled", 4).failure("refiled", 25).failure("refiled", 25, filed=90)
    log.failure("refiled", 25, serial="S1")
    log.daily("other system", 4).failure("other system", 25, "fan", position="1")
    log.removal("other system", 12, "fan", position="2")
    return log.run(tmp_path_factory.mktemp("labels"), "labels")


def labels(fleet, aircraft, horizon, system="pump", position=""):
    rows = of(fleet.table("labels", system), aircraft, horizon=horizon, position=position)
    return rows.select("failures", "observed", "exposure", "status").rows()


def test_thirty_quiet_hours_are_zero_at_20_and_unknown_at_50(fleet):
    assert labels(fleet, "quiet", 20) == [(0, 0, 20, DONE)] * 2 + [(None, 0, 10, CUT), (None, 0, 0, CUT)]
    assert labels(fleet, "quiet", 50)[0] == (None, 0, 30, CUT)


def test_parked_days_use_no_horizon_and_flights_without_readings_do(fleet):
    assert of(fleet.table("flights"), "parked")["usage"].to_list() == [10, 20, 30, 40]
    assert labels(fleet, "parked", 20)[:3] == [(1, 1, 20, DONE), (1, 1, 20, DONE), FAILED]


def test_a_failure_at_exactly_the_horizon_counts_and_one_a_second_later_does_not(fleet):
    assert labels(fleet, "exact", 20)[0] == (1, 1, 20, DONE)
    assert labels(fleet, "just over", 20)[0] == (0, 0, 20, DONE)


def test_a_scheduled_removal_is_no_failure_and_hides_the_next_parts(fleet):
    assert labels(fleet, "scheduled", 20)[:3] == [(None, 0, 10, CUT), (None, 0, 0, CUT), FAILED]


def test_flights_between_a_failure_and_its_repair_have_no_label(fleet):
    assert labels(fleet, "deferred", 50)[:4] == [(1, 1, 50, DONE), FAILED, AWAITING, AWAITING]
    assert labels(fleet, "deferred", 20)[4] == (0, 0, 20, DONE)


def test_the_repair_window_is_three_days_inclusive(fleet):
    assert labels(fleet, "window", 20)[:4] == [FAILED, AWAITING, AWAITING, AWAITING]
    assert labels(fleet, "past window", 20)[:4] == [
        FAILED,
        (0, 0, 20, DONE),
        (None, 0, 10, CUT),
        (None, 0, 0, CUT),
    ]


def test_a_removal_logged_before_the_failure_on_the_same_stop_is_its_repair(fleet):
    assert of(fleet.table("removals"), "same stop")["is_repair"].to_list() == [True]
    assert labels(fleet, "same stop", 50)[0] == (1, 1, 50, DONE)


def test_a_failure_at_the_moment_of_takeoff_belongs_to_the_flight_before(fleet):
    assert of(fleet.table("failures"), "at takeoff")["flight_id"].to_list() == ["at takeoff/2"]


def test_the_replacements_failure_counts_too(fleet):
    assert labels(fleet, "twice", 20)[0] == (2, 2, 20, DONE)


def test_a_failure_filed_again_counts_once_with_or_without_its_serial(fleet):
    assert of(fleet.table("failures"), "refiled")["serial"].to_list() == ["S1"]
    assert labels(fleet, "refiled", 20)[0] == (1, 1, 20, DONE)


def test_systems_and_positions_are_labelled_apart(fleet):
    assert labels(fleet, "other system", 20)[0] == (0, 0, 20, DONE)
    assert labels(fleet, "other system", 20, "fan", "1")[0] == (1, 1, 20, DONE)
    assert labels(fleet, "other system", 20, "fan", "2")[0] == (None, 0, 0, CUT)


def by_definition(flights, failures, removals, horizon, cycles):
    """Label one part's flights by walking forward from each. Times are whole hours."""

    def flight_of(time):
        return sum(start < time for start, _ in flights) - 1

    failed, awaiting, repair_stops = [flight_of(time) for time in failures], set(), set()
    for time in failures:
        repair = min((r for r in removals if time <= r <= time + 72), default=time)
        awaiting |= set(range(flight_of(time) + 1, flight_of(repair) + 1))
        repair_stops |= {flight_of(time), flight_of(repair)}
    cuts = {flight_of(time) for time in removals} - repair_stops
    for here in range(len(flights)):
        if here in failed or here in awaiting:
            yield FAILED if here in failed else AWAITING
            continue
        flown = seen = 0
        for later in range(here + 1, len(flights)):
            if later - 1 in cuts:
                break
            flown += 1 if cycles else flights[later][1] - flights[later][0]
            seen += failed.count(later) * (flown <= horizon)
        yield (seen, seen, horizon, DONE) if flown >= horizon else (None, seen, flown, CUT)


@pytest.mark.parametrize("unit", ["hours", "cycles"])
def test_random_histories_match_the_definition(tmp_path, unit):
    """Whole hours make ties common: flights of no length, and events at takeoff or at the horizon."""
    rng, log, histories = random.Random(unit), Log().reading("0", 0, {"egt": 1}), {}
    for aircraft in map(str, range(150)):
        flights, clock = [(0, 1)], 1
        for _ in range(rng.randrange(30)):
            start = clock + rng.choice([0, 1, 3, 30, 100])
            flights.append((start, clock := start + rng.choice([0, 1, 2, 5, 10])))
        flights = sorted(set(flights))
        near = sorted({time + step for flight in flights for time in flight for step in (-1, 0, 1)})
        failures, removals = (rng.sample(near, rng.randrange(min(6, len(near)))) for _ in range(2))
        for flight in flights:
            log.flight(aircraft, *flight)
        for add, times in ((log.failure, failures), (log.removal, removals)):
            for time in times:
                add(aircraft, time)
        histories[aircraft] = flights, failures, removals
    for rows in log.rows.values():
        rng.shuffle(rows)

    found = log.run(tmp_path, "labels", usage_unit=unit, labels={"horizons": [3, 20]}).table("labels")

    assert found["status"].n_unique() == 4
    for (aircraft, history), horizon in itertools.product(histories.items(), (3, 20)):
        rows = (
            of(found, aircraft, horizon=horizon).select("failures", "observed", "exposure", "status").rows()
        )
        assert rows == list(by_definition(*history, horizon, unit == "cycles")), (aircraft, horizon)


def one_aircraft(flights, failed, removed, run_to_failure=False):
    """Return the arguments of ``part_history`` for flights of one hour each."""
    sequence, aircraft = pl.int_range(1, flights + 1, eager=True), {"aircraft_id": pl.lit("A")}

    def events(numbers):
        return pl.DataFrame({"sequence": numbers}, schema={"sequence": pl.Int64}).with_columns(**aircraft)

    return (
        events(sequence).with_columns(flight_id=sequence.cast(pl.String), usage=sequence.cast(pl.Float64)),
        pl.DataFrame({"aircraft_id": ["A"], "run_to_failure": [run_to_failure]}),
        events(failed).with_columns(repair_sequence="sequence"),
        events(removed).with_columns(is_repair=False),
    )


def test_a_record_known_to_end_in_its_failure_is_complete():
    found = count_failures(part_history(*one_aircraft(4, [4], [], run_to_failure=True)), [2])
    assert found.select("failures", "exposure").rows() == [(0, 2), (1, 2), (1, 2), (None, 0)]


def test_a_constant_rate_with_removals_at_a_fixed_age_is_flat_in_age():
    rate, limit, horizon = 0.005, 60, 20
    ages, failed, removed, age = [], [], [], 0
    for flight, fails in enumerate(np.random.default_rng(0).random(600_000) < rate, start=1):
        ages.append(age := age + 1)
        if fails or age == limit:
            (failed if fails else removed).append(flight)
            age = 0
    found = count_failures(part_history(*one_aircraft(len(ages), failed, removed)), [horizon])

    by_age = found.group_by((pl.Series("age", ages) - 1) // 20).agg(
        weighted=(weight() * pl.col("observed")).sum() / weight().sum(),
        by_exposure=horizon * pl.col("observed").sum() / pl.col("exposure").sum(),
        complete_only=pl.col("failures").mean(),
    )
    assert by_age["weighted"].to_list() == pytest.approx([rate * horizon] * 3, rel=0.12)
    assert by_age["by_exposure"].to_list() == pytest.approx([rate * horizon] * 3, rel=0.12)
    assert by_age.filter(age=2)["complete_only"].item() > 1


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"time": 26, "position": "1"}, "name a position, or none does"),
        ({"time": 58 + 30 * 24 + 1}, "over 30 days after the fleet's last flight"),
    ],
)
def test_doubtful_records_fail_their_own_systems_gate(tmp_path, record, complaint):
    log = Log().daily("A", 3).failure("A", 58 + 30 * 24, "fan").failure("A", 25).failure("A", **record)
    with pytest.raises(GateError, match=f"(?s)'pump'.*table failures: .*{complaint}.*aircraft_id=A"):
        log.run(tmp_path, "labels")
    assert log.run(tmp_path).table("labels")["system"].unique().to_list() == ["fan"]


def test_a_removal_without_its_position_fails_its_own_systems_gate(tmp_path):
    log = Log().daily("A", 3).failure("A", 25, "fan").failure("A", 25, position="1").removal("A", 26)
    with pytest.raises(GateError, match=r"(?s)'pump'.*table removals: .*name a position, or none does"):
        log.run(tmp_path, "labels")
    assert log.run(tmp_path).table("labels")["system"].unique().to_list() == ["fan"]


def test_a_life_of_three_cycles_has_two_one_and_none_left():
    history = part_history(*one_aircraft(3, [3], [], run_to_failure=True))
    assert remaining_lives(history, None)["remaining"].to_list() == [2, 1, 0]
    assert remaining_lives(history, 1.5)["remaining"].to_list() == [1.5, 1, 0]


def test_a_removal_or_the_end_censors_a_life_unless_it_passed_the_cap():
    history = part_history(*one_aircraft(9, [6], [4]))
    lives = remaining_lives(history, None)
    assert lives["observed"].to_list() == [3, 2, 1, 0, 1, 0, 2, 1, 0]
    assert lives["remaining"].to_list() == [None] * 4 + [1, 0] + [None] * 3
    assert remaining_lives(history, 2)["remaining"].to_list() == [2, 2, None, None, 1, 0, 2, None, None]
