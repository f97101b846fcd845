"""Damage and stops that the harness in ``faults/`` meets only by chance, or not with its tiny fleet."""

import hashlib
import json
import os
import shutil
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from hand_made import Log
from support import next_flight, run

from onwing.alerts.journal import Journal
from onwing.errors import DamageError, GateError
from onwing.fleet import Fleet
from onwing.freshness import warnings_about
from onwing.pipelines.home import dagster_home
from onwing.registry.versions import Registry, State
from onwing.stages import moments, report, train
from onwing.stages.champion import registry_of
from onwing.stages.mending import despite_numbas_cache
from onwing.stages.resuming import results_of
from onwing.stages.runner import run_stage
from onwing.stages.work import Work
from onwing.store import blocks, seals, soundness, spares
from onwing.store.manifest import Failure

LOG = Log().daily("A", 4).daily("B", 4).failure("A", 25)
DAY = 86_400
LIST = "registry.json"


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return LOG.run(tmp_path_factory.mktemp("good"), "moments")


@pytest.fixture
def fleet(good, tmp_path):
    return Fleet.open(shutil.copytree(good.folder, tmp_path / "fleet"))


def shard_of(fleet, stage="moments", table="moments"):
    return fleet.slot(stage).folder / fleet.slot(stage).manifest().tables[table][0].file


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.fixture
def checked(fleet, monkeypatch):
    return age(fleet, monkeypatch)


def age(fleet, monkeypatch):
    """Make every shard a large and old one, and list those whose content is then checked."""
    paths, checksum = [], soundness.checksum
    monkeypatch.setattr(soundness, "SMALL_BYTES", 0)
    monkeypatch.setattr(soundness, "checksum", lambda path: paths.append(path) or checksum(path))
    for path in fleet.folder.glob("store/*/*.parquet"):
        os.utime(path, (time.time() - DAY,) * 2)
    return paths


def test_a_large_shard_is_read_only_once_it_has_been_modified_and_then_only_once(fleet, checked):
    assert not run_stage(fleet, "moments").rebuilt and not checked
    os.utime(shard_of(fleet))
    for _ in range(2):
        soundness._hash.cache_clear()
        assert not run_stage(fleet, "moments").rebuilt and checked == [shard_of(fleet)]


@pytest.mark.parametrize("keeps_its_time", [False, True])
def test_a_flipped_bit_in_a_large_shard_is_named_and_rebuilt(good, fleet, checked, caplog, keeps_its_time):
    flip(path := shard_of(fleet))
    if keeps_its_time:
        os.utime(path, (time.time() - DAY,) * 2)
    with pytest.raises(DamageError, match=path.name):
        fleet.table("moments")
    assert run_stage(fleet, "moments").rebuilt and path.name in caplog.text
    assert fleet.table("moments").equals(good.table("moments"))


def test_publishing_does_not_vouch_for_a_kept_shard_that_was_changed_meanwhile(
    good, fleet, checked, monkeypatch
):
    path, build = shard_of(fleet), moments.build
    Log().daily("A", 4).daily("B", 4).failure("A", 25).flight("A", 200, 201).run(fleet.folder)
    with monkeypatch.context() as patch, pytest.raises(DamageError, match=path.name):
        patch.setattr(moments, "build", lambda work: (build(work), flip(path)))
        patch.setattr("onwing.stages.work.judge", lambda *_: [])
        run_stage(fleet, "moments")
    assert run_stage(fleet, "moments").rebuilt
    assert (
        fleet.table("moments").filter(resolution="5m").equals(good.table("moments").filter(resolution="5m"))
    )


def test_a_new_flight_has_none_of_the_old_readings_checked(fleet_copy, monkeypatch):
    fleet = run(fleet_copy, until="features")
    next_flight(fleet)
    monkeypatch.setattr(blocks, "SMALL_SHARE", 0)
    old, checked = set(fleet_copy.glob("store/*/*readings-*")), age(fleet, monkeypatch)
    run(fleet_copy, until="features")
    assert old and checked and not old & set(checked)


def test_a_store_without_checksums_opens_and_is_checked_by_its_shards_names(good, fleet):
    slot = fleet.slot("moments")
    manifest = json.loads(slot.manifest_path.read_bytes())
    for table, shards in manifest["tables"].items():
        for shard in shards:
            path = slot.folder / shard["file"]
            shard["file"] = f"{table}-{hashlib.sha256(path.read_bytes()).hexdigest()[:24]}.parquet"
            path.rename(slot.folder / shard["file"])
            del shard["checksum"]
    old = {key: value for key, value in manifest.items() if key not in ("seal", "retired", "checked_at")}
    slot.manifest_path.write_text(json.dumps(old))
    assert fleet.table("moments").equals(good.table("moments"))
    flip(shard_of(fleet))
    with pytest.raises(DamageError):
        fleet.table("moments")


