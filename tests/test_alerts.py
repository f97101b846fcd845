"""Raising alerts once, sending them once, and keeping what was advised."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest
from hand_made import at
from support import configure

from onwing.alerts import outcomes, raising, webhook
from onwing.alerts.journal import Journal
from onwing.errors import StoreError
from onwing.fleet import Fleet
from onwing.stages.runner import run_stage
from onwing.tables import TABLES
from onwing.tables.schema import TIME

PUMP = {"aircraft_id": "A", "system": "pump", "position": ""}


def test_a_part_alerts_once_at_each_level_until_it_clears_or_is_renewed():
    days = [
        "watch",
        "inspect",
        "watch",
        "inspect",
        "replace",
        "inspect",
        "not scored",
        "replace",
        "ok",
        "inspect",
    ]
    alerts = TABLES["alerts"].empty()
    for day, action in enumerate([*days, "inspect", "inspect"]):
        line = PUMP | {"action": action, "flight_id": str(day), "flight_start": at(day), "remaining": 1.0}
        lines = pl.DataFrame([line]).with_columns(renewed_at=pl.lit(at(10.5) if day >= 10 else None, TIME))
        alerts = raising.updated(alerts, lines, at(day))
    assert alerts["action", "flight_id", "closed_as"].rows() == [
        ("inspect", "1", "it cleared"),
        ("replace", "4", "it cleared"),
        ("inspect", "9", "it was renewed"),
        ("inspect", "10", None),
    ]
    assert alerts["alert_id"].n_unique() == 4


def test_the_track_record_scores_the_first_forecast_after_each_flight():
    issued = [("1", 0.8, 0), ("1", 0.1, 1), ("2", 0.6, 2), ("3", 0.4, 3), ("4", 0.9, 4)]
    forecasts = pl.DataFrame(
        PUMP
        | {"flight_id": flight, "probability": p, "issued_at": at(hour), "horizon": 20, "action": "inspect"}
        for flight, p, hour in issued
    )
    seen = [("1", 1, 20.0), ("2", 0, 20.0), ("3", 0, 10.0), ("4", 0, 0.0)]
    labels = pl.DataFrame(
        PUMP | {"flight_id": f, "horizon": 20, "observed": o, "exposure": e} for f, o, e in seen
    )
    record = outcomes.track_record(forecasts.lazy(), labels.lazy())
    assert record["forecasts", "followed", "predicted", "observed"].row(0) == pytest.approx(
        (4, 2.5, 1.6 / 2.5, 0.4)
    )


def test_a_journal_that_is_damaged_or_of_a_later_format_is_named(tmp_path, monkeypatch):
    journal, rows = Journal(tmp_path), pl.DataFrame({"a": [1]})
    with monkeypatch.context() as patch:
        patch.setattr("onwing.alerts.journal.JOURNAL_FORMAT", 2)
        journal.write("alerts", rows)
    with pytest.raises(StoreError, match="later release"):
        journal.read("alerts", rows.clear())
    (journal.folder / "alerts.parquet").write_bytes(b"PAR1")
    with pytest.raises(StoreError, match=r"alerts\.parquet is damaged"):
        journal.read("alerts", rows.clear())


@pytest.fixture
def hook(monkeypatch):
    """A webhook that answers with ``statuses`` in turn, and then with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            server.taken += body["alerts"] * (status == 200)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *ignored):
            pass

    monkeypatch.setattr(webhook, "RETRY", webhook.RETRY.new(backoff_factor=0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.taken, server.url = [], [], f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_alerts_are_retried_sent_once_and_kept(fleet_copy, hook, caplog):
    def night():
        fleet = Fleet.open(fleet_copy)
        run_stage(fleet, "worklist")
        return fleet

    configure(fleet_copy, alerts={"webhook": hook.url})
    hook.statuses = [503] * 4 + [302]
    night(), night()
    assert not hook.taken and not hook.statuses
    assert "answered 503" in caplog.text and "answered 302" in caplog.text

    hook.statuses = [500, 429]
    night()
    fleet = night()

    alerts = fleet.table("alerts")
    due = fleet.table("worklist").filter(pl.col("action").is_in(["replace", "inspect"]))
    assert [alert["alert_id"] for alert in hook.taken] == alerts["alert_id"].to_list()
    assert 0 < due.height == alerts.height
    assert (fleet_copy / "history/settings" / f"{alerts['settings'][0]}.json").is_file()
    assert (
        all(json.loads(inputs) for inputs in alerts["inputs"].drop_nulls())
        and not alerts["model"].has_nulls()
    )
    kept = [path for path in fleet_copy.rglob("*") if path.is_file() and path.name != "fleet.toml"]
    assert "s3cret" not in caplog.text and not any(b"s3cret" in path.read_bytes() for path in kept)


def test_an_as_of_run_sends_nothing(fleet_copy, hook, monkeypatch):
    configure(fleet_copy, alerts={"webhook": hook.url})
    monkeypatch.setattr(Fleet, "output", fleet_copy)
    fleet = Fleet.open(fleet_copy, "2100-01-01")
    run_stage(fleet, "worklist")
    assert fleet.table("alerts").height and not hook.taken
    assert "ok" not in fleet.table("worklist")["action"]
