"""The report in Chromium. Most tests share one open page, as a reader would."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from browsing import Report, traces
from playwright.sync_api import expect
from support import configure, run, simulated_fleet

from onwing.advice.actions import ALERTS
from onwing.discovery import init_fleet
from onwing.errors import GateError
from onwing.fleet import Fleet
from onwing.graph import JOBS
from onwing.life.training import TrainedLife
from onwing.report.content import gather
from onwing.report.page import render
from onwing.stages.runner import run_stage
from onwing.worklist import DISCLAIMER
from onwing.worklist.text import chance, life_in_words

SYSTEM = "hydraulics"


@pytest.fixture(scope="module")
def report(finished, shared_browser):
    return Report(shared_browser.new_page(viewport={"width": 1280, "height": 900}), finished.report)


def rewrite(folder, table, change):
    path = folder / "input" / f"{table}.csv"
    change(pl.read_csv(path, infer_schema=False)).write_csv(path)


def listed(shown):
    """Return the aircraft and system of each line that is shown."""
    cells = (shown.locator(f".lines tbody {cell} a").all_text_contents() for cell in ("th", ".part"))
    return list(zip(*cells, strict=True))


def test_the_worklist_comes_first_with_its_evidence(finished, report):
    shown, lines = report.visit("worklist"), finished.table("worklist")
    assert report.page.evaluate("typeof Plotly") == "undefined"
    assert "Simulated data" in report.page.inner_text("h1")
    assert report.page.text_content("body").count(DISCLAIMER) == 1
    assert listed(shown) == lines.filter(pl.col("action") != "ok")["aircraft_id", "system"].rows()
    dues = lines.filter(pl.col("action") != "ok")["due"].drop_nulls().cast(pl.String).to_list()
    assert dues and shown.locator(".due b").all_inner_texts() == dues
    first, text = lines.row(0, named=True), shown.locator(".lines tbody").first.inner_text()
    assert first["action"] in ALERTS
    wanted = [first[name] for name in ("action", "reason", "rule", "drivers")]
    wanted += [chance(first["probability_20"]), chance(first["probability_50"]), f"{first['lower']:.0f} to"]
    assert [own for own in wanted if str(own) not in text] == []
    for action, count in lines["action"].value_counts().rows():
        assert shown.locator(f".tiles [data-state='{action}'] b").inner_text() == str(count)
    rule = shown.locator(".why a").first
    condition = finished.table("rules", first["system"]).filter(
        horizon=first["horizon"], rule_id=first["rule_id"]
    )
    assert condition["condition"].item() in report.follow(rule).locator("tr:target").inner_text()


def test_the_worklist_is_sorted_and_filtered_by_keyboard(finished, report):
    shown, lines = report.visit("worklist"), finished.table("worklist")
    shown.get_by_role("button", name="Show every part").press("Enter")
    heading, parts = shown.get_by_role("button", name="Life left"), ["aircraft_id", "system"]
    for descending in (False, True):
        heading.press("Enter")
        by_life = lines.sort(pl.col("remaining").round(1), descending=descending, maintain_order=True)
        assert listed(shown) == by_life[parts].rows()
    shown.locator(".tiles [data-state=watch]").press("Space")
    assert listed(shown) == by_life.filter(action="watch")[parts].rows()
    shown.locator(".tiles [data-state=watch]").press("Space")
    shown.get_by_label("Find").fill("HYD ow-003")
    assert listed(shown) == [("OW-003", SYSTEM)]

    shown = report.follow(report.page.locator("header").get_by_role("link", name="Aircraft"))
    assert report.page.evaluate("document.activeElement.textContent") == "Aircraft"
    shown.get_by_role("button", name="Flight hours").press("Enter")
    flown = finished.table("flights").group_by("aircraft_id").agg(pl.max("usage").round())
    assert shown.locator("tbody th").all_inner_texts() == list(
        flown.sort("usage", "aircraft_id")["aircraft_id"]
    )
    shown.get_by_label("Find").fill("ow-005")
    assert shown.locator("tbody th:visible").all_inner_texts() == ["OW-005"]


def test_an_aircrafts_page_draws_its_own_trends_events_and_forecasts(finished, report):
    line = finished.table("worklist").row(0, named=True)
    part = {"aircraft_id": line["aircraft_id"], "system": line["system"]}
    shown = report.visit(aircraft=line["aircraft_id"], system=line["system"])
    _, _, life, issued, *_ = traces(shown.locator(".life-chart"))
    assert life["y"] == pytest.approx(
        list(finished.table("life_so_far").filter(**part)["remaining"]), abs=0.5
    )
    assert (issued["x"], issued["y"]) == ([f"{line['as_of']:%F %R}"], [round(line["remaining"])])
    chances = [own["y"][0] for own in traces(shown.locator(".chance-chart"))[:2]]
    assert chances == pytest.approx([line["probability_20"], line["probability_50"]], abs=5e-4)

    panel = shown.locator(".trends figure").first
    assert panel.locator("option:checked").inner_text().split(":")[0] in line["drivers"]
    panel.locator("select").select_option(label="hyd_pressure: mean in flight")
    trend, failures, *_ = traces(panel.locator(".chart"))
    flown = finished.table("flights").filter(aircraft_id=line["aircraft_id"])
    means = flown.join(finished.table("features"), on="flight_id", maintain_order="left")
    means = means["hyd_pressure mean in flight"]
    assert trend["y"] == pytest.approx(list(means), abs=(means.max() - means.min()) / 400)
    assert failures["x"] == [f"{time:%F %R}" for time in finished.table("failures").filter(**part)["time"]]
    events = (finished.table(name) for name in ("failures", "removals", "alerts"))
    count = sum(own.filter(aircraft_id=line["aircraft_id"]).height for own in events)
    assert shown.locator(".events tbody tr").count() == count
    first, second = listed(shown)
    assert listed(report.follow(shown.locator(".parts a:not([aria-current])"))) == [second, first]


def test_a_systems_page_has_its_verdict_rules_scores_and_figures(finished, report):
    shown = report.visit(system=SYSTEM)
    text, rules = shown.inner_text(), finished.table("rules", SYSTEM)
    assert finished.table("policies", SYSTEM)["verdict"].item() in text
    assert all(own in text for own in [*rules["condition"], *rules["recurrence"].drop_nulls()])
    assert shown.locator(".tree .leaf").count() == finished.table("branches", SYSTEM)["rule_id"].count() > 2
    assert (
        f"{finished.table('removal_rates', SYSTEM)['mtbur'].item():.0f}"
        in shown.locator(".figures").inner_text()
    )
    costs = finished.table("backtest", SYSTEM).filter(protocol="by_aircraft")["cost_per_1000"]
    assert sorted(traces(shown.locator(".backtest .chart").first)[0]["x"]) == sorted(costs)
    assert shown.locator(".record tbody tr").count() == finished.table("track_record", SYSTEM).height
    assert shown.locator(".chart").count() == shown.locator(".chart.js-plotly-plot").count() >= 15
    rmse = finished.table("scores", SYSTEM).filter(target="remaining_life", learner="champion", metric="rmse")
    assert f"{rmse['mean'].item():.2f}" in shown.locator(".life-scores tr:has(.tag)").inner_text()
    checks = finished.table("life_checks", SYSTEM)
    assert traces(shown.locator(".checks .chart"))[0]["y"] == list(checks["actual"].round(1))
    life = finished.table("remaining_life", SYSTEM).row(3, named=True)
    shown.locator(".history select").select_option(label=life["aircraft_id"])
    expect(shown.locator(".history output")).to_contain_text(life_in_words(life, None))
    script = "links => links.filter(link => !document.getElementById(link.hash.slice(1))).length"
    assert report.page.locator("a:not([href^='#aircraft='])").evaluate_all(script) == 0


def test_the_pages_network_is_pythons(finished, report):
    stored = finished.table("life_models", SYSTEM).filter(learner="network")["model"].item()
    trained, life = TrainedLife.from_json(stored), report.visit(system=SYSTEM).locator(".life")
    scaling = trained.model.standardiser
    X = np.zeros((200, len(trained.inputs)))
    X[:, scaling.columns] = np.random.default_rng(0).normal(
        scaling.mean, scaling.scale, (200, len(scaling.mean))
    )
    script = """async (life, [rows, cap]) => {
        const { network } = await unpack(life.querySelector("data")).json();
        return rows.map(row => estimateLife({ ...network, cap }, row));
    }"""
    for cap in (None, float(np.median(trained.estimate(X)[:, 0]))):
        found = life.evaluate(script, [X[:, scaling.columns].tolist(), cap])
        assert np.array(found) == pytest.approx(replace(trained, cap=cap).estimate(X), abs=0.01)
        assert np.std(found, axis=0)[0] > 1
    most_telling = trained.inputs[max(trained.model.effects, key=trained.model.effects.get)]
    assert most_telling in life.locator(".panel label").first.inner_text()


def test_moving_one_input_moves_the_other_traces_and_the_contours(report):
    life = report.visit(system=SYSTEM).locator(".life")

    def drawn():
        lines = life.locator(".panel .chart").evaluate_all("boxes => boxes.map(box => box.data[2].y)")
        return lines, traces(life.locator(".contour .chart"))[0]["z"]

    lines, levels = drawn()
    life.locator(".panel input").nth(2).fill("10")
    moved = [old != new for old, new in zip(lines, drawn()[0], strict=True)]
    assert moved == [True, True, False, True, True, True] and drawn()[1] != levels
    life.locator(".profiler button").press("Enter")
    assert drawn() == (lines, levels)

    across, up = life.locator(".contour select").all()
    across.select_option(up.input_value())
    assert across.input_value() != up.input_value() and drawn()[1] != levels
    before = life.locator(".profiler output").inner_text()
    life.locator(".contour .chart").click(position={"x": 100, "y": 250})
    expect(life.locator(".profiler output")).not_to_have_text(before)
    here, there = (life.locator(f".{name} output").inner_text() for name in ("contour", "profiler"))
    assert here.split(": ")[1] == there.split(": ")[1]


def test_urgent_lines_can_be_read_without_scripts(finished, shared_browser):
    page = shared_browser.new_page(java_script_enabled=False)
    page.goto(finished.report.as_uri())
    alerts, text = (
        finished.table("worklist").filter(pl.col("action").is_in(ALERTS)),
        page.inner_text("#lines"),
    )
    assert alerts.height and all(own in text for own in [*alerts["reason"], *alerts["rule"]])
    assert page.locator("#gates summary .good:visible").count() == 4 + 2 * len(JOBS["system"])
    page.close()


def test_an_old_report_says_that_it_is_old(finished, page):
    page.clock.install()
    Report(page, finished.report)
    assert not page.is_visible("#old")
    page.clock.fast_forward(timedelta(days=3, hours=1) // timedelta(milliseconds=1))
    assert "3 days old" in page.inner_text("#old")


def test_what_a_planner_must_not_miss_is_marked(finished, page, tmp_path):
    content = gather(finished)
    lines = content.tables["worklist"]
    changes = [
        {"action": "replace", "rule_agrees": False, "was": "ok", "change": "new", "cause": "a new model"},
        {"action": "ok", "was": "inspect", "change": "cleared", "cause": "new records"},
        {"action": "ok", "aircraft_id": "OW-008", "system": SYSTEM},
        {
            "action": "not scored",
            "aircraft_id": "OW-008",
            "system": "bleed air",
            "remaining": None,
            "rule": None,
        },
    ]
    own = lines.filter(pl.col("aircraft_id") != "OW-008").with_columns(change=None).head(4).to_dicts()
    content.tables["worklist"] = pl.DataFrame(
        [a | b for a, b in zip(own, changes, strict=True)], lines.schema
    )
    tables = content.systems[1].tables
    tables["policies"] = tables["policies"].with_columns(advised=pl.lit("interval"), interval=400.0)
    (path := tmp_path / "report.html").write_text(
        render(finished, content, datetime.now(UTC)), encoding="utf-8"
    )

    shown = Report(page, path).settled()
    new, cleared, unscored = shown.locator(".lines tbody").all_inner_texts()
    assert all(words in new for words in ("the rule disagrees", "new, was ok", "a new model"))
    assert "cleared, was inspect" in cleared and "not scored" in unscored and "unknown" in unscored
    assert shown.locator(".hangar a", has_text="OW-008").get_attribute("data-state") == "not scored"
    notice = "does not beat a fixed interval for hydraulics (replace by an age of 400 flight hours)."
    assert notice in " ".join(shown.locator(".notice").all_inner_texts())
    shown.get_by_label("Changed since").check()
    assert len(listed(shown)) == 2


def test_users_text_stays_text_and_every_page_fits_a_phone(tmp_path, page):
    folder, system = simulated_fleet(tmp_path), "=1+1"
    sensor = "<b>x</b><br>&amp; $y$ %{z} <a href='//a'>"
    names = {
        "OW-001": "<script>",
        "OW-002": "</script><!--\"'<img src=x onerror=window.ran=1>#%20&" + "W" * 60,
    }
    aircraft = pl.col("aircraft_id").replace(names)
    for table in ("flights", "aircraft", "messages"):
        rewrite(folder, table, lambda rows: rows.with_columns(aircraft))
    for table in ("failures", "removals"):
        rewrite(
            folder,
            table,
            lambda rows: rows.filter(system=SYSTEM).with_columns(aircraft, system=pl.lit(system)),
        )
    for path in (folder / "input/readings").iterdir():
        readings = pl.read_parquet(path).with_columns(aircraft)
        readings.rename({old: f"{sensor} {old}" for old in readings.columns[2:]}).write_parquet(path)
    (folder / "fleet.toml").unlink()
    init_fleet(folder / "input", folder)
    configure(folder, training={"folds": 3}, sensors={"units": {f"{sensor} hyd_pressure": sensor}})
    page.set_viewport_size({"width": 390, "height": 800})
    report = Report(page, run(folder).report)

    for name in names.values():
        shown = report.follow(report.visit("fleet").get_by_role("link", name=name, exact=True))
        assert shown.locator("h2").inner_text() == name and listed(shown) == [(name, system)]
        assert not report.is_too_wide()
    shown.locator(".trends select").nth(1).select_option(label=f"{sensor} hyd_pressure: mean in flight")
    assert shown.locator(".trends .ytitle").first.text_content() == sensor
    shown = report.follow(shown.get_by_role("link", name=system))
    assert shown.locator("h2").inner_text() == system and sensor in shown.inner_text()
    assert not report.is_too_wide()
    for name in ("worklist", "fleet", "systems", "quality"):
        report.visit(name)
        assert not report.is_too_wide()
    assert page.evaluate("window.ran") is None and not page.locator("img, svg a").count()


def test_a_failed_gate_is_shown_and_its_system_never_looks_healthy(finished, fleet_copy, page):
    late = pl.DataFrame({"aircraft_id": ["OW-001"], "system": SYSTEM, "time": "2031-01-01T00:00:00Z"})
    rewrite(fleet_copy, "failures", lambda rows: pl.concat([rows, late]))
    with pytest.raises(GateError):
        run(fleet_copy)
    fleet = Fleet.open(fleet_copy, quick=True)
    for stage in (*JOBS["system"], *JOBS["publish"]):
        run_stage(fleet, stage, "bleed air")
    report = Report(page, fleet.report)
    shown = report.settled()
    assert "hydraulics has no current forecast" in shown.inner_text()
    shown.locator("[name=system]").select_option(SYSTEM)
    texts = shown.locator(".lines tbody").all_inner_texts()
    assert len(texts) == 8 and all("unknown" in text for text in texts)
    assert all("not scored" in text or "out of date" in text for text in texts)
    assert "no current results" in report.visit(system=SYSTEM).inner_text()
    assert "2031-01-01" in report.visit("quality").locator("#gates details[open]").inner_text()