def test_no_flipped_bit_gets_past_a_seal():
    data = seals.sealed(f'{{"rows":12,"seal":"{seals.BLANK}"}}'.encode())
    assert seals.has_seal(data) and not seals.is_broken(data)
    for bit in range(8 * len(data)):
        changed = (int.from_bytes(data) ^ 1 << bit).to_bytes(len(data))
        assert seals.is_broken(changed) or (not seals.has_seal(changed) and b'"rows":12,' in changed)


def test_a_damaged_failure_record_still_counts_until_the_stage_has_run(fleet):
    slot = fleet.slot("moments")
    slot.record_failure(Failure(failed_at=datetime.now(UTC), message="It failed."))
    for harm in (flip, lambda path: os.truncate(path, 9), lambda path: os.truncate(path, 0)):
        harm(slot.folder / "failure.json")
        assert "failure.json is damaged" in warnings_about(fleet, "moments")[0]
    run_stage(fleet, "moments")
    assert not warnings_about(fleet, "moments")


def test_a_failed_stage_frees_its_room_at_once(fleet):
    before = set(fleet.slot("extract").folder.glob("*.parquet"))
    with pytest.raises(GateError):
        Log().daily("A", 9).flight("A", 900, 800).run(fleet.folder)
    assert set(fleet.slot("extract").folder.glob("*.parquet")) == before


