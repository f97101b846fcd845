import numpy as np
import polars as pl
import pytest
from browsing import Report
from click.testing import CliRunner
from hand_made import Log
from made_up import ageing
from support import configure, run, simulated_fleet

from onwing.export import frames
from onwing.fleet import Fleet
from onwing.pipelines.cli import main
from onwing.settings import Training
from onwing.simulate import Simulation
from onwing.stages.instances import load_dataset
from onwing.stages.labels import load_records
from onwing.stages.runner import open_work, run_stage
from onwing.study import protocols, tables, trials

THE_PAPERS = {"additive_regression", "m5p", "bagged_m5p", "m5_rules", "reptree", "random_forest"}
THE_PAPERS |= {"xgboost", "mlp", "svm", "ingpret"}


def small_fleet(folder):
    simulated_fleet(folder, Simulation(aircraft=6, flights=140, sensors=4, seed=3))
    configure(folder, training={"folds": 3}, labels={"horizons": [20]}, moments={"resolutions": ["1h"]})
    return folder


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    folder = small_fleet(tmp_path_factory.mktemp("study"))
    result = CliRunner().invoke(main, ["study", str(folder), "--quick"])
    assert result.exit_code == 0, result.output
    assert "Lowest RMSE by aircraft for hydraulics" in result.output
    return Fleet.open(folder, quick=True)


def test_every_learner_is_scored_in_every_protocol_on_the_nights_own_folds(studied):
    errors = studied.table("study", "hydraulics").filter(metric="rmse", target="failures_20")
    lives = studied.table("study", "hydraulics").filter(metric="rmse", target="remaining_life")
    assert lives.height == 3 * 13
    assert {"bootstrap_forest", "boosted_tree", "knn", "boosted_network", "fusion"} < set(lives["learner"])
    for protocol in ("by_aircraft", "forward", "random_rows"):
        assert set(errors.filter(protocol=protocol)["learner"]) == THE_PAPERS | {
            "ingpret_boost",
            "mean",
            "age",
        }
    both = studied.table("study").join(
        studied.table("scores"), on=["system", "target", "protocol", "learner", "metric"]
    )
    assert both.height > 50
    assert both["mean"].to_numpy() == pytest.approx(both["mean_right"].to_numpy())
    forest = dict(errors.filter(learner="random_forest")["protocol", "mean"].rows())
    assert forest["random_rows"] < forest["by_aircraft"]


def test_one_resolution_is_chosen_by_its_ccm(studied):
    own = studied.table("resolutions", "hydraulics").sort("ccm")
    assert set(own["resolution"]) == {
        "in last 1h",
        "in flight",
        "over last 5 flights",
        "over last 20 flights",
    }
    assert own["chosen"].to_list() == [True, False, False, False]


def test_exported_scores_gain_a_current_study_and_lose_a_stale_one(studied):
    scores = pl.concat(frames(studied, "scores"))
    assert set(scores["learner"]) >= THE_PAPERS | {"champion"}
    assert not scores.select("system", "target", "protocol", "learner", "metric").is_duplicated().any()
    settings = studied.settings.model_copy(update={"training": Training(seed=5)})
    assert "m5p" not in pl.concat(frames(Fleet(studied.folder, settings), "scores"))["learner"]


def test_the_report_has_the_papers_tables_and_figure(studied, page):
    section = Report(page, studied.report).visit(system="hydraulics").locator(".study")
    assert section.locator("table.learners tbody tr").count() == 13
    rmse = studied.table("study", "hydraulics").filter(learner="m5p", metric="rmse", protocol="by_aircraft")
    assert f"{rmse['mean'].item():.3f} ± {rmse['error'].item():.3f}" in section.inner_text()
    assert "Forward in time" in section.locator("table.protocols").inner_text()
    assert section.locator("table.life-study tbody tr").count() == 13
    life = studied.table("study", "hydraulics").filter(learner="knn", metric="rmse", protocol="by_aircraft")
    assert f"{life['mean'].item():.2f}" in section.locator("table.life-study tr", has_text="kNN").inner_text()
    assert section.locator(".chart .bars .point").count() > 10
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_an_interrupted_study_resumes_and_gives_the_same_scores(studied, tmp_path, monkeypatch):
    fleet, tried, limit = run(small_fleet(tmp_path), "train"), [], 4
    try_split = trials.try_split

    def counted(split, settings):
        if split.protocol == "forward" and len(tried) >= limit:
            raise KeyboardInterrupt
        tried.append((split.protocol, split.fold))
        return try_split(split, settings)

    monkeypatch.setattr("onwing.stages.study.try_split", counted)
    with pytest.raises(KeyboardInterrupt):
        run_stage(fleet, "study", "hydraulics")
    assert len(tried) == 6
    limit = 99
    run_stage(fleet, "study", "hydraulics")
    assert len(tried) == len(set(tried)) == 11
    resumed, whole = (own.table("study", "hydraulics").filter(metric="rmse") for own in (fleet, studied))
    assert resumed["mean"].equals(whole["mean"])


