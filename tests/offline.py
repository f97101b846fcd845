"""Watch every command, and the pages in a browser, for a connection beyond loopback.

It runs in a network namespace that has only loopback, so that an attempt is seen and goes nowhere.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import connections
import dagster as dg
from browsing import Report
from commands import ONWING
from playwright.sync_api import sync_playwright
from support import chromium, configure

from onwing.fleet import Fleet
from onwing.pipelines.home import dagster_home

PORT, PATIENCE = 3000, 900
UI = f"http://127.0.0.1:{PORT}"
UI_PAGES = (
    "overview",
    "runs",
    "assets",
    "assets/features",
    "asset-groups",
    "jobs",
    "automation",
    "deployment",
)
COMMANDS = (
    "simulate input --aircraft 4 --flights 110 --sensors 3",
    "init input fleet",
    "run fleet --quick",
    "study fleet --quick --system hydraulics",
    "export fleet forecast --out forecast.xlsx",
    "views fleet",
    "demo",
)


def main(folder):
    log, found = folder / "log", {}
    if not (tracing := connections.tracing(log)):
        sys.exit("This needs strace.")
    for command in COMMANDS:
        subprocess.run([*tracing, *ONWING, *command.split()], cwd=folder, check=True, capture_output=True)
        found[command.split()[0]] = connections.traced(log)
        if command.startswith("init"):
            # A schedule of every minute has the daemon launch runs while it is watched.
            configure(folder / "fleet", training={"folds": 3}, evaluation={"repeats": 1})
            configure(folder / "fleet", schedule={"cron": "* * * * *"})
    fleet = Fleet.open(folder / "fleet")
    with subprocess.Popen([*tracing, *ONWING, "ui", fleet.folder], stdout=subprocess.PIPE) as server:
        try:
            requests = _browse(fleet)
        finally:
            server.terminate()
            server.communicate()
    found["ui"] = connections.traced(log)

    outside = {url for url in requests if not url.startswith((f"{UI}/", f"ws{UI[4:]}/", f"blob:{UI}/"))}
    print(f"the UI's pages: {len(requests)} addresses, beyond loopback: {sorted(outside)}")
    for name, addresses in found.items():
        outside |= (beyond := connections.beyond_loopback(addresses))
        print(f"{name}: {len(addresses)} addresses, beyond loopback: {sorted(beyond)}")
    sys.exit(bool(outside))


def _browse(fleet):
    """Return what the UI's pages ask for. The report may ask for nothing."""
    deadline, requests = time.monotonic() + PATIENCE, set()
    with dg.DagsterInstance.from_config(str(dagster_home(fleet.folder))) as history:
        scheduled = dg.RunsFilter(tags={"dagster/schedule_name": "nightly"})
        while not (runs := [run for run in history.get_runs(scheduled) if run.is_success]):
            assert time.monotonic() < deadline, "the schedule launched no run"
            time.sleep(1)
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium()).new_context()
        report = Report(context.new_page(), fleet.report)
        for name in ("fleet", "systems", "quality"):
            report.visit(name)
        report.visit(aircraft="OW-001", system="hydraulics")
        report.visit(system="hydraulics")
        print("the report: no request")
        context.on("request", lambda request: requests.add(request.url))
        page = context.new_page()
        page.on("websocket", lambda channel: requests.add(channel.url))
        for name in (*UI_PAGES, f"runs/{runs[0].run_id}"):
            page.goto(f"{UI}/{name}", timeout=PATIENCE * 1000)
            page.get_by_role("link", name="Runs").first.wait_for(timeout=PATIENCE * 1000)
            page.wait_for_timeout(3000)
    return requests


if __name__ == "__main__":
    if sys.argv[1:] != ["inside"]:
        alone = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        sys.exit(subprocess.run([*alone, sys.executable, __file__, "inside"]).returncode)
    with tempfile.TemporaryDirectory(prefix="onwing-offline-") as name:
        main(Path(name))
