"""Several machines, on one: real Redis and PostgreSQL on loopback, and workers in their own processes."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import dagster as dg
import postgres as database
import psutil
import pytest
import redis_server
from commands import ONWING, TOO_LATE, add_row, onwing
from polars.testing import assert_frame_equal
from support import configure, simulated_fleet
from test_incremental import rows

from onwing.fleet import Fleet
from onwing.graph import STAGES
from onwing.pipelines.home import instance_folder
from onwing.resources.workers import Roll
from onwing.settings.cluster import HISTORY_PASSWORD, REDIS_PASSWORD
from onwing.stages.runner import run_stage

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis's server is not installed")

PATIENCE = 600
# So that a small fleet has several blocks to share.
WORKER = (
    "import onwing.store.blocks as b; b.BLOCK_VALUES = 150_000; from onwing.pipelines.cli import main; main()"
)
COMPARED = (
    *("readings", "moments", "features", "labels", "models", "scores", "reliability", "life_checks"),
    *("backtest", "forecast", "remaining_life", "worklist"),
)


def wait_for(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@contextmanager
def process(*command):
    started = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    try:
        yield started
    finally:
        with suppress(ProcessLookupError):
            os.killpg(started.pid, signal.SIGKILL)
        started.communicate()


@dataclass
class Cluster:
    fleet: Fleet
    roll: Roll
    history: dg.DagsterInstance
    workers: dict
    redis: subprocess.Popen
    first: object = None

    def events(self, job=None, limit=None):
        runs = self.history.get_runs(dg.RunsFilter(job_name=job), limit=limit)
        return [entry for run in runs for entry in self.history.all_logs(run.run_id)]

    def started(self, **runs):
        """Return each step that a worker started, with that worker's name."""
        engine = [e for e in self.events(**runs) if e.dagster_event_type == dg.DagsterEventType.ENGINE_EVENT]
        found = [
            (e.step_key, e.dagster_event.engine_event_data.metadata.get("Celery worker")) for e in engine
        ]
        return [(step, worker.value) for step, worker in found if worker]

    def working(self, attempt):
        """Wait until the newest run has started so many steps, and return the last one's worker."""
        steps = wait_for(lambda: self.started(limit=1)[attempt - 1 :])
        return psutil.Process(self.workers[steps[0][1]].pid)

    @contextmanager
    def held_run(self):
        """Start a run whose first step waits for a lock, until the test releases it."""
        before = self.history.get_runs_count()
        with ExitStack() as lock, process(*ONWING, "run", self.fleet.folder, "--until", "extract") as run:
            lock.enter_context(self.fleet.turn())
            wait_for(lambda: self.history.get_runs_count() > before)
            yield run, lock.close


@pytest.fixture(scope="module")
def cluster(postgres, finished, tmp_path_factory):
    """A fleet that has run once, on two workers. After ``finished``, they need compile nothing."""
    folder, port = simulated_fleet(tmp_path_factory.mktemp("cluster") / "a fleet"), redis_server.free_port()
    postgres.execute("postgres", "CREATE DATABASE history")
    servers = {"redis": f"redis://127.0.0.1:{port}/1", "postgres": postgres.url("history")}
    configure(folder, cluster=servers | {"blocks_per_step": 1, "patience": "5s"})
    fleet = Fleet.open(folder)
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv(REDIS_PASSWORD, redis_server.PASSWORD)
        patch.setenv(HISTORY_PASSWORD, database.PASSWORD)
        redis = stack.enter_context(redis_server.running_redis(port))
        started = [stack.enter_context(process(sys.executable, "-c", WORKER, "worker", folder)) for _ in "ab"]
        history = stack.enter_context(dg.DagsterInstance.from_config(str(instance_folder(fleet))))
        names = [
            next(line for line in own.stderr if line.startswith("Worker ")).split()[1] for own in started
        ]
        roll = Roll(folder, fleet.settings.cluster)
        wait_for(lambda: roll.slots() == 2)
        yield Cluster(
            fleet, roll, history, dict(zip(names, started, strict=True)), redis, onwing("run", folder)
        )


@pytest.fixture
def other(cluster, tmp_path):
    """Another folder, with the same settings."""
    shutil.copy(cluster.fleet.folder / "fleet.toml", tmp_path)
    return tmp_path