def test_a_shard_that_finds_no_room_says_so_and_where(fleet):
    resource, slot = pytest.importorskip("resource"), fleet.slot("star")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as raised:
            slot.write("dates", pl.DataFrame({"year": [1]}))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.filename == str(slot.folder) and not list(slot.folder.glob("*.tmp"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows syncs no folder")
def test_the_folder_is_synced_before_and_after_its_manifest_is_replaced(fleet, monkeypatch):
    slot, steps, rename = fleet.slot("star"), [], os.replace
    monkeypatch.setattr(os, "fsync", lambda own: steps.append(os.fstat(own).st_ino))
    monkeypatch.setattr(os, "replace", lambda *paths: steps.append("rename") or rename(*paths))
    slot.publish(slot.manifest())
    folder, manifest = slot.folder.stat().st_ino, slot.manifest_path.stat().st_ino
    assert steps == [folder, manifest, "rename", folder]


def test_a_journal_of_the_first_release_is_sealed_and_a_damaged_spare_replaces_nothing(tmp_path):
    journal, rows = Journal(tmp_path), pl.DataFrame({"a": [1, 2]})
    journal.folder.mkdir()
    rows.write_parquet(path := journal.folder / "alerts.parquet", metadata={"onwing_format": "1"})
    for _ in range(2):
        journal.mend()
        assert journal.read("alerts", rows.clear()).equals(rows)
        flip(path)
    flip(spare := spares.spare_of(path))
    with pytest.raises(DamageError, match="Restore it from a backup"):
        journal.mend()
    assert spare.exists()


def test_a_missing_file_whose_spare_is_damaged_is_not_taken_for_an_empty_history(tmp_path):
    journal, registry = Journal(tmp_path), Registry(tmp_path / "models", "pump")
    journal.write("alerts", pl.DataFrame({"a": [1, 2]}))
    with registry.lock():
        registry.save(registry.state())

    def lock():
        with registry.lock():
            assert not registry.state().versions

    for path, mend in ((journal.folder / "alerts.parquet", journal.mend), (registry.folder / LIST, lock)):
        path.unlink()
        os.truncate(spares.spare_of(path), 20)
        for _ in range(2):
            with pytest.raises(DamageError, match=f"{path.name} is missing, and its spare is damaged"):
                mend()
        spares.spare_of(path).unlink()
        mend()


def test_a_flipped_bit_in_the_format_is_not_taken_for_a_later_release(tmp_path):
    registry = Registry(tmp_path, "pump")
    with registry.lock():
        registry.save(State(system="pump", not_scored="It has not failed."))
    path = registry.folder / LIST
    path.write_bytes(path.read_bytes().replace(b'"format": 1', b'"format": 3'))
    with registry.lock():
        assert registry.state().not_scored == "It has not failed."


def test_old_months_are_checked_when_modified_and_else_in_turn(tmp_path, monkeypatch):
    journal, mended, mend = Journal(tmp_path), [], spares.mend
    for month in range(1, 5):
        journal.append("forecasts", pl.DataFrame({"a": [month]}), datetime(2026, month, 1, tzinfo=UTC))
    known = set(journal.months("forecasts").values())
    monkeypatch.setattr(spares, "mend", lambda path, read: mended.append(path.stem[-1]) or mend(path, read))
    for turn in range(3):
        journal.mend(known.__contains__, turn)
    assert "".join(mended) == "142434"

    os.truncate(spare := spares.spare_of(journal.folder / "forecasts/2026-02.parquet"), 20)
    (lost := journal.folder / "forecasts/2026-03.parquet").unlink()
    journal.mend(known.__contains__)
    assert spare.stat().st_size > 20 and lost.exists()


def test_what_a_kill_left_among_the_repeats_is_deleted(fleet):
    work = Work(fleet, "evaluate", "pump", "recipe")
    assert results_of(work, {"1": lambda: 7}, "repeat") == [7]
    (left := work.folder / "folds" / "recipe" / f".{'0' * 32}.tmp").touch()
    assert results_of(work, {"1": lambda: 8}, "repeat") == [7] and not left.exists()


def test_a_training_outlasts_the_labels_that_a_scoring_run_replaces(fleet_copy, monkeypatch):
    fleet, learn = replace(Fleet.open(fleet_copy), retrain="always"), train.learn

    def for_hours(*arguments):
        shutil.rmtree(fleet.slot("labels", "hydraulics").folder)
        return learn(*arguments)

    monkeypatch.setattr(train, "learn", for_hours)
    train.prepare(fleet, "hydraulics")
    assert len(registry_of(fleet, "hydraulics").state().versions) == 2


def test_only_a_version_that_was_never_listed_is_deleted(fleet_copy):
    registry = registry_of(Fleet.open(fleet_copy), "hydraulics")
    champion = registry.state().champion.folder
    registry.new_folder("0002")
    (registry.folder / "registry.json").unlink()
    shutil.rmtree(registry.folder / "spare")
    with registry.lock():
        assert [path.name for path in registry.folder.glob("0*")] == [champion]


def test_a_night_that_stops_twice_journals_each_forecast_once_and_hides_no_change(fleet_copy, monkeypatch):
    fleet, write = Fleet.open(fleet_copy, quick=True), Journal.write
    seen = fleet_copy / "history/last_run.parquet"
    before, issued = seen.read_bytes(), fleet.table("past_forecasts").height
    next_flight(fleet)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Journal, "write", lambda *own: 1 / 0 if own[1] == "latest" else write(*own))
        run(fleet_copy)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(report, "build", lambda work: 1 / 0)
        run(fleet_copy)
    past = fleet.table("past_forecasts").drop("issued_at")
    assert past.height > issued and not past.is_duplicated().any()
    assert seen.read_bytes() == before


def test_dagsters_settings_are_written_again_if_cut_short_but_not_if_edited(tmp_path):
    path = dagster_home(tmp_path) / "dagster.yaml"
    whole = path.read_text()
    edited = whole.rpartition("\n\n")[0] + "\n"
    for text, kept in (("", whole), (whole[:100], whole), (edited, edited), ("nux: {}\n", "nux: {}\n")):
        path.write_text(text)
        assert (dagster_home(tmp_path) / "dagster.yaml").read_text() == kept


def test_numbas_cache_is_compiled_again_if_cut_short(tmp_path, monkeypatch, caplog):
    source = tmp_path / "kernel.py"
    source.write_text("import numba\n\n@numba.njit(cache=True)\ndef twice(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)

    def twice(number):
        """Call it as a new process would."""
        monkeypatch.delitem(sys.modules, "kernel", raising=False)
        monkeypatch.setitem(sys.modules, "onwing.kernel", module := __import__("kernel"))
        return despite_numbas_cache(module.twice)(number), module.twice.stats.cache_path

    _, folder = twice(1)
    for pattern, share in (("*.nbi", 0), ("*.nbi", 0.5), ("*.nbc", 0), ("*.nbc", 0.5)):
        (path,) = (tmp_path / folder).glob(pattern)
        os.truncate(path, int(share * path.stat().st_size))
        caplog.clear()
        assert twice(21)[0] == 42 and f"{path} is damaged" in caplog.text
