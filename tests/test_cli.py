import io
import os
import shutil
import signal
import socket
import subprocess
import sys
from datetime import UTC, datetime

import dagster as dg
import openpyxl
import polars as pl
import pytest
from commands import ONWING, TOO_LATE, add_row, onwing, use_awkward_systems
from filelock import FileLock
from polars.testing import assert_frame_equal
from support import TINY, configure, dataset, simulated_fleet

from onwing.fleet import Fleet
from onwing.graph import JOBS, STAGES
from onwing.pipelines.home import dagster_home
from onwing.pipelines.jobs import from_command_line


@pytest.fixture
def new_fleet(fleet_copy):
    shutil.rmtree(fleet_copy / "store")
    (fleet_copy / "report.html").unlink()
    return fleet_copy


def rebuilt(result):
    """Return the stages that a run says it built."""
    return [line.removesuffix(" ...") for line in result.stderr.splitlines() if line.endswith(" ...")]


def stored(folder):
    """Return when each file of the store and the models was written, the worklist and the report aside."""
    paths = [*(folder / "store").rglob("*"), *(folder / "history/models").rglob("*")]
    paths = [path for path in paths if path.suffix in (".parquet", ".json")]
    return {path: path.stat().st_mtime_ns for path in paths if path.parent.name not in JOBS["publish"]}


def exported(folder, *arguments):
    return pl.read_csv(io.BytesIO(onwing("export", folder, *arguments).stdout_bytes))


def statuses(folder):
    with dg.DagsterInstance.from_config(str(folder / "dagster")) as instance:
        return [(run.job_name, run.status.value) for run in reversed(instance.get_runs())]


def test_demo_runs_everything_and_a_second_run_retrains_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny = type("Tiny", (), {"aircraft": TINY.aircraft, "__new__": lambda cls: TINY})
    monkeypatch.setattr("onwing.pipelines.commands.running.Simulation", tiny)
    first, folder = onwing("demo"), tmp_path / "demo-fleet"
    worst = exported(folder, "worklist").row(0, named=True)
    title, top, *_, last = first.stdout.splitlines()
    assert title.startswith("Worklist (simulated data): ")
    assert top.split()[:2] == [worst["action"], worst["aircraft_id"]]
    assert last == f"Report: {folder / 'report.html'}"
    assert statuses(folder) == [(job, "SUCCESS") for job in ("fleet", "system", "system", "publish")]

    before = stored(folder)
    second = onwing("run", folder, "--quick")
    assert rebuilt(second) == ["worklist", "report"]
    assert second.stdout.replace("Since the last run: no change.\n", "") == first.stdout
    assert stored(folder) == before


def test_until_and_system_limit_a_run(new_fleet):
    assert rebuilt(onwing("run", new_fleet, "--until", "star")) == ["extract", "star"]
    result = onwing("run", new_fleet, "--until", "labels", "--system", "HYDRAULICS")
    assert rebuilt(result) == ["moments", "features", "labels for system 'hydraulics'"]
    assert not (new_fleet / "report.html").exists()
    assert "has not been published" in onwing("export", new_fleet, "forecast", code=1).stderr

    result = onwing("run", new_fleet, "--quick", "--system", "hydraulics")
    assert "Note: bleed air has no current forecast" in result.stdout
    assert "'bleed air' has not run yet" in onwing("export", new_fleet, "forecast").stderr
    assert set(exported(new_fleet, "forecast")["system"]) == {"hydraulics"}


def test_a_run_keeps_its_options_and_what_the_ui_needs_to_re_execute_it(new_fleet):
    onwing("run", new_fleet, "--until", "extract", "--quick")
    with dg.DagsterInstance.from_config(str(dagster_home(new_fleet))) as history:
        (run,) = history.get_runs()
    assert from_command_line(run) and run.run_config["resources"]["fleet"]["config"]["quick"]
    assert run.remote_job_origin.location_name == "onwing.pipelines.definitions"