def test_the_results_are_a_local_runs(cluster, fleet_copy):
    local = Fleet.open(fleet_copy)
    for system in local.systems():
        run_stage(local, "evaluate", system)
    for table in COMPARED:
        assert rows(local, table).height
        assert_frame_equal(rows(cluster.fleet, table), rows(local, table), check_exact=True)
    assert cluster.first.stdout.startswith("Worklist")
    assert "train for system 'hydraulics' ..." in cluster.first.stderr


def test_both_workers_share_the_shards_and_the_repeats_and_systems_run_together(cluster):
    steps = cluster.started()
    assert {worker for _, worker in steps} == set(cluster.workers)
    for stage in ("extract", "moments", "evaluate"):
        assert {f"{stage}.share_{stage}[{n}_of_2]" for n in (1, 2)} <= {step for step, _ in steps}
    systems = cluster.history.get_run_records(dg.RunsFilter(job_name="system"))
    assert len(systems) == 2
    assert max(run.start_time for run in systems) < min(run.end_time for run in systems)
    checked = {
        e.dagster_event.event_specific_data.asset_key
        for e in cluster.events()
        if "Asset check 'gate'" in e.message
    }
    assert checked == set(map(dg.AssetKey, STAGES))


def test_no_password_is_kept_or_shown(cluster):
    texts = [cluster.first.output, dg.serialize_value(cluster.history.get_ref()), cluster.history.info_str()]
    texts += map(dg.serialize_value, [*cluster.events(), *cluster.history.get_runs()])
    files = [path for path in cluster.fleet.folder.rglob("*") if path.suffix in (".yaml", ".json", ".html")]
    texts += [path.read_text(encoding="utf-8") for path in files]
    assert not [text for text in texts if "p@ss" in text or "p%40ss" in text]


def test_a_failed_gate_stops_its_system_and_no_other(cluster):
    before = cluster.fleet.table("forecast", "hydraulics")
    add_row(cluster.fleet.folder, "failures", f"OW-001,hydraulics,{TOO_LATE}")
    result = onwing("run", cluster.fleet.folder, "--until", "train", "--quick", code=1)
    assert "Stage labels for system 'hydraulics' failed its gate" in result.stderr
    assert "train for system 'bleed air': unchanged" in result.stderr
    assert "Not executing" not in result.stderr
    assert sorted(step for step, _ in cluster.started(limit=2)) == ["labels", "labels", "train"]
    assert not [step for step, _ in cluster.started(job="fleet", limit=1) if "share" in step]
    assert cluster.fleet.table("forecast", "hydraulics").equals(before)


def test_a_run_as_of_a_time_keeps_its_results_and_its_history_apart(cluster):
    runs, flights = cluster.history.get_runs_count(), cluster.fleet.table("flights")
    middle = flights["end"].median().isoformat()
    onwing("run", cluster.fleet.folder, "--as-of", middle, "--until", "star")
    assert 0 < Fleet.open(cluster.fleet.folder, middle).table("flights").height < flights.height
    assert cluster.history.get_runs_count() == runs


def test_ctrl_c_kills_the_step_and_cancels_the_run(cluster):
    with cluster.held_run() as (run, _):
        (child,) = cluster.working(1).children()
        os.killpg(run.pid, signal.SIGINT)
        assert (run.communicate(timeout=PATIENCE)[1].strip(), run.returncode) == ("Aborted!", 1)
        wait_for(lambda: not child.is_running())
    assert cluster.history.get_runs(limit=1)[0].status == dg.DagsterRunStatus.CANCELED


def test_a_step_is_tried_again_when_its_process_is_killed_and_then_its_whole_worker(cluster):
    with cluster.held_run() as (run, release):
        cluster.working(1).children()[0].kill()
        os.killpg(cluster.working(2).pid, signal.SIGKILL)
        release()
        shown = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 0, shown
    assert "is tried again: its process was killed" in shown
    assert "is tried again: its worker has gone silent" in shown
    assert cluster.roll.slots() == 1


