"""A tiny simulated fleet, the states that a night may start from, and what an undisturbed night gives."""

import functools
import json
import shutil
import threading
from dataclasses import dataclass
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
from support import configure

from faults import state
from faults.runs import Run
from onwing.discovery import init_fleet
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate

TINY = Simulation(aircraft=4, flights=110, sensors=3, seed=0, systems=1)
NAMES = FIRST, RETRAINING, QUIET = "first", "retraining", "quiet"


class Webhook(HTTPServer):
    """``taken`` lists the ids of the alerts that it has been sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.taken += [alert["alert_id"] for alert in body["alerts"]]
            self.send_response(200)
            self.end_headers()

        def log_message(self, *ignored):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.taken = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


@dataclass
class Outcome:
    published: dict
    history: dict
    sent: list
    changes: list


class Night:
    """A run of the fleet in ``folder``, from the state that is kept in ``start``."""

    def __init__(self, name, folder, start, webhook):
        self.name, self.folder, self.webhook = name, folder, webhook
        self._start = shutil.copytree(folder, start)
        self.before = state.published(folder)

    def reset(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self._start, self.folder)
        self.webhook.taken.clear()

    def outcome(self, ended):
        assert ended.code == 0, f"the run failed: {ended.output}"
        found = state.published(self.folder), state.history(self.folder)
        return Outcome(*found, list(self.webhook.taken), ended.changes)

    @functools.cached_property
    def undisturbed(self):
        """What one run gives, and what a second gives after it: the same, with nothing marked as new."""
        self.reset()
        return [self.outcome(Run(self.folder).ended()) for _ in range(2)]


def prepare(scratch, disk, names):
    """Return nights by name. The fleet is on ``disk``, and all else is in ``scratch``."""
    whole, source, folder = scratch / "whole", scratch / "input", disk / "fleet"
    simulate(whole, TINY)
    failed = pl.read_csv(whole / "failures.csv", try_parse_dates=True)["time"].max()
    end = pl.read_csv(whole / "flights.csv", try_parse_dates=True)["end"].max()
    cuts = {RETRAINING: failed - timedelta(days=2), QUIET: end - timedelta(days=2)}
    assert cuts[QUIET] > failed

    _deliver(whole, source, cuts[RETRAINING])
    init_fleet(source, folder)
    webhook = Webhook()
    alerts = {"webhook": f"http://127.0.0.1:{webhook.server_port}"}
    configure(folder, training={"folds": 3}, labels={"horizons": [50]}, alerts=alerts)
    nights = {FIRST: Night(FIRST, folder, scratch / FIRST, webhook)}
    for name, cut in cuts.items():
        if name in names:
            _deliver(whole, source, cut)
            nights[FIRST].outcome(Run(folder).ended())
            nights[name] = Night(name, folder, scratch / name, webhook)
    _deliver(whole, source, end)
    return {name: nights[name] for name in names}


def _deliver(whole, source, until):
    """Bring the input up to a time. New readings come in new files."""
    (source / "readings").mkdir(parents=True, exist_ok=True)
    for name in ("aircraft.csv", "simulation.json"):
        shutil.copy(whole / name, source)
    for name, column in (
        ("flights", "end"),
        ("failures", "time"),
        ("removals", "time"),
        ("messages", "time"),
    ):
        rows = pl.read_csv(whole / f"{name}.csv", infer_schema=False)
        rows.filter(pl.col(column) <= f"{until:%FT%TZ}").write_csv(source / f"{name}.csv")
    readings = pl.read_parquet(whole / "readings").filter(pl.col("time") <= until)
    if earlier := sorted((source / "readings").iterdir()):
        readings = readings.filter(pl.col("time") > pl.read_parquet(earlier[-1])["time"].max())
    if readings.height:
        readings.write_parquet(source / "readings" / f"{until:%F}.parquet")
