"""``onwing ui`` with its real daemon, which these tests share, and a real browser."""

import json
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import connections
import dagster as dg
import pytest
import requests
from commands import ONWING, TOO_LATE, add_row, use_awkward_systems
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus, ScheduleInstigatorData
from playwright.sync_api import expect
from redis_server import free_port, listening
from support import TINY, configure, next_flight, simulated_fleet

from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.graph import ALL_STAGES, JOBS
from onwing.pipelines.home import dagster_home
from onwing.pipelines.jobs import from_command_line
from onwing.settings import Schedule

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

PATIENCE = 600
LOCATION, REPOSITORY = "onwing.pipelines.definitions", "__repository__"
STARTED = dg.DagsterRunStatus.STARTED
STOP, START = "stopSensor(id: ID)", "startSensor(sensorSelector: SELECTOR)"


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    fleet: Fleet
    systems: list
    history: dg.DagsterInstance

    def ask(self, query, **variables):
        with requests.Session() as session:
            session.trust_env = False
            reply = session.post(
                f"{self.url}/graphql", json={"query": query, "variables": variables}, timeout=PATIENCE
            ).json()
        assert "errors" not in reply, reply
        return next(iter(reply["data"].values()))

    def change_sensor(self, name, mutation):
        selector = (
            f'{{repositoryLocationName: "{LOCATION}", repositoryName: "{REPOSITORY}", sensorName: "{name}"}}'
        )
        sensor = self.ask(f"{{ sensorOrError(sensorSelector: {selector}) {{ ... on Sensor {{ id }} }} }}")
        mutation = mutation.replace("SELECTOR", selector).replace("ID", json.dumps(sensor["id"]))
        assert "Error" not in self.ask(f"mutation {{ {mutation} {{ __typename }} }}")["__typename"]

    def wait_for(self, find):
        deadline = time.monotonic() + PATIENCE
        while not (found := find()):
            assert self.process.poll() is None, "the server stopped"
            assert time.monotonic() < deadline, [(r.job_name, r.status) for r in self.runs()]
            time.sleep(0.5)
        return found

    def runs(self, job=None, **tags):
        """Return runs, the newest first, by the tags that Dagster itself sets."""
        tags = {f"dagster/{name}": value for name, value in tags.items()}
        return self.history.get_runs(dg.RunsFilter(job_name=job, tags=tags))

    def wait_for_report(self):
        """Wait until the newest run is a report's, and all have ended."""
        self.wait_for(
            lambda: (
                next(r for r in self.runs() if r.job_name != "score").job_name == "publish"
                and all(r.is_finished for r in self.runs())
            )
        )
        assert all(r.is_success for r in self.runs("publish"))
        return self.fleet.report.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def server(finished, tmp_path_factory):
    """A fleet that nothing but its schedule has run. After ``finished``, its runs need compile nothing."""
    folder = simulated_fleet(tmp_path_factory.mktemp("served") / "a fleet", TINY)
    systems = use_awkward_systems(folder)
    configure(folder, evaluation={"repeats": 1})
    port = free_port()
    tracing = connections.tracing(log := folder.with_name("connections.log"))

    with dg.DagsterInstance.from_config(str(dagster_home(folder))) as history:
        # As a power cut leaves them. Four fill the queue.
        for _ in range(4):
            history.add_run(dg.DagsterRun("cut_off", status=STARTED))
        miss_a_night(history)
        process = subprocess.Popen(
            [*tracing, *ONWING, "ui", folder, "--port", str(port)],
            # As a shell starts a background job.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
        )
        server = Server(f"http://127.0.0.1:{port}", process, Fleet.open(folder), systems, history)
        try:
            server.wait_for(lambda: server.runs(schedule_name="nightly") and listening(port))
            server.wait_for_report()
            yield server
        finally:
            process.terminate()
            code = process.wait(PATIENCE)
    assert code == 0 and not listening(port)
    if tracing:
        assert "connect(" in log.read_text(), "strace saw nothing"
        assert not connections.beyond_loopback(connections.traced(log))


def miss_a_night(history):
    """Have the schedule first seen a day ago, so that the daemon need not wait for its time."""
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), REPOSITORY)
    since = ScheduleInstigatorData(Schedule().cron, time.time() - 86_400)
    origin, kind = repository.get_instigator_origin("nightly"), InstigatorType.SCHEDULE
    history.add_instigator_state(InstigatorState(origin, kind, InstigatorStatus.DECLARED_IN_CODE, since))


