"""What the sensors launch, and what a stage launched alone does, without a daemon."""

import time
from datetime import datetime
from types import SimpleNamespace

import dagster as dg
import pytest
from commands import TOO_LATE, add_row
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from support import configure, run
from warehouses import KINDS, Warehouse

from onwing.errors import GateError
from onwing.fleet import Fleet
from onwing.glance import glance
from onwing.pipelines import arrivals
from onwing.pipelines.assembly import definitions_for
from onwing.pipelines.automation import follow_up
from onwing.pipelines.jobs import COMMAND_LINE_TAG
from onwing.resources.fleet import FleetResource

REPORT = [("publish", None)]


@pytest.fixture
def history(tmp_path):
    with dg.DagsterInstance.local_temp(str(tmp_path), {"telemetry": {"enabled": False}}) as instance:
        yield instance


def add_run(history, job, status="SUCCESS", **fields):
    return history.add_run(dg.DagsterRun(job, status=dg.DagsterRunStatus(status), **fields))


def sensor(history, folder, which=follow_up):
    """Return a function that ticks the sensor, and returns the jobs and partitions that it asks for."""
    cursor = None

    def tick():
        nonlocal cursor
        resources = {"fleet": FleetResource(folder=str(folder))}
        result = which(dg.build_sensor_context(history, cursor, resources=resources))
        cursor = result.cursor or cursor
        return [(request.job_name, request.partition_key) for request in result.run_requests or ()]

    return tick


def test_each_system_follows_the_fleet_once_and_the_report_waits_for_them_all(history, finished):
    tick = sensor(history, finished.folder)
    add_run(history, "fleet")
    assert tick() == [("system", "bleed air"), ("system", "hydraulics")]
    slow = add_run(history, "system", "STARTED")
    add_run(history, "system")
    assert tick() == []
    history.report_run_failed(slow)
    add_run(history, "score", "STARTED")
    assert tick() == REPORT
    add_run(history, "publish")
    assert tick() == []


def test_the_sensor_leaves_the_command_lines_runs_alone(history, finished):
    add_run(history, "fleet", tags={COMMAND_LINE_TAG: "true"})
    assert sensor(history, finished.folder)() == []


def test_the_report_waits_between_the_waves_of_a_backfill(history, finished):
    tick = sensor(history, finished.folder)
    backfill = PartitionBackfill(
        "b", BulkActionStatus.REQUESTED, False, {}, 0.0, serialized_asset_backfill_data="{}"
    )
    history.add_backfill(backfill)
    add_run(history, "__ASSET_JOB")
    assert tick() == []
    history.update_backfill(backfill.with_status(BulkActionStatus.COMPLETED_FAILED))
    assert tick() == REPORT


def test_no_report_is_asked_for_without_a_current_forecast(history, fleet_copy):
    configure(fleet_copy, labels={"horizons": [10]})
    add_run(history, "__ASSET_JOB")
    assert sensor(history, fleet_copy)() == []


def test_partitions_follow_the_data(history, finished):
    history.add_dynamic_partitions("systems", ["gone"])
    sensor(history, finished.folder)()
    assert history.get_dynamic_partitions("systems") == ["bleed air", "hydraulics"]


def test_after_a_failed_gate_a_later_asset_alone_publishes_nothing(history, fleet_copy):
    add_row(fleet_copy, "failures", f"OW-001,hydraulics,{TOO_LATE}")
    with pytest.raises(GateError):
        run(fleet_copy, until="labels")
    slot = Fleet.open(fleet_copy).slot("forecast", "hydraulics")
    before = slot.manifest()
    history.add_dynamic_partitions("systems", ["hydraulics"])
    job = definitions_for(fleet_copy).resolve_job_def("system")
    result = job.execute_in_process(
        instance=history,
        partition_key="hydraulics",
        asset_selection=[dg.AssetKey("forecast")],
        raise_on_error=False,
    )
    assert "failed its gate" in result.failure_data_for_node("forecast").user_failure_data.description
    assert not result.get_asset_materialization_events() and slot.manifest() == before


def test_the_schedule_keeps_the_fleets_time_and_zone(fleet_copy):
    configure(fleet_copy, schedule={"cron": "30 4 * * *"}, source={"timezone": "Europe/Paris"})
    (nightly,) = definitions_for(fleet_copy).schedules
    assert (nightly.cron_schedule, nightly.execution_timezone) == ("30 4 * * *", "Europe/Paris")


@pytest.fixture
def launches(history, fleet_copy, monkeypatch):
    """Return a function that lets some seconds pass, and says whether ``arrivals`` then launches a run."""
    clock, tick = [time.time()], sensor(history, fleet_copy, arrivals.arrivals)
    monkeypatch.setattr(arrivals, "time", SimpleNamespace(time=lambda: clock[0]))

    def launches(seconds=5):
        clock[0] += seconds
        return bool(tick())

    # What came while the daemon was down is scored.
    assert [launches() for _ in range(3)] == [False, True, False]
    return launches


def test_a_file_is_scored_once_it_is_whole_and_a_burst_does_not_put_that_off(launches, fleet_copy):
    def grow(name):
        with (fleet_copy / "input/readings" / name).open("a") as file:
            file.write("more")
        return launches()

    assert not any(grow("slow.csv") for _ in range(8))
    assert [launches(), launches()] == [True, False]
    assert not any([grow(".hidden.csv"), grow("coming.csv.part"), launches()])
    assert [grow(f"{number}.csv") for number in range(4)] == [False, False, False, True]


def test_what_lands_during_a_run_is_scored_after_it_and_a_failure_is_tried_three_times(
    launches, history, fleet_copy
):
    going = add_run(history, "score", "STARTED")
    add_row(fleet_copy, "messages", "")
    assert not any(launches() for _ in range(2))
    history.report_run_failed(going)
    assert [launches(), launches()] == [True, False]
    assert [launches(s) for s in (60, 5, 300, 5, 1500, 10_000)] == [True, False, True, False, True, False]
    add_row(fleet_copy, "messages", "")
    assert [launches(), launches()] == [False, True]


@pytest.mark.parametrize("kind", KINDS)
def test_a_glance_tells_a_databases_new_flights_and_readings(kind, request):
    warehouse = Warehouse(kind, request)
    warehouse.execute(
        """CREATE TABLE flights (flight_id text, aircraft_id text, start timestamp, "end" timestamp);
        CREATE TABLE readings (aircraft_id text, time timestamp, egt float)"""
    )
    fleet, since = Fleet.open(warehouse.folder), datetime.fromisoformat("2026-03-01T00:00Z")
    stamps = [glance(fleet.folder, fleet.settings, since).stamp]
    for rows in (
        "readings VALUES ('A', '2026-03-02 08:30', 1)",
        "flights VALUES ('f', 'A', '2026-03-02 08:00', '2026-03-02 09:00')",
    ):
        warehouse.execute(f"INSERT INTO {rows}")
        stamps.append(glance(fleet.folder, fleet.settings, since).stamp)
    warehouse.table("flights")
    assert len(set(stamps)) == 3 and glance(fleet.folder, fleet.settings, since).stamp == stamps[-1]
