"""When a system is trained again, which version is then used, and scoring between the full runs."""

import json
import shutil
import threading
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from commands import TOO_LATE, add_row, onwing
from polars.testing import assert_frame_equal
from support import configure, next_flight

from onwing.errors import NotReadyError, StoreError
from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.graph import JOBS
from onwing.stages import champion, train
from onwing.stages.runner import run_stage
from onwing.stages.scoring import score

SYSTEM = "hydraulics"
TO_LABELS = (*JOBS["fleet"], "labels")


def rebuilt(fleet, *stages):
    return [stage for stage in stages if run_stage(fleet, stage, SYSTEM).rebuilt]


def versions(fleet):
    return fleet.table("model_versions", SYSTEM).select("version", "outcome", "in_use").rows()


class Trained(Exception):
    pass


@pytest.fixture
def fleet(fleet_copy):
    return Fleet.open(fleet_copy, quick=True)


@pytest.fixture
def reason(fleet, caplog):
    """Return a function that brings the labels up to date, and gives the reason to train, if any."""

    def stop(work, now):
        raise Trained

    def find(**changes):
        now = replace(Fleet.open(fleet.folder), **changes)
        rebuilt(now, *TO_LABELS)
        with caplog.at_level("INFO", "onwing"):
            try:
                return champion.review(now, SYSTEM, stop)
            except Trained:
                return caplog.messages[-1].split(", since ")[1]

    return find


def test_a_new_flight_is_scored_by_the_champion_and_nothing_is_trained_or_evaluated(fleet, monkeypatch):
    before, end = fleet.table("worklist"), next_flight(fleet)
    monkeypatch.delattr(train, "learn")
    assert score(fleet) == []
    after = fleet.table("worklist")
    assert set(after.filter(aircraft_id="OW-001")["as_of"]) == {end}
    assert set(after["model"]) == set(before["model"]) == set(fleet.table("model_versions")["model"])
    assert rebuilt(fleet, *JOBS["system"]) == []

    forecast = fleet.table("forecast", SYSTEM)
    shutil.rmtree(fleet.slot("train", SYSTEM).folder)
    assert rebuilt(fleet, *JOBS["system"]) == ["train"]
    assert_frame_equal(fleet.table("forecast", SYSTEM), forecast, check_exact=True)


def test_the_reasons_that_come_with_time(fleet, reason):
    assert reason(retrain="always") == "it was asked for"
    end = next_flight(fleet, days=40)
    assert reason().startswith("the model is 40 days older")
    configure(fleet.folder, retraining={"max_age_days": 41})
    assert reason() is None
    add_row(fleet.folder, "failures", f"OW-001,{SYSTEM},{end - timedelta(minutes=1):%FT%TZ}")
    assert reason() == "there are new failures (1)"
    configure(fleet.folder, training={"seed": 1})
    assert reason() == "the settings changed (training.seed)"


def test_corrected_and_lost_readings_are_reasons(fleet, reason):
    paths = sorted((fleet.folder / "input/readings").iterdir())
    sensor = fleet.table("health_index", SYSTEM)["sensor"][0]
    rows = pl.read_parquet(paths[0])
    rows.with_columns(pl.col(sensor) + (pl.int_range(pl.len()) == rows[sensor].arg_max())).write_parquet(
        paths[0]
    )
    assert reason().startswith("the readings or records of flights were corrected")
    configure(fleet.folder, sensors={"required": []})
    for path in paths:
        pl.read_parquet(path).with_columns(pl.lit(None, pl.Float32).alias(sensor)).write_parquet(path)
    assert reason().startswith(f"inputs no longer exist ({sensor}")
    with pytest.raises(NotReadyError, match="must be trained again"):
        run_stage(replace(Fleet.open(fleet.folder), scoring_only=True), "train", SYSTEM)


def test_a_registry_that_is_damaged_or_of_a_later_format(fleet, reason, monkeypatch):
    monkeypatch.setattr(champion, "code_fingerprint", lambda: "another")
    assert reason() == "the release of onwing changed"
    folder = champion.registry_of(fleet, SYSTEM).folder
    for spares in list(folder.rglob("spare")):
        shutil.rmtree(spares)
    next(folder.glob("0001-*/rules-*")).write_text("")
    assert "missing or damaged" in reason()
    assert len(list(folder.glob("0*"))) == 1
    for text, message in (("{", "Restore it from a backup"), (json.dumps({"format": 2}), "a later release")):
        shutil.rmtree(folder / "spare", ignore_errors=True)
        (folder / "registry.json").write_text(text)
        with pytest.raises(StoreError, match=message):
            run_stage(fleet, "train", SYSTEM)