def test_a_full_run_after_a_quick_one_changes_only_the_scores(fleet_copy):
    forecast, scores = (exported(fleet_copy, table) for table in ("forecast", "scores"))
    result = onwing("run", fleet_copy, "--system", "hydraulics")
    assert "evaluate for system 'hydraulics'" in rebuilt(result)
    assert not [stage for stage in rebuilt(result) if stage.startswith("train")]
    assert_frame_equal(exported(fleet_copy, "forecast"), forecast, check_exact=True)
    assert not exported(fleet_copy, "scores").equals(scores)
    assert not rebuilt(onwing("run", fleet_copy, "--quick", "--system", "hydraulics", "--until", "forecast"))


def test_as_of_writes_beside_the_current_results(fleet_copy):
    before, page = stored(fleet_copy), (fleet_copy / "report.html").read_bytes()
    result = onwing(
        "run", fleet_copy, "--quick", "--system", "hydraulics", "--as-of", "2026-02-20T01:00+01:00"
    )
    assert str(fleet_copy / "as-of/2026-02-20T000000Z/report.html") in result.stdout
    assert stored(fleet_copy) == before and (fleet_copy / "report.html").read_bytes() == page
    now, then = (
        exported(fleet_copy, "model_versions", "--system", "hydraulics", *as_of)
        for as_of in ([], ["--as-of", "2026-02-20"])
    )
    assert now["version"].item() == then["version"].item() == 1 and now["flights"][0] > then["flights"][0]
    cut = datetime(2026, 2, 20, tzinfo=UTC)
    for table, column in (("flights", "end"), ("forecast", "as_of")):
        then, now = exported(fleet_copy, table, "--as-of", "2026-02-20"), exported(fleet_copy, table)
        assert datetime.fromisoformat(then[column].max()) <= cut < datetime.fromisoformat(now[column].max())


def test_a_system_that_fails_its_gate_is_named_and_the_others_go_on(fleet_copy):
    last_good = exported(fleet_copy, "forecast", "--system", "bleed air")
    add_row(fleet_copy, "failures", f"OW-001,bleed air,{TOO_LATE}")
    result = onwing("run", fleet_copy, "--quick", code=1)
    assert "Stage labels for system 'bleed air' failed its gate" in result.stderr
    assert "table failures: expected that no failure is dated over 30 days after" in result.stderr
    assert "aircraft_id=OW-001, system=bleed air, time=2031-01-01" in result.stderr
    assert "Note: bleed air has no current forecast" in result.stdout
    assert [status for _, status in statuses(fleet_copy)] == ["SUCCESS", "FAILURE", "SUCCESS", "SUCCESS"]

    assert_frame_equal(exported(fleet_copy, "forecast", "--system", "bleed air"), last_good)
    assert "Warning: forecast is not current" in onwing("export", fleet_copy, "forecast").stderr
    assert not onwing("export", fleet_copy, "forecast", "--system", "hydraulics").stderr


def test_a_failed_gate_of_the_fleet_leaves_the_last_good_results(fleet_copy):
    page, flights = (fleet_copy / "report.html").read_bytes(), exported(fleet_copy, "flights")
    add_row(fleet_copy, "flights", "OW-001,backwards,2026-03-20T10:00:00Z,2026-03-20T09:00:00Z")
    result = onwing("run", fleet_copy, "--quick", code=1)
    assert "failed its gate" in result.stderr and "flight_id=backwards" in result.stderr
    assert not result.stdout
    assert (fleet_copy / "report.html").read_bytes() == page
    assert_frame_equal(exported(fleet_copy, "flights"), flights)

    # A reader that has gone, as `head` does, is still warned.
    reader, writer = os.pipe()
    os.close(reader)
    command = [*ONWING, "export", fleet_copy, "features"]
    piped = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=300)
    os.close(writer)
    assert piped.stderr.startswith("Warning: features is not current") and piped.stderr.count("\n") == 1