def test_forward_knows_only_what_had_been_filed_by_its_cut(tmp_path):
    # A fails in its third flight, which is filed after its eighth.
    log = Log().daily("A", 11).daily("B", 11).failure("A", 2 * 24 + 5, filed=7 * 24 + 12).failure("B", 29)
    work = open_work(log.run(tmp_path, "moments", "features", "labels"), "study", "pump")
    data = load_dataset(work)
    flights, splits = data.instances["flight_id"], list(protocols.forward(data, load_records(work)))
    first, known = flights.index_of("A/1"), []
    for split in splits:
        ends, usage = data.instances["end"], data.instances["usage"].to_numpy()
        assert ends.gather(split.train).max() < ends.gather(split.test).min()
        assert (usage + split.data.remaining)[split.train].max() < usage[split.test].min()
        assert np.array_equal(split.data.y[20][split.test], data.y[20][split.test])
        known.append((usage[split.test].min(), split.data.y[20][first], split.data.failed[first]))
    assert known == [(70, 0, False), (80, 0, False), (90, 0, False), (100, 1, True)]


def test_without_a_calendar_there_is_no_forward_protocol():
    data = ageing(0, aircraft=5)
    splits = list(protocols.splits(data, Training(folds=3), 2, records=None))
    assert [split.protocol for split in splits] == (["by_aircraft"] * 3 + ["random_rows"] * 3) * 2
    shared = [len(set(data.groups[s.train]) & set(data.groups[s.test])) for s in splits[:6]]
    assert shared == [0, 0, 0, 5, 5, 5]


def test_scores_and_tests_by_hand():
    sums = {"mean": ([8, 16], 1), "ingpret": ([2, 4], 4), "m5p": ([4.5, 16], 2), "svm": ([2, 1], None)}
    rows = [
        {
            "target": "failures_20",
            "protocol": "by_aircraft",
            "repeat": 1,
            "fold": fold,
            "learner": name,
            "resolution": "",
        }
        | {"weight": weight, "squared": 1.0 * squared[fold], "absolute": 1.0, "leaves": leaves}
        | {"seconds": 1.0, "test_to_train": 1.0}
        for name, (squared, leaves) in sums.items()
        for fold, weight in enumerate([2.0, 1.0])
    ]
    found = tables.with_baseline(pl.DataFrame(rows))
    scores = tables.scores(found).rows_by_key(["learner", "metric"], named=True, unique=True)
    # Pooled, which is not the mean of the folds' RMSEs, 1 and 2. Either one alone is the other left out.
    assert (scores["ingpret", "rmse"]["mean"], scores["ingpret", "rmse"]["error"]) == pytest.approx(
        (2**0.5, 0.5)
    )
    assert scores["ingpret", "ev"]["mean"] == pytest.approx(75)
    assert scores["ingpret", "table_ccm"]["mean"] == pytest.approx(2**0.5 + 2**0.5 / 2 * 4)
    assert not {("svm", "leaves"), ("svm", "table_ccm"), ("mean", "table_ccm")} & set(scores)
    test = tables.comparisons(found).filter(learner="ingpret", against="m5p", metric="rmse")
    # The differences are -0.5 and -2.
    assert test["t"].item() == pytest.approx(-1.25 / ((1 / 2 + 1) * 1.125) ** 0.5)