def test_a_deleted_failure_gives_a_rebuilds_models_while_scoring_goes_on_and_is_rolled_back(
    fleet, tmp_path, monkeypatch
):
    first = fleet.table("models", SYSTEM)
    path = fleet.folder / "input/failures.csv"
    rows = pl.read_csv(path, infer_schema=False).with_row_index()
    rows.filter(pl.col("index") != rows.filter(system=SYSTEM)["index"][3]).drop("index").write_csv(path)
    rebuilt(fleet, *TO_LABELS)
    fresh = Fleet.open(
        shutil.copytree(fleet.folder, tmp_path / "f", ignore=shutil.ignore_patterns("history"))
    )
    learn, problems = train.learn, []

    def learn_while_a_flight_lands(*arguments):
        problems.append(next_flight(fleet))
        scoring = threading.Thread(target=lambda: problems.extend(score(fleet)), daemon=True)
        scoring.start()
        scoring.join(300)
        assert problems == [fleet.table("forecast", SYSTEM)["as_of"].max()]
        return learn(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(train, "learn", learn_while_a_flight_lands)
        assert rebuilt(fleet, "train") == ["train"]
    assert versions(fleet) == [(1, "promoted", False), (2, "promoted", True)]
    assert "did not stand" in fleet.table("model_versions", SYSTEM)["verdict"][1]
    rebuilt(fresh, "train")
    for table in ("models", "life_models", "rules", "out_of_fold"):
        assert_frame_equal(fleet.table(table, SYSTEM), fresh.table(table, SYSTEM), check_exact=True)

    # Until the new champion is evaluated, its system's lines stand, and the other system's go on.
    before, end = fleet.table("worklist", SYSTEM), next_flight(fleet)
    assert score(fleet) == []
    after = fleet.table("worklist", SYSTEM)
    moving = ("reason", "data_age", "was", "change", "cause")
    assert_frame_equal(after.drop(moving), before.drop(moving))
    assert after["reason"].str.contains("not yet scored").all()
    assert fleet.table("worklist", "bleed air")["as_of"].max() == end

    assert "hydraulics is back at version 1" in onwing("rollback", fleet.folder).stderr
    assert versions(fleet) == [(1, "promoted", True), (2, "rolled back", False)]
    assert fleet.table("models", SYSTEM).equals(first)
    assert fleet.table("worklist", SYSTEM)["as_of"].max() == end
    assert rebuilt(fleet, *JOBS["system"]) == []
    assert "no earlier champion" in onwing("rollback", fleet.folder, "--system", SYSTEM, code=1).stderr


def test_a_worse_challenger_is_rejected_and_not_tried_again_without_a_reason(fleet, monkeypatch):
    learn, first, seen = train.learn, fleet.table("models", SYSTEM), []

    def learn_badly(*arguments):
        seen.append(learnt := learn(*arguments))
        for held_out in learnt.held_out.values():
            for own in held_out.learners.values():
                own.predicted[:] *= 3
        return learnt

    monkeypatch.setattr(train, "learn", learn_badly)
    assert rebuilt(replace(fleet, retrain="always"), *TO_LABELS[1:], *JOBS["system"]) == ["train"]
    assert rebuilt(fleet, "train") == []
    assert versions(fleet) == [(1, "promoted", True), (2, "rejected", False)]
    assert fleet.table("models", SYSTEM).equals(first)

    def learn_as_before(*arguments):
        for held_out in seen[0].held_out.values():
            for own in held_out.learners.values():
                own.predicted[:] /= 3
        return seen[0]

    monkeypatch.setattr(train, "learn", learn_as_before)
    rebuilt(replace(fleet, retrain="always"), "train")
    assert versions(fleet) == [(1, "promoted", False), (2, "rejected", False), (3, "promoted", True)]
    assert fleet.table("model_versions", SYSTEM)["ratio"][2] == pytest.approx(1)
    kept = sorted(path.name[:4] for path in champion.registry_of(fleet, SYSTEM).folder.glob("0*"))
    assert kept == ["0001", "0003"]


def test_one_system_that_fails_its_gate_leaves_the_others_scored(fleet):
    end = next_flight(fleet)
    add_row(fleet.folder, "failures", f"OW-001,bleed air,{TOO_LATE}")
    (problem,) = score(fleet)
    assert "Stage labels for system 'bleed air' failed its gate" in problem
    assert fleet.table("worklist", SYSTEM)["as_of"].max() == end
    assert not Freshness(fleet, "bleed air").is_waiting("forecast")
    assert fleet.table("worklist", "bleed air")["remaining"].is_null().all()