def test_a_system_name_never_becomes_a_path(tmp_path):
    folder = simulated_fleet(tmp_path / "a fleet #1, 100% é", TINY)
    systems = use_awkward_systems(folder)
    result = onwing("run", folder, "--quick")
    assert f"Note: {systems[2]} is not scored" in result.stdout
    for system in systems:
        assert set(exported(folder, "forecast", "--system", system)["system"]) == {system}
    assert list(folder.parent.iterdir()) == [folder]
    assert not [path for path in folder.rglob("*") if path.name in ("x", "A", "C bleed")]


def test_nasas_engines_run_from_init_to_the_report(tmp_path):
    """Twenty of the training engines are enough to learn from."""
    lines = dataset("cmapss/train_FD001.txt").read_text().splitlines(keepends=True)
    (tmp_path / "train_FD001.txt").write_text("".join(line for line in lines if int(line.split()[0]) <= 20))
    for name in ("test", "RUL"):
        shutil.copy(dataset(f"cmapss/{name}_FD001.txt"), tmp_path)
    onwing("init", tmp_path / "train_FD001.txt", tmp_path / "fleet")
    configure(tmp_path / "fleet", training={"folds": 3})
    result = onwing("run", tmp_path / "fleet", "--quick")
    assert exported(tmp_path / "fleet", "remaining_life")["upper"].max() == 125
    assert "within 50 cycles" in result.stdout
    assert "test-100" in (tmp_path / "fleet/report.html").read_text(encoding="utf-8")
    forecast = exported(tmp_path / "fleet", "forecast")
    assert sorted(forecast.select("aircraft_id", "horizon").rows()) == sorted(
        (f"test-{number}", horizon) for number in range(1, 101) for horizon in (20, 50)
    )
    assert forecast["probability"].is_between(0, 1, closed="both").all(ignore_nulls=False)


def test_simulate_and_init_make_a_fleet(tmp_path):
    onwing("simulate", tmp_path / "input", "--aircraft", 2, "--flights", 5, "--sensors", 3, "--seed", 1)
    assert "Next: onwing run" in onwing("init", tmp_path / "input", tmp_path / "fleet").stdout
    onwing("run", tmp_path / "fleet")
    assert exported(tmp_path / "fleet", "flights").height == 10
    assert exported(tmp_path / "fleet", "sensors").height == 3
    assert "not the demo" in onwing("demo", tmp_path / "fleet", code=1).stderr


def test_every_format_of_an_export_holds_the_same_rows(finished, tmp_path):
    for suffix in ("csv", "parquet", "xlsx"):
        assert not onwing("export", finished.folder, "forecast", "--out", tmp_path / f"f.{suffix}").output
    table = finished.table("forecast")
    assert_frame_equal(pl.read_parquet(tmp_path / "f.parquet"), table)
    assert (tmp_path / "f.csv").read_bytes() == onwing("export", finished.folder, "forecast").stdout_bytes
    assert pl.read_csv(tmp_path / "f.csv")["expected"].to_list() == table["expected"].to_list()
    header, *rows = openpyxl.load_workbook(tmp_path / "f.xlsx").active.values
    assert list(header) == table.columns
    assert [row[header.index("expected")] for row in rows] == pytest.approx(table["expected"].to_list())


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("run nowhere", 1, "onwing init SOURCE DIR"),
        ("ui nowhere", 1, "onwing init SOURCE DIR"),
        ("init nowhere other", 1, "nowhere does not exist"),
        ("init fleet/fleet.toml other", 1, "is not a C-MAPSS file"),
        ("simulate fleet", 1, "already holds other files"),
        ("simulate other --aircraft 0", 2, "--aircraft"),
        ("run fleet/fleet.toml", 2, "is a file"),
        ("run fleet --until never", 2, "'extract', 'star'"),
        ("run fleet --as-of yesterday", 1, "is not a time such as"),
        ("run fleet --as-of=", 2, "it is empty"),
        ("run fleet --system=", 2, "it is empty"),
        ("run fleet --system brakes --until star", 1, "The records name: bleed air, hydraulics"),
        ("export fleet forcast", 1, "Did you mean 'forecast'?"),
        ("export fleet flights --system brakes", 1, "There is no system 'brakes'"),
        ("export fleet forecast --as-of 2026-02-01", 1, "has not been published"),
        ("export fleet forecast --as-of=", 2, "it is empty"),
        ("export fleet forecast --out f.json", 1, "should end in .csv"),
        ("export fleet forecast --out nowhere/f.csv", 1, "does not exist"),
    ],
)
def test_a_mistake_gets_a_plain_message_and_writes_nothing(fleet_copy, monkeypatch, command, code, message):
    monkeypatch.chdir(fleet_copy.parent)
    result = onwing(*command.split(), code=code)
    assert message in result.stderr and not result.stdout
    assert list(fleet_copy.parent.iterdir()) == [fleet_copy]


