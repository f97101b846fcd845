import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import polars as pl
import pytest
from hand_made import Log, run_stages

from onwing.errors import GateError, StoreError
from onwing.fleet import Fleet
from onwing.freshness import warnings_about
from onwing.stages.runner import run_stage
from onwing.store.manifest import Manifest
from onwing.store.slot import Slot
from onwing.store.snapshot import Snapshot

ORDER = ("extract", "star", "moments", "features", "labels")


def history(days):
    return Log().daily("A", days).daily("B", 4).failure("A", 25)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return history(4).run(tmp_path_factory.mktemp("good"), *ORDER[2:])


@pytest.fixture
def fleet(good, tmp_path):
    return Fleet.open(shutil.copytree(good.folder, tmp_path / "fleet"))


def rebuilt(fleet):
    return [stage for stage in ORDER if run_stage(fleet, stage, "pump").rebuilt]


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


def test_only_stages_whose_inputs_changed_are_rebuilt(fleet):
    assert rebuilt(fleet) == ["extract"]  # The copy's input files are new, and hold the same rows.
    assert rebuilt(fleet) == []
    fleet = Fleet.open(history(4).removal("B", 12).write(fleet.folder))
    assert rebuilt(fleet) == ["extract", "star", "features", "labels"]

    fleet = Fleet.open(history(4).removal("B", 12).write(fleet.folder, labels={"horizons": [10]}))
    assert "has not run since" in warnings_about(fleet, "labels")[0]
    assert rebuilt(fleet) == ["extract", "labels"]


def test_changed_input_gives_what_a_rebuild_from_nothing_gives(fleet, tmp_path):
    log = history(4).failure("B", 49, filed=49 + 30 * 24)
    log.rows["readings"][0]["egt"] = 99.0
    log.rows["flights"][1]["start"] = log.rows["flights"][1]["start"].replace(day=1, hour=23, minute=56)

    updated, fresh = (log.run(folder, *ORDER[2:]) for folder in (fleet.folder, tmp_path / "fresh"))

    for table in ("flights", "readings", "moments", "features", "labels"):
        assert updated.table(table).equals(fresh.table(table)), table
    assert updated.table("features")["egt mean in flight"][0] == 50


@pytest.mark.parametrize("harm", [os.remove, lambda path: os.truncate(path, 10)])
def test_a_damaged_shard_is_refused_and_then_rebuilt(good, fleet, harm):
    slot = fleet.slot("moments")
    harm(slot.folder / slot.manifest().tables["moments"][0].file)
    with pytest.raises(StoreError, match="missing or damaged; `onwing run` will rebuild it"):
        fleet.table("moments")
    assert run_stage(fleet, "moments").rebuilt
    assert fleet.table("moments").equals(good.table("moments"))


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}'])
def test_a_damaged_manifest_is_named(fleet, text):
    (fleet.slot("star").folder / "manifest.json").write_text(text)
    with pytest.raises(StoreError, match=r"manifest\.json is damaged"):
        fleet.table("flights")


@pytest.mark.parametrize("name", ["manifest.json", "failure.json"])
def test_a_store_of_a_later_format_is_refused_and_left_as_it_is(fleet, name):
    (fleet.slot("extract").folder / name).write_text(json.dumps({"format": 2, "layout": "other"}))
    before = contents(fleet.folder)
    for stage in ("extract", "features"):
        with pytest.raises(StoreError, match="written by a later release of onwing; upgrade"):
            run_stage(fleet, stage)
    assert contents(fleet.folder) == before


def publish(slot, number):
    """Publish ``dates`` as two shards that both hold the number."""
    with slot.lock():
        shards = [slot.write("dates", pl.DataFrame({"year": [number], "month": [month]})) for month in (1, 2)]
        slot.publish(
            Manifest(
                recipe="",
                variant="",
                published_at=datetime.now(UTC),
                tables={"dates": shards},
                facts={},
                verdicts=[],
            )
        )


def snapshot(slot):
    taken = Snapshot()
    taken.include(slot, slot.manifest(), ["dates"])
    return taken


def age(folder):
    for path in folder.iterdir():
        os.utime(path, (time.time() - 86400,) * 2)


def test_a_slow_reader_outlasts_several_publishings(tmp_path):
    slot = Slot(tmp_path, "star")
    publish(slot, 0)
    age(slot.folder)
    reader = snapshot(slot)
    for number in (1, 2, 3):
        publish(slot, number)
    assert reader.read("dates")["year"].to_list() == [0, 0]

    age(slot.folder)
    publish(slot, 4)
    assert len(list(slot.folder.glob("*.parquet"))) == 4


def test_a_gate_that_fails_every_night_does_not_fill_the_disk(fleet):
    folder, sizes = fleet.slot("extract").folder, []
    for days in (5, 6, 7):
        age(folder)
        with pytest.raises(GateError):
            history(days).flight("A", 900, 800).run(fleet.folder)
        sizes.append(len(list(folder.iterdir())))
    assert sizes[0] == sizes[2]
    assert fleet.table("input_flights").height == 8


def test_a_reader_sees_whole_tables_while_two_writers_publish(tmp_path):
    slot = Slot(tmp_path, "star")
    publish(slot, 0)
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(publish, Slot(tmp_path, "star"), number) for number in range(1, 41)]
        while True:
            first, second = snapshot(slot).read("dates")["year"]
            assert first == second
            if all(writer.done() for writer in writers):
                break
    assert [writer.exception() for writer in writers] == [None] * 40


def test_two_runs_at_once_build_each_stage_once(fleet):
    history(5).write(fleet.folder)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(rebuilt, [fleet, fleet])
    assert sorted(first + second) == sorted(ORDER)
    assert fleet.table("features").height == 9


KILLED_RUN = """
import os, signal, sys
from onwing.fleet import Fleet
from onwing.stages.runner import run_stage

replace = os.replace

def dying_replace(source, target):
    if str(target).endswith("manifest.json"):
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, target)

os.replace = dying_replace
run_stage(Fleet.open(sys.argv[1]), "star")
"""


def test_a_kill_just_before_publishing_leaves_the_old_tables_and_no_lock(good, fleet):
    run_stages(Fleet.open(history(5).write(fleet.folder)), "extract")

    killed = subprocess.run([sys.executable, "-c", KILLED_RUN, fleet.folder], check=False)

    assert killed.returncode == -signal.SIGKILL
    assert list(fleet.slot("star").folder.glob("*.tmp"))
    for table in fleet.slot("star").manifest().tables:
        assert fleet.table(table).equals(good.table(table)), table
    assert run_stage(fleet, "star").manifest.rows("flights") == 9
    assert not list(fleet.slot("star").folder.glob("*.tmp"))


def test_a_stop_at_any_write_leaves_the_old_table(good, fleet, monkeypatch):
    run_stages(Fleet.open(history(5).write(fleet.folder)), "extract", "star")
    replace = os.replace
    # Moments write three shards and then the manifest.
    for writes in range(4):
        allowed = iter(range(writes))

        def stopping_replace(source, target, allowed=allowed):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            replace(source, target)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(os, "replace", stopping_replace)
            run_stage(fleet, "moments")
        assert fleet.table("moments").equals(good.table("moments"))
    assert run_stage(fleet, "moments").rebuilt
