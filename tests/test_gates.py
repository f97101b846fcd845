import shutil

import polars as pl
import pytest
from hand_made import Log, run_stages

from onwing.checks.expectations import declared
from onwing.checks.judging import judge
from onwing.errors import GateError, StoreError
from onwing.fleet import Fleet
from onwing.freshness import warnings_about
from onwing.stages import extract
from onwing.stages.runner import run_stage
from onwing.stages.work import Work
from onwing.tables import TABLES

ORDER = ("extract", "star", "moments", "features", "labels")


def history(days):
    return Log().daily("A", days).daily("B", 4).failure("A", 25).failure("B", 25, "fan")


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return history(4).run(tmp_path_factory.mktemp("good"), *ORDER[2:])


@pytest.fixture
def fleet(good, tmp_path):
    return Fleet.open(shutil.copytree(good.folder, tmp_path / "fleet"))


def first_row(name, value):
    """Return a function that spoils one cell of a table's first row."""
    spoilt = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(value)).otherwise(pl.col(name))
    return lambda frame: frame.with_columns(spoilt.alias(name))


def failed(fleet, table, spoil):
    """Judge a spoilt copy of a published table as its declaration says, and return what fails."""
    stage = TABLES[table].stage
    system = "pump" if stage == "labels" else None
    work, star = Work(fleet, stage, system, recipe=""), fleet.slot("star")
    work.include(star, star.manifest(), set(star.manifest().tables) - {table})
    work.add(table, spoil(fleet.table(table, system)))
    return [verdict for verdict in judge(work, list(declared(TABLES[table]))) if not verdict.passed]


@pytest.mark.parametrize(
    ("table", "spoil", "expectation"),
    [
        ("flights", lambda frame: pl.concat([frame, frame[0]]), "no two rows share their flight_id"),
        ("failures", lambda frame: pl.concat([frame, frame[0]]), "no two rows share their aircraft_id"),
        ("flights", first_row("start", None), "every row has its aircraft_id, flight_id, start"),
        ("flights", first_row("usage", -1), "usage is finite and at least 0"),
        ("flights", first_row("usage", float("nan")), "usage is finite and at least 0"),
        ("failures", first_row("flight_id", "X"), "every flight_id is in flights"),
        ("moments", first_row("variance:egt", -1e-9), "no variance is negative"),
        ("moments", first_row("mean:egt", float("nan")), "every mean and variance is finite"),
        ("moments", first_row("mean:egt", float("-inf")), "every mean and variance is finite"),
        ("features", first_row("egt mean in flight", float("inf")), "every feature is finite or null"),
        ("features", first_row("egt mean in flight", float("-inf")), "every feature is finite or null"),
        ("labels", first_row("failures", None), "a label is known exactly when it is complete"),
        ("labels", first_row("observed", 5), "a known label is what was observed"),
    ],
)
def test_each_kind_of_expectation_fails_alone_and_shows_the_row(fleet, table, spoil, expectation):
    (verdict,) = failed(fleet, table, spoil)
    assert f"table {table}: expected that {expectation}" in verdict.describe()
    assert {row["aircraft_id"] for row in verdict.samples} == {"A"}


def test_offenders_are_counted_across_shards(fleet):
    work, star = Work(fleet, "moments", None, recipe=""), fleet.slot("star")
    work.include(star, star.manifest(), ["flights"])
    moments, spoil = fleet.table("moments"), first_row("variance:egt", -1.0)
    for part in (spoil(moments[:2]), moments[2:4], spoil(moments[4:]), moments[:1]):
        work.add("moments", part)
    verdicts = judge(work, list(declared(TABLES["moments"])))
    assert [(v.expectation[:11], v.observed) for v in verdicts if not v.passed] == [
        ("no two rows", 2),
        ("no variance", 2),
    ]


def test_every_feature_is_judged(fleet):
    names = fleet.table("features").columns
    assert len(names) > 14 and not failed(fleet, "features", lambda frame: frame)
    for name in names[2::3]:
        (verdict,) = failed(fleet, "features", first_row(name, float("inf")))
        assert verdict.observed == 1