@pytest.mark.parametrize("command", ["run", "ui"])
def test_a_wrong_schedule_is_refused(fleet_copy, command):
    configure(fleet_copy, schedule={"cron": "at two"})
    assert "schedule.cron: 'at two'" in onwing(command, fleet_copy, code=1).stderr


@pytest.mark.parametrize("name", ["why?not", "a%20b"])
def test_a_path_that_dagster_would_misread_is_refused(fleet_copy, name):
    folder = fleet_copy.rename(fleet_copy.with_name(name))
    assert "Rename the folder" in onwing("run", folder, code=1).stderr
    assert list(folder.parent.iterdir()) == [folder]


def test_a_damaged_history_is_set_aside(fleet_copy):
    (fleet_copy / "dagster/history").mkdir(parents=True)
    (fleet_copy / "dagster/history/runs.db").write_text("not a database" * 100)
    result = onwing("run", fleet_copy, "--system", "hydraulics", "--until", "train")
    assert "runs.db is damaged" in result.stderr
    assert "train for system 'hydraulics': unchanged" in result.stderr
    assert (fleet_copy / "dagster/history/runs.db.damaged").read_text().startswith("not a database")


def test_ui_refuses_a_port_in_use_and_a_second_daemon(fleet_copy):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert "Choose another with --port" in onwing("ui", fleet_copy, "--port", port, code=1).stderr
        with FileLock(dagster_home(fleet_copy) / "ui.lock"):
            assert "already serving" in onwing("ui", fleet_copy, "--port", port, code=1).stderr


def test_a_fault_in_onwing_has_no_traceback_unless_asked(new_fleet, monkeypatch):
    monkeypatch.setattr("onwing.stages.extract.build", lambda work: 1 / 0)
    result = onwing("run", new_fleet, code=1)
    assert "Stage extract stopped on a fault in onwing: ZeroDivisionError" in result.stderr
    monkeypatch.setattr(Fleet, "open", lambda *arguments: 1 / 0)
    assert "A fault in onwing: ZeroDivisionError" in onwing("run", new_fleet, code=1).stderr
    with pytest.raises(ZeroDivisionError):
        onwing("--traceback", "run", new_fleet)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_fails_and_the_next_one_takes_over(new_fleet, how):
    with subprocess.Popen(
        [*ONWING, "run", new_fleet],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline() == "extract ...\n"
        process.send_signal(getattr(signal, how))
        rest = process.stderr.read()
    assert process.returncode != 0
    assert rest.strip() == ("Aborted!" if how == "SIGINT" else "")
    onwing("run", new_fleet, "--until", "extract")
    assert statuses(new_fleet) == [("fleet", "FAILURE"), ("fleet", "SUCCESS")]


def test_help_lists_the_stages():
    assert "|".join(STAGES) in onwing("run", "--help").stdout