def test_a_worker_that_does_not_see_the_runs_files_says_so(cluster, monkeypatch, tmp_path):
    monkeypatch.setattr("onwing.pipelines.cluster.executor.run_mark", lambda folder, run: tmp_path / run)
    assert "does not see this run's files" in onwing("run", cluster.fleet.folder, code=1).stderr


def test_a_worker_of_another_release_gets_no_steps(cluster, monkeypatch):
    monkeypatch.setattr("onwing.__version__", "9.9")
    shown = onwing("run", cluster.fleet.folder, code=1).stderr
    assert "No worker is listening" in shown
    assert "gets no steps: it runs onwing 0." in shown and "this is onwing 9.9" in shown


def test_a_worker_with_another_polars_gets_no_steps(cluster, monkeypatch):
    monkeypatch.setattr("polars.__version__", "9.9")
    roll = Roll(cluster.fleet.folder, cluster.roll.cluster)
    assert not roll.fit() and "Polars 9.9" in roll.why_none()


def test_a_step_does_not_wait_for_ever_on_an_idle_worker_that_takes_nothing(cluster, monkeypatch):
    monkeypatch.setattr("onwing.__version__", "9.8")
    monkeypatch.setattr("onwing.resources.workers._SILENT_SECONDS", PATIENCE)
    monkeypatch.setattr("onwing.pipelines.cluster.executor.ATTEMPTS", 1)
    Roll(cluster.fleet.folder, cluster.roll.cluster).sign("deaf", 1, [])
    assert "no worker has taken it" in onwing("run", cluster.fleet.folder, code=1).stderr


def test_fleets_share_redis_but_not_a_history(cluster, other, postgres):
    assert "Give each fleet its own database" in onwing("run", other, code=1).stderr
    assert f"must have it at {other}" in Roll(other, cluster.roll.cluster).why_none()
    configure(other, cluster={"postgres": postgres.url()})
    own = Roll(other, Fleet.open(other).settings.cluster)
    assert (own.fit(), own.unfit()) == ([], [])
    assert own.prefix != cluster.roll.prefix


@pytest.mark.parametrize("variable", [REDIS_PASSWORD, HISTORY_PASSWORD])
@pytest.mark.parametrize("command", ["run", "worker"])
def test_a_wrong_password_is_named_but_not_shown(cluster, monkeypatch, command, variable):
    monkeypatch.setenv(variable, "not-the-one")
    shown = onwing(command, cluster.fleet.folder, code=1).stderr
    assert f"Set its password in {variable}" in shown and "not-the-one" not in shown


def test_a_server_that_is_down_and_a_missing_extra_are_said_plainly(other, monkeypatch):
    configure(other, cluster={"postgres": f"postgresql://me@127.0.0.1:{redis_server.free_port()}/history"})
    assert "/history cannot be used: connection to server" in onwing("run", other, code=1).stderr
    monkeypatch.setitem(sys.modules, "dagster_celery", None)
    for command in ("run", "ui", "worker"):
        assert "needs the extra `cluster`" in onwing(command, other, code=1).stderr


@pytest.mark.parametrize(
    ("key", "url", "message"),
    [
        ("redis", "redis://:hunter2@host/0", f"set it in the environment variable {REDIS_PASSWORD}"),
        ("redis", "redis://host/0?password=hunter2", "it holds a password"),
        ("redis", "hunter2@host:6379", "it is not a URL such as redis://"),
        ("postgres", "postgresql://me:hunter2@host/db", f"the environment variable {HISTORY_PASSWORD}"),
        ("postgres", "host=db password=hunter2", "it is not a URL such as postgresql://"),
    ],
)
def test_the_settings_hold_no_password(other, key, url, message):
    configure(other, cluster={key: url})
    shown = onwing("run", other, code=1).stderr
    assert message in shown and "hunter2" not in shown


def test_a_run_fails_cleanly_when_redis_dies_under_it(cluster):
    with cluster.held_run() as (run, _):
        wait_for(lambda: any(worker.tasks for worker in cluster.roll.fit()))
        cluster.redis.kill()
        shown = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 1
    assert shown.startswith(f"Error: Redis at {cluster.roll.cluster.redis} cannot be reached"), shown
    assert cluster.history.get_runs(limit=1)[0].is_failure
    assert "cannot be reached" in onwing("run", cluster.fleet.folder, code=1).stderr
