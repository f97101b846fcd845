"""Stages that workers build in shares."""

import shutil

import pytest
from polars.testing import assert_frame_equal
from test_incremental import COMPARED, Exports, rows

from onwing.fleet import Fleet
from onwing.graph import JOBS, STAGES
from onwing.stages.runner import missing_parts, run_share, run_stage
from onwing.store.slot import Slot

SHARED = [stage for stage in JOBS["fleet"] if STAGES[stage].in_shares]
LARGE = {"extract": "input_readings", "star": "readings", "moments": "moments", "features": "features"}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("onwing.store.blocks.BLOCK_VALUES", 200)


def in_shares(fleet, shares=(0, 1, 2), meanwhile=lambda stage: None):
    for stage in JOBS["fleet"]:
        for share in shares if stage in SHARED else ():
            run_share(fleet, stage, None, share, 3)
        meanwhile(stage)
        run_stage(fleet, stage)
    assert not [path for path in (fleet.folder / "store").glob("*-share-*") if path.is_dir()]
    return fleet


def assert_like_a_rebuild(fleet, folder):
    shutil.copytree(fleet.folder, folder, ignore=shutil.ignore_patterns("store"))
    fresh = in_shares(Fleet.open(folder), shares=())
    for table in set(COMPARED) - {"labels", "life_labels"}:
        assert_frame_equal(rows(fleet, table), rows(fresh, table), check_exact=True)


def test_shares_give_what_one_process_gives_even_if_one_is_missing(tmp_path):
    exports = Exports(tmp_path / "fleet", 1)
    in_shares(exports.run(()))
    exports.change()
    assert_like_a_rebuild(in_shares(exports.run(()), shares=(0, 2)), tmp_path / "fresh")


def test_the_last_step_writes_no_block_that_a_share_built(tmp_path, monkeypatch):
    fleet, written, write = Exports(tmp_path, 1).run(()), [], Slot.write

    def noted(slot, table, frame):
        is_trailing = table == "moments" and frame["resolution"].str.ends_with("flights").all()
        written.append((slot.folder.name, "trailing" if is_trailing else table))
        return write(slot, table, frame)

    monkeypatch.setattr(Slot, "write", noted)
    in_shares(fleet)
    for stage in SHARED:
        writers = {folder for folder, table in written if table == LARGE[stage]}
        # Star links most of its blocks, and writes only the others.
        assert stage not in writers and len(writers) > (stage != "star")


def test_counting_the_missing_parts_builds_nothing(tmp_path):
    fleet = Exports(tmp_path, 1).run(())
    for stage in SHARED:
        assert missing_parts(fleet, stage, None) > 0
        assert not list((fleet.folder / "store").glob(f"{stage}*/{LARGE[stage]}-*"))
        run_stage(fleet, stage)
        assert missing_parts(fleet, stage, None) == 0


def test_a_full_evaluation_builds_on_the_quick_one_and_on_shares(fleet_copy, monkeypatch):
    fleet = Fleet.open(fleet_copy)
    assert missing_parts(fleet, "evaluate", "hydraulics") == 1
    run_share(fleet, "evaluate", "hydraulics", 1, 2)
    monkeypatch.delattr("onwing.stages.evaluate.cross_validate")
    assert run_stage(fleet, "evaluate", "hydraulics").manifest.facts["repeats"] == 2


def test_a_share_whose_manifest_is_damaged_is_passed_over(tmp_path):
    fleet = Exports(tmp_path, 1).run(())
    run_share(fleet, "extract", None, 0, 2)
    share = fleet.slot("extract").share(0)
    share.manifest_path.write_bytes(share.manifest_path.read_bytes()[:100])
    assert run_stage(fleet, "extract").rebuilt
    assert not share.folder.exists()
