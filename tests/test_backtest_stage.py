"""The stage on a small simulated fleet, and what it may know at a past time."""

from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from hand_made import Log, at
from made_up import matrix, with_matrix
from polars.testing import assert_frame_equal
from support import configure

from onwing.backtest.forward import Champions, replay
from onwing.backtest.predictions import followed
from onwing.errors import SettingsError
from onwing.fleet import Fleet
from onwing.stages.instances import load_dataset, load_history
from onwing.stages.labels import load_records
from onwing.stages.runner import open_work, run_stage


def test_every_failure_has_an_episode(finished):
    episodes, failures = finished.table("episodes").filter(ended_by="failure"), finished.table("failures")
    held_out, forward = (episodes.filter(protocol=name) for name in ("by_aircraft", "forward"))
    assert sorted(held_out["system", "last_flight"].rows()) == sorted(failures["system", "flight_id"].rows())
    cuts = finished.table("replayed").group_by("system").agg(pl.col("cut").min())
    later = held_out.join(cuts, on="system").filter(pl.col("end") > pl.col("cut"))
    assert sorted(forward["system", "last_flight"].rows()) == sorted(later["system", "last_flight"].rows())
    assert forward.height > 5
    for policy in finished.table("policies").to_dicts():
        assert policy["default_prices"] and "Prices are the defaults" in policy["verdict"]


def test_new_prices_change_the_policy_and_fit_nothing(finished, fleet_copy, monkeypatch):
    costs = {"failure": 9000, "removal": 1000, "failure_of": {"Hydraulics": 900}}
    configure(fleet_copy, costs=costs, alerts={"notice_of": {"hydraulics": 4}})
    monkeypatch.delattr("onwing.stages.backtest.replay")
    fleet = Fleet.open(fleet_copy, quick=True)
    assert not run_stage(fleet, "train", "hydraulics").rebuilt
    run_stage(fleet, "backtest", "hydraulics")
    policy = fleet.table("policies", "hydraulics").row(0, named=True)
    assert (policy["failure_cost"], policy["removal_cost"], policy["notice"]) == (900, 1000, 4)
    assert policy["advised"] == "run_to_failure" != finished.table("policies", "hydraulics")["advised"].item()
    assert not policy["default_prices"] and "defaults" not in policy["verdict"]
    assert set(fleet.table("backtest", "hydraulics")["protocol"]) == {"by_aircraft", "forward"}


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"failure": 50_000}, "give both"),
        ({"removal_of": {"hydraulic": 2}}, "costs.removal_of names 'hydraulic'.*Did you mean 'hydraulics'"),
    ],
)
def test_doubtful_prices_are_refused(fleet_copy, costs, message):
    configure(fleet_copy, costs=costs)
    with pytest.raises(SettingsError, match=message):
        run_stage(Fleet.open(fleet_copy, quick=True), "backtest", "hydraulics")


def test_labels_at_a_cut_are_those_of_a_run_as_of_then(tmp_path):
    log = Log().daily("A", 12).daily("B", 12).daily("C", 12)
    # A repair filed after its failure, a failure filed after its repair, and one in the air at the cut.
    log.failure("A", 53).removal("A", 108, filed=250).failure("B", 53, filed=250).removal("B", 108)
    log.failure("C", 29).removal("C", 60).removal("C", 132, filed=250).failure("C", 194)
    records = load_records(open_work(log.run(tmp_path), "labels", "pump"))
    then = log.run(tmp_path, "labels", as_of=197)
    for table, own in zip(("labels", "life_labels"), next(records.known_at(at(197)).labels()), strict=True):
        expected = then.table(table)
        own = own.join(expected, on="flight_id", how="semi", maintain_order="left").select(expected.columns)
        assert_frame_equal(own, expected, check_dtypes=False)


def test_lives_follow_the_records_as_they_are_known_now(tmp_path):
    log = Log().daily("A", 10).failure("A", 29, position="1", filed=100).removal("A", 156, position="1")
    log.failure("A", 53, position="2").removal("A", 84, position="2").failure("A", 101, position="2")
    work = open_work(log.run(tmp_path, "moments", "features", "labels"), "train", "pump")
    flights = followed(load_history(work), work.read("life_labels"))
    lives = flights.group_by("life", maintain_order=True).agg(
        pl.col("position", "age_known", "ended_by").first(), "flown", pl.col("mistaken").sum()
    )
    assert lives.drop("life").rows() == [
        ("1", False, "failure", [10, 20], 0),
        ("1", True, "removal", [10, 20, 30, 40, 50], 2),
        ("1", True, None, [10, 20, 30], 0),
        ("2", False, "failure", [10, 20, 30], 0),
        ("2", True, "failure", [10], 0),
        ("2", True, None, [10, 20, 30, 40, 50], 0),
    ]


def test_nothing_after_a_cut_changes_what_its_models_said_before(finished):
    work = open_work(finished, "backtest", "hydraulics")
    data, records, replayed = load_dataset(work), load_records(work), finished.table("replayed", "hydraulics")
    cut = replayed["cut"].min()
    later = (data.history.instances["end"] > cut).to_numpy()
    history = with_matrix(data.history, matrix(data.history) + 50 * later[:, None])
    # These failures came before the cut, but were filed after it.
    unfiled = records.failures.with_columns(sequence=5, repair_sequence=5, known_at=cut + timedelta(hours=1))
    failures = pl.concat(
        [records.failures.filter(pl.col("known_at") <= cut), unfiled], how="vertical_relaxed"
    )
    life, counts = (work.read(table).filter("champion") for table in ("life_models", "models"))
    champions = Champions(life["learner"].item(), dict(counts["horizon", "learner"].rows()))
    changed = (replace(data, history=history), replace(records, failures=failures))
    again = next(replay(*changed, work.read("life_labels"), champions, finished.settings.training))
    columns, is_before = (
        ["flight_id", "left", "ended_by", "remaining", "probability_20"],
        pl.col("end") <= cut,
    )
    assert_frame_equal(again.filter(is_before)[columns], replayed.filter(is_before, cut=cut)[columns])
    assert not again["remaining"].equals(replayed.filter(cut=cut)["remaining"])
