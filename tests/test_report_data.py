"""What goes into the report, without a browser."""

import base64
import gzip
import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hand_made import Log, at

from onwing.fleet import Fleet
from onwing.report import aircraft, trends
from onwing.report.channels import Channels
from onwing.report.content import gather
from onwing.report.lines import lines_of
from onwing.report.page import render
from onwing.report.removal_rates import removal_rates
from onwing.store.snapshot import Snapshot
from onwing.worklist.text import life_in_words

REASONS = {"failure": ["leak"], "scheduled": ["due"], "no_fault_found": ["nff"], "other": ["lent"]}


@pytest.mark.parametrize(
    ("numbers", "cap", "words"),
    [
        ((40.2, 31, 52.7), 125, "40, interval 31 to 53"),
        ((124.8, 110, 125), 125, "125 or more, interval 110 to 125 or more"),
        ((125, 125, 125), 125, "125 or more, interval 125 or more"),
        ((1250, 125, 2000), None, "1,250, interval 125 to 2,000"),
    ],
)
def test_a_life_at_the_cap_is_that_or_more(numbers, cap, words):
    assert life_in_words(dict(zip(("remaining", "lower", "upper"), numbers, strict=True)), cap) == words


def after(flight):
    return 24 * (flight - 1) + 12


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two aircraft fly ten flights of 10 hours each, with two pumps and a valve."""
    log, left, right = Log().daily("A", 10).daily("B", 10), {"position": "L"}, {"position": "R"}
    log.removal("A", -5, reason="due", **left)  # before the first flight: not counted
    log.failure("A", after(2), **left).removal("A", after(3), reason="leak", **left)
    log.failure("A", after(3) - 5, **left)  # the same fault again, before its repair
    log.failure("A", after(3), **right)  # with no removal on record
    log.removal("A", after(9), reason="due", **left).removal("A", after(9) + 1, reason="due", **left)
    log.removal("B", after(1), reason="leak", **left)
    log.failure("B", after(6), **left).removal("B", after(7), reason="nff", **left)
    log.removal("B", after(4), reason="nff", **right).removal("B", after(8), reason="lent", **right)
    systems = {"valve": {"ata": "36"}}
    return log.run(tmp_path_factory.mktemp("twins"), "moments", "features", reasons=REASONS, systems=systems)


def rates(fleet, **sections):
    changed = {name: getattr(fleet.settings, name).model_copy(update=own) for name, own in sections.items()}
    return removal_rates(gather(fleet).tables, fleet.settings.model_copy(update=changed)).rows()


def test_reliability_figures_count_positions_and_a_failure_with_its_repair_once(twins):
    assert rates(twins) == [
        ("pump", 2, 400, 7, 5, 1, 1, 2, 17.5, 12.5, 80, 0.4),
        ("valve", 1, 200, 0, 0, 0, 0, 0, 0, 0, None, None),
    ]


def test_reliability_figures_cover_only_the_span_of_complete_records(twins):
    # Five flights of each aircraft: three failures, and one removal with no fault found.
    pump, _ = rates(twins, labels={"complete_until": at(24 * 5).isoformat()})
    assert pump == ("pump", 2, 200, 4, 4, 0, 0, 1, 20, 20, 50, 0.25)


def test_reliability_figures_in_cycles_and_without_listed_reasons(tmp_path):
    log = Log().daily("A", 8).failure("A", after(2)).removal("A", after(2) + 1).removal("A", after(7))
    assert rates(log.run(tmp_path, usage_unit="cycles")) == [
        ("pump", 1, 8, 2, 1, 0, 1, None, 250, 125, 8, None)
    ]


def test_a_long_trend_is_its_last_flights_and_the_means_of_runs(twins, monkeypatch):
    monkeypatch.setattr(trends, "MOST_POINTS", 4)
    content = gather(twins)
    channels, flights = Channels(content, twins.settings).each, content.tables["flights"]
    points, values = trends.trends(content.tables.snapshot, flights.with_columns(x="sequence"), channels)
    assert points.filter(aircraft_id="B")["view", "x", "flights"].rows() == [
        (0, 9, 1),
        (0, 10, 1),
        (1, 5, 5),
        (1, 10, 5),
    ]
    # Flight n reads n. Each view is its lowest value, its step and its bytes.
    views = np.frombuffer(values["B"], [("low", "<f4"), ("step", "<f4"), ("codes", "u1", 2)])
    found = views["low"][:, None] + views["step"][:, None] * views["codes"]
    assert found == pytest.approx(np.array([[9, 10], [3, 8]]))


def test_a_flat_or_missing_trend_stays_so():
    packed = trends.quantised(np.array([[7.0, np.nan], [np.nan, np.nan], [7.0, np.nan]]))
    assert np.frombuffer(packed[:8], "<f4").tolist() == [7, 0]
    assert list(packed[16:]) == [0, 255, 0, 255, 255, 255]


@pytest.mark.parametrize("flights", [1, 2, 12, 13, 300])
def test_a_thinned_life_keeps_its_ends(flights):
    so_far = pl.LazyFrame({"aircraft_id": "A", "position": "", "usage": np.arange(float(flights))})
    kept = aircraft.thinned(so_far, 12)["usage"]
    assert (kept.len(), kept[0], kept[-1]) == (min(flights, 12), 0, flights - 1)


def test_thinning_past_forecasts_keeps_a_warning_and_the_last(finished, monkeypatch, tmp_path):
    content, line = gather(finished), finished.table("past_forecasts").head(1)
    flown = finished.table("flights").join(line, on="aircraft_id", how="semi").select("sequence", as_of="end")
    chances = pl.col("sequence").replace_strict({57: 0.9, 140: 0.001}, default=0.01)
    line.drop("as_of").join(flown, how="cross").with_columns(probability=chances).write_parquet(
        tmp_path / "past"
    )
    path = Snapshot.path
    monkeypatch.setattr(
        Snapshot,
        "path",
        lambda own, table, *rest: tmp_path / "past" if table == "past_forecasts" else path(own, table, *rest),
    )
    monkeypatch.setattr(aircraft, "MOST_POINTS", 5)
    pages = dict(
        zip(
            finished.table("aircraft")["aircraft_id"],
            aircraft.aircraft_data(content, finished.settings, []),
            strict=True,
        )
    )
    issued = json.loads(gzip.decompress(base64.b64decode(pages[line["aircraft_id"].item()][0])))["issued"]
    assert sorted(issued["chance"]) == [0.001, 0.01, 0.01, 0.01, 0.9]
    assert issued["x"][issued["chance"].index(0.9)] == flown["as_of"][56].timestamp() // 60


def test_each_position_is_shown_its_own_sensors_drivers_first(tmp_path):
    log = Log().flight("A", 0, 1, egt_l=[1, 2], egt_r=[3, 4], oil=[5, 6], cabin=[7, 8])
    systems = {"engine": {"sensors": ["oil"], "positions": {"1": {"egt": "egt_l"}, "2": {"egt": "egt_r"}}}}
    fleet = log.run(tmp_path, "moments", "features", systems=systems)
    sensors = Channels(gather(fleet), fleet.settings)
    chosen = sensors.telling({"system": "engine", "position": "2", "drivers": "part age 50%, egt 40%"})
    assert [sensors.each[number].sensor for number in chosen] == ["egt_r", "oil"]


def test_a_line_is_not_ok_once_its_system_is_out_of_date(finished):
    labels = finished.settings.labels.model_copy(update={"life_cap": 99.0})
    stale = Fleet(finished.folder, finished.settings.model_copy(update={"labels": labels}))
    content = gather(stale)
    lines = lines_of(content, stale.settings)
    assert "ok" in lines["action"] and "ok" not in lines["state"] and lines["needs_attention"].all()
    assert 'class="life"' not in render(stale, content, datetime.now(UTC))


def test_alerts_that_the_webhook_has_not_taken_are_mentioned(finished):
    def noted(fleet):
        return [notice for notice in gather(fleet).notices if "webhook" in notice]

    alerts = finished.settings.alerts.model_copy(update={"webhook_env": "HOOK"})
    hooked = replace(finished, settings=finished.settings.model_copy(update={"alerts": alerts}))
    assert noted(finished) == []
    assert f"webhook: {finished.table('alerts').height}." in noted(hooked)[0]
