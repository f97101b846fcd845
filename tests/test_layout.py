"""How the readings lie in the store changes no result."""

import numpy as np
import polars as pl
import pytest
from hand_made import at, run_stages
from polars.testing import assert_frame_equal
from support import configure

from onwing import export, views
from onwing.features.moments import flight_moments, run_starts
from onwing.fleet import Fleet
from onwing.sources.timetable import Timetable
from onwing.stages import extract_sorting
from onwing.star.stretches import stretches_of

SENSORS = ["egt", "oil"]
FLIGHTS = pl.DataFrame(
    [(f"{name}{day}", name, at(24 * day + 8), at(24 * day + 9)) for name in "AB" for day in range(6)],
    schema=["flight_id", "aircraft_id", "start", "end"],
    orient="row",
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("onwing.store.blocks.BLOCK_VALUES", 600)
    monkeypatch.setattr("onwing.sources.files.BATCH_VALUES", 400)


def recorded():
    """Every minute, from five before each flight to five after. Some are blank, and some the sentinel."""
    rng = np.random.default_rng(0)
    times = pl.datetime_ranges(pl.col("start").dt.offset_by("-5m"), pl.col("end").dt.offset_by("4m"), "1m")
    keys = FLIGHTS.select("aircraft_id", time=times).explode("time")
    values = rng.choice([np.nan, -9999, *rng.normal(size=30)], (2, keys.height))
    return keys.hstack([pl.Series(*each, nan_to_null=True) for each in zip(SENSORS, values, strict=True)])


def run(folder, readings, flights=FLIGHTS, as_of=None):
    folder.mkdir(exist_ok=True)
    if readings is not None:
        readings.write_parquet(folder / "readings.parquet")
    flights.write_parquet(folder / "flights.parquet")
    (folder / "fleet.toml").touch()
    configure(folder, source={name: {"path": f"{name}.parquet"} for name in ("flights", "readings")})
    return run_stages(Fleet.open(folder, as_of), "extract", "star", "moments")


def assert_right(fleet, flights=FLIGHTS):
    """Compare with a plain join, through each way of reading the table."""
    raw = recorded().join(flights, on="aircraft_id").filter(pl.col("time").is_between("start", "end", "left"))
    wanted = raw.select("aircraft_id", "flight_id", "time", pl.col(SENSORS).replace(-9999, None))
    with views.connect(fleet) as database:
        read = [
            fleet.table("readings"),
            views.scan(fleet, "readings").collect(),
            database.sql("FROM readings").pl(),
        ]
    for found in read:
        assert_frame_equal(found, wanted, check_row_order=False, check_exact=True)
    counts = [(name, wanted[name].count(), (raw[name] == -9999).sum()) for name in SENSORS]
    assert fleet.table("sensors").rows() == counts
    assert fleet.table("reading_counts")["in_flights"].sum() == wanted.height
    means = fleet.table("moments").filter(resolution="flight").select("flight_id", egt="mean:egt")
    assert_frame_equal(means, wanted.group_by("flight_id").agg(pl.mean("egt")), check_row_order=False)


def rows_stored_twice(fleet):
    own = {shard.checksum: shard for shard in fleet.slot("extract").manifest().tables["input_readings"]}
    slot = fleet.slot("star")
    return sum(
        shard.rows
        for shard in slot.manifest().tables["readings"]
        if shard.checksum not in own
        or not (slot.folder / shard.file).samefile(fleet.slot("extract").folder / own[shard.checksum].file)
    )


def test_readings_in_order_are_stored_once(tmp_path):
    fleet = run(tmp_path, recorded())
    assert_right(fleet)
    assert fleet.table("reading_counts")["outside_flights"].to_list() == [60, 60]
    assert rows_stored_twice(fleet) == 0


def test_without_links_they_are_copied(tmp_path, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    monkeypatch.setattr("pathlib.Path.hardlink_to", refuse)
    fleet = run(tmp_path, recorded())
    assert_right(fleet)
    assert rows_stored_twice(fleet) == 720


def test_flights_that_are_corrected_later_decide(tmp_path):
    run(tmp_path, recorded())
    corrected = FLIGHTS.filter(pl.col("flight_id") != "A5").with_columns(
        pl.col("flight_id").replace({"A0": "renamed"}),
        start=pl.when(flight_id="A3").then(pl.col("start").dt.offset_by("-2m")).otherwise("start"),
        end=pl.when(flight_id="B3").then(pl.col("end").dt.offset_by("-2m")).otherwise("end"),
    )
    assert_right(run(tmp_path, None, corrected), corrected)


def test_as_of_leaves_out_the_rest_of_a_shard(tmp_path):
    fleet = run(tmp_path, recorded(), as_of=at(24 * 3 + 8.5).isoformat())
    assert_right(fleet, FLIGHTS.filter(pl.col("end") < at(24 * 3)))


@pytest.mark.parametrize("way", ["newest first", "by time", "a row twice", "in no order"])
def test_other_orders_give_the_same(tmp_path, monkeypatch, way):
    monkeypatch.setattr(extract_sorting, "DEEPEST", 1)
    monkeypatch.setattr("onwing.stages.work.Work.blocks_at_once", lambda *given: 1)
    sorted_on_disk = []
    monkeypatch.setattr(
        extract_sorting.log, "info", lambda text, *_: sorted_on_disk.append("no order" in text)
    )
    readings = recorded()
    readings = {
        "newest first": readings.reverse(),
        "by time": readings.sort("time"),
        "a row twice": pl.concat([readings[:100], readings[99:]]),
        "in no order": readings.sample(fraction=1, shuffle=True, seed=0),
    }[way]
    assert_right(run(tmp_path, readings))
    assert any(sorted_on_disk) == (way == "in no order")


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_moments_do_not_depend_on_how_memory_is_cut(dtype):
    readings = recorded().join_asof(
        FLIGHTS, left_on="time", right_on="start", by="aircraft_id", check_sortedness=False
    )
    readings = readings.drop("start", "end").drop_nulls("flight_id").cast(dict.fromkeys(SENSORS, dtype))
    cut = pl.concat([readings.slice(first, 13) for first in range(0, readings.height, 13)], rechunk=False)
    whole = readings.cast(dict.fromkeys(SENSORS, pl.Float64)).rechunk()
    assert cut.n_chunks() > 1
    found, wanted = (flight_moments(each, FLIGHTS, ["7m", "flight"]) for each in (cut, whole))
    assert_frame_equal(found, wanted, check_exact=True)


def test_files_that_were_sorted_together_are_read_again_together(tmp_path, monkeypatch):
    monkeypatch.setattr(extract_sorting, "DEEPEST", 1)
    (folder := tmp_path / "readings.parquet").mkdir()
    readings = recorded()
    dealt = readings.filter(pl.col("time") < at(24 * 5)).sample(fraction=1, shuffle=True, seed=0)
    for number, own in enumerate(dealt.iter_slices(100)):
        own.write_parquet(folder / f"{number}.parquet")
    dealt[:50].with_columns(pl.col("time").dt.offset_by("1s")).write_parquet(folder / "wrong.parquet")
    assert run(tmp_path, None).table("input_stamps")["sorted_with"].unique().to_list() == [
        f"{folder.name}/0.parquet"
    ]

    readings.filter(pl.col("time") >= at(24 * 5)).write_parquet(folder / "new.parquet")
    assert run(tmp_path, None).table("input_stamps")["sorted_with"].null_count() == 1
    (folder / "wrong.parquet").unlink()
    assert_right(run(tmp_path, None))


def test_sensors_named_like_patterns_keep_their_own_values(tmp_path):
    """The first file has 32 bits and the second 64. They meet within a shard, and from shard to shard."""
    (folder := tmp_path / "readings.parquet").mkdir()
    plain = recorded().with_columns(pl.col(SENSORS).cast(pl.Float32).cast(pl.Float64), a=1.0)
    names = {"egt": "^a$", "oil": "*"}
    plain[:400].cast({pl.Float64: pl.Float32}).rename(names).write_parquet(folder / "0.parquet")
    plain[400:].rename(names).write_parquet(folder / "1.parquet")
    (tmp_path / "fleet.toml").write_text('[sensors]\nconditions = ["^a$"]\n')
    fleet = run(tmp_path, None)
    with views.connect(fleet) as database:
        read = [
            fleet.table("readings"),
            views.scan(fleet, "readings").collect(),
            database.sql("FROM readings").pl(),
            pl.concat(export.frames(fleet, "readings")),
        ]
    flown = plain.join(FLIGHTS, on="aircraft_id").filter(pl.col("time").is_between("start", "end", "left"))
    wanted = flown.select("aircraft_id", "time", "a", pl.col(SENSORS).replace(-9999, None))
    for found in read:
        found = found.rename({odd: name for name, odd in names.items()}).select(wanted.columns)
        assert_frame_equal(found, wanted, check_row_order=False, check_exact=True)
    assert fleet.table("operating_points")["flight_id"].n_unique() == FLIGHTS.height


def test_the_timetable_gives_each_row_its_flight_or_stop():
    # The second flight starts before the first has ended.
    flights = pl.DataFrame(
        [("a1", "A", at(1), at(3)), ("a2", "A", at(2), at(4)), ("b1", "B", at(1), at(2))],
        schema=FLIGHTS.columns,
        orient="row",
    )
    rows = [("a", 0), ("a", 1), ("a", 2), ("a", 4), ("a", 1.5), ("C", 1), ("B", 0), ("B", 1), ("B", 2)]
    readings = pl.DataFrame([(name, at(hour)) for name, hour in rows], ["aircraft_id", "time"], orient="row")
    assert Timetable(flights).spells(readings).tolist() == [-1, 0, 2, 3, 0, -1, -1, 4, 5]


@pytest.mark.parametrize("longest", [1, 3, 33, 200])
def test_runs_are_found_whatever_their_lengths(longest):
    rng = np.random.default_rng(longest)
    for count in range(12):
        lengths = rng.integers(1, longest + 1, count)
        ids = pl.Series(np.repeat(np.arange(count), lengths)).cast(pl.String)
        assert run_starts(ids).tolist() == (lengths.cumsum() - lengths).tolist()


def test_any_change_to_a_stretch_changes_its_content():
    def content(egt, oil):
        readings = pl.DataFrame({"aircraft_id": "A", "time": [at(1)] * 2, "egt": egt, "oil": oil})
        return stretches_of(readings, pl.Series(["file"] * 2), np.zeros(2))["content"].item()

    pairs = [([1.0, 2.0], [3.0, 4.0]), ([2.0, 1.0], [3.0, 4.0]), ([3.0, 4.0], [1.0, 2.0])]
    pairs += [([-1.0, 2.0], [-3.0, 4.0]), ([None, 2.0], [3.0, 4.0]), ([3.0, 2.0], [None, 4.0])]
    pairs += [([np.nan, 2.0], [3.0, 4.0]), ([0.0, 2.0], [3.0, 4.0])]
    assert len({content(*pair) for pair in pairs}) == len(pairs)
    assert content(pl.Series([9.0, None, 2.0])[1:], [3.0, 4.0]) == content([None, 2.0], [3.0, 4.0])