def test_an_empty_table_fails(fleet):
    assert [verdict.describe() for verdict in failed(fleet, "flights", pl.DataFrame.clear)] == [
        "  table flights: expected that it has rows, but found 0"
    ]


def test_every_bad_row_is_counted_and_five_are_shown(fleet):
    (verdict,) = failed(fleet, "dates", lambda frame: pl.concat([frame] * 2))
    assert (verdict.observed, len(verdict.samples)) == (8, 5)
    (verdict,) = failed(fleet, "dates", first_row("month", 13))
    assert verdict.samples == [{"date": "2026-03-01", "year": "2026", "month": "13", "weekday": "7"}]


@pytest.mark.parametrize("repeated", [3, 500])
def test_repeated_keys_are_counted_whether_few_or_many(fleet, repeated):
    days = pl.select(date=pl.int_range(600).cast(pl.Date), year=1970, month=1, weekday=1).reverse()
    (verdict,) = failed(fleet, "dates", lambda _: pl.concat([days, days.tail(repeated), days.tail(1)]))
    assert verdict.observed == 2 * repeated + 1
    assert [row["date"][-2:] for row in verdict.samples] == ["01", "01", "01", "02", "02"]


def spoiling(monkeypatch, table, spoil):
    add = Work.add

    def spoilt_add(work, name, frame, *more, **facts):
        return add(work, name, spoil(frame) if name == table else frame, *more, **facts)

    monkeypatch.setattr(Work, "add", spoilt_add)


@pytest.mark.parametrize(
    ("table", "spoil", "complaint", "downstream"),
    [
        ("flights", first_row("usage", -1), "1 row breaks it:\n    aircraft_id=A, flight_id=A/1", "labels"),
        ("moments", lambda frame: frame[1:], "5m count each of the 18 valid readings once", "features"),
        ("features", lambda frame: frame[1:], "one row for each flight, but found 8", "train"),
        ("labels", lambda frame: frame[1:], "one row for each flight, position and horizon", "train"),
    ],
)
def test_a_failed_gate_publishes_nothing_and_blocks_what_follows(
    fleet, monkeypatch, table, spoil, complaint, downstream
):
    stage, before = TABLES[table].stage, fleet.table(table, "pump")
    history(5).write(fleet.folder)
    run_stages(fleet, *ORDER[: ORDER.index(stage)])
    following = fleet.slot(downstream, "pump").manifest()

    with monkeypatch.context() as patch:
        spoiling(patch, table, spoil)
        with pytest.raises(GateError, match=f"table {table}: expected that .*{complaint}"):
            run_stage(fleet, stage, "pump")

    assert fleet.table(table, "pump").equals(before)
    assert "failed its gate" in warnings_about(fleet, table, "pump")[0]
    with pytest.raises(StoreError, match=f"cannot run. Stage {stage}.* failed its gate"):
        run_stage(fleet, downstream, "pump")
    assert fleet.slot(downstream, "pump").manifest() == following

    run_stage(fleet, stage, "pump")
    assert fleet.table(table, "pump").height > before.height
    assert warnings_about(fleet, table, "pump") == []


@pytest.mark.parametrize("error", [MemoryError(), pl.exceptions.PanicException("index out of bounds")])
def test_a_crash_blocks_what_follows_as_a_gate_does(fleet, monkeypatch, error):
    def crash(work):
        raise error

    monkeypatch.setattr(extract, "build", crash)
    with pytest.raises(type(error)):
        run_stage(fleet, "extract")

    with pytest.raises(StoreError, match=f"Stage extract stopped on {type(error).__name__}"):
        run_stage(fleet, "star")
    assert warnings_about(fleet, "features")


def test_readings_that_miss_every_flight_fail(tmp_path):
    with pytest.raises(GateError, match="check the time zones"):
        Log().flight("A", 0, 1).reading("A", 2, {"egt": 1}).run(tmp_path)


def test_a_time_before_the_first_landing_fails(tmp_path):
    with pytest.raises(GateError, match="table flights: expected that it has rows"):
        history(2).run(tmp_path, as_of=5)