@pytest.fixture
def browser(server, page):
    """A page that may load nothing from anywhere but the server."""
    outside = []
    # A function here would hold every request until the test next calls Playwright; a pattern does not.
    page.route(
        re.compile(f"^(?!{re.escape(server.url)}/)"),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    page.set_default_timeout(PATIENCE * 1000 / 5)
    yield page
    assert not outside


def shows(locator, text):
    expect(locator).to_contain_text(text, timeout=PATIENCE * 1000 / 5)


def test_the_schedule_runs_the_fleet_then_each_system_then_the_report(server):
    night = server.runs("fleet", schedule_name="nightly")
    assert night and all(r.is_success for r in night)
    systems = server.runs("system", sensor_name="follow_up")
    assert {r.tags["dagster/partition"] for r in systems} == set(server.systems)
    assert all(r.is_success for r in systems)
    assert server.runs("publish", sensor_name="follow_up")[-1].is_success
    assert set(server.fleet.table("forecast")["system"]) == set(server.systems)


def test_runs_that_were_cut_off_do_not_hold_the_queue(server):
    assert [r.status for r in server.runs("cut_off")] == [dg.DagsterRunStatus.FAILURE] * 4


def test_assets_are_grouped_and_described_with_row_counts_previews_and_scores(server, browser):
    nodes = server.ask("{ assetNodes { assetKey { path } groupName description isPartitioned } }")
    nodes = {node["assetKey"]["path"][0]: node for node in nodes}
    assert set(nodes) == set(ALL_STAGES)
    for job, group in {"fleet": "fleet", "system": "per_system", "publish": "outputs"}.items():
        for stage in JOBS[job]:
            assert (nodes[stage]["groupName"], nodes[stage]["isPartitioned"]) == (group, job == "system")
            assert nodes[stage]["description"]
            latest = server.history.get_latest_materialization_event(dg.AssetKey(stage))
            assert any(key.endswith("row_count") for key in latest.asset_materialization.metadata)

    body = browser.locator("body")
    browser.goto(f"{server.url}/assets/features")
    shows(body, nodes["features"]["description"])
    shows(body, f"Row count{server.fleet.table('features').height:,}")
    shows(body, "OW-001-0001")
    browser.goto(f"{server.url}/assets/evaluate?view=partitions&partition=A%2FC%20bleed")
    score = server.fleet.table("scores", "A/C bleed").filter(
        target="failures_20", protocol="by_aircraft", learner="champion", metric="rmse"
    )
    shows(body, f"failures_20champion{score['mean'].item():.6g}")


def test_a_flight_that_lands_is_scored_in_one_run_while_two_systems_train(server):
    tags = {"dagster/partition": "slow"}
    slow = [server.history.add_run(dg.DagsterRun("slow", status=STARTED, tags=tags)) for _ in range(2)]
    before, versions = len(server.runs()), server.fleet.table("model_versions")
    end = next_flight(server.fleet)
    server.wait_for(lambda: (runs := server.runs()[:-before]) and runs[0].is_finished)
    server.change_sensor("arrivals", STOP)
    for own in slow:
        server.history.report_run_failed(own)
    assert [(r.job_name, r.is_success) for r in server.runs()[:-before]] == [("score", True)]
    lines = server.fleet.table("worklist").filter(aircraft_id="OW-001")
    assert sorted(lines.select("system", "as_of").rows()) == [(system, end) for system in server.systems]
    assert lines["remaining"].count() == 2
    assert server.fleet.table("model_versions").equals(versions)


def test_from_the_browser_the_fleet_runs_and_a_backfill_outlasts_one_systems_failed_gate(server, browser):
    bad, *good = server.systems
    for sensor in ("arrivals", "follow_up"):
        server.change_sensor(sensor, STOP)
    add_row(server.fleet.folder, "failures", f"OW-001,{bad},{TOO_LATE}")
    browser.goto(f"{server.url}/locations/{LOCATION}/jobs/fleet")
    browser.get_by_role("button", name="Materialize all").click()
    (launched,) = server.wait_for(lambda: [r for r in server.runs("fleet", from_ui="true") if r.is_finished])
    assert launched.is_success and not from_command_line(launched)
    failures = server.fleet.table("input_failures")
    assert failures["time"].max().year == 2031
    browser.goto(f"{server.url}/assets/extract")
    shows(browser.locator("body"), f"input_failures{failures.height}")

    # The backfill takes the place of the runs that would follow.
    cursor = json.dumps(json.dumps({"fleet": launched.run_id}))
    server.change_sensor("follow_up", f"setSensorCursor(sensorSelector: SELECTOR, cursor: {cursor})")
    last_good = server.fleet.table("forecast", bad)

    browser.goto(f"{server.url}/locations/{LOCATION}/jobs/system")
    browser.get_by_role("button", name="Materialize all").click()
    browser.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    browser.get_by_role("button", name="Launch backfill").click()
    server.wait_for(server.history.get_backfills)
    server.change_sensor("follow_up", START)
    (backfill,) = server.wait_for(
        lambda: [b for b in server.history.get_backfills() if b.backfill_end_timestamp]
    )
    assert backfill.status.value == "COMPLETED_FAILED"
    runs = server.runs(backfill=backfill.backfill_id)
    outcomes = sorted((r.tags["dagster/partition"], r.is_success) for r in runs)
    assert outcomes == [(system, system != bad) for system in server.systems]
    assert not any(Freshness(server.fleet, system).problem("forecast") for system in good)
    assert server.fleet.table("forecast", bad).equals(last_good)
    assert f"{bad} has no current forecast" in server.wait_for_report()

    browser.goto(f"{server.url}/assets/labels?view=checks")
    body = browser.locator("body")
    shows(body, "Execution history")
    browser.get_by_role("tab", name="Partitions").last.click()
    shows(body, "Failed (1)In Progress (0)Missing (0)Skipped (0)Passed (2)")
    browser.get_by_text(bad, exact=True).filter(visible=True).last.click()
    shows(body, "no failure is dated over 30 days")
    shows(body, "2031-01-01")
