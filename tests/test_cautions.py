import pytest
from hand_made import Log

from onwing.report.content import gather


def noted(folder, days, hour=5, **settings):
    """Return the notices about the failures of an aircraft that flies for 40 days and fails on some."""
    log = Log().daily("A", 40)
    for day in days:
        log.failure("A", 24 * day + hour)
    return [notice for notice in gather(log.run(folder, **settings)).notices if "failure" in notice]


@pytest.mark.parametrize(
    ("days", "words"),
    [
        (range(1, 20, 2), "after 2026-03-20, though 50% of the flights"),
        (range(20, 40, 2), "before 2026-03-21, though 50% of the flights"),
    ],
)
def test_failure_records_that_cover_part_of_the_flights_are_mentioned(tmp_path, days, words):
    (notice,) = noted(tmp_path, days)
    assert words in notice


def test_quiet_that_chance_or_new_parts_explain_is_not_mentioned(tmp_path):
    assert noted(tmp_path / "even", range(3, 38, 3)) == []
    assert noted(tmp_path / "few", [15, 20]) == []
    assert noted(tmp_path / "new", range(20, 40, 2), parts={"start_new": True}) == []


def test_failures_at_the_fleets_midnight_are_taken_for_dates_alone(tmp_path):
    (notice,) = noted(tmp_path, range(3, 38, 3), hour=15, source={"timezone": "Asia/Tokyo"})
    assert "12 of 12 failures are at midnight" in notice
