"""The report of a large fleet: python benchmarks/report.py SCRATCH [AIRCRAFT [SYSTEMS]]

Nothing large is trained. The demo fleet is run, and its published tables are blown up: each system has a
copy of a demo system's models and scores, and made-up flights, features, records and forecasts. Every
series is noise, which compresses worst.
"""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import polars as pl
from fleets import brought_up
from playwright.sync_api import CDPSession, sync_playwright

from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.graph import JOBS
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate
from onwing.stages.runner import run_stage
from onwing.tables import TABLES
from onwing.worklist import PART

DAYS, FLIGHTS_A_DAY, HOURS_A_FLIGHT = 730, 3, 2.5
FLIGHTS = DAYS * FLIGHTS_A_DAY
# Each part's failures in that time. Each has an alert and a repair.
FAILURES = 4
START = datetime(2024, 1, 1, tzinfo=UTC)
DRAWN = """async () => {
    const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    do await frame(); while (document.body.ariaBusy !== "false");
}"""

random = np.random.default_rng(0)


def publish(
    fleet: Fleet, demo: Fleet, stage: str, system: str | None = None, **tables: Iterable[pl.DataFrame]
) -> None:
    """Publish a copy of the demo's stage, with some tables replaced."""
    model = system and demo.systems()[0]
    manifest, slot = demo.slot(stage, model).manifest(), fleet.slot(stage, system)
    shutil.copytree(demo.slot(stage, model).folder, slot.folder)
    for name, frames in tables.items():
        manifest.tables[name] = [slot.write(name, TABLES[name].conform(frame)) for frame in frames]
    if "systems" in tables:
        manifest.facts["systems"] = tables["systems"][0]["system"].to_list()
    manifest.recipe = Freshness(fleet, system).recipe(stage)
    slot.publish(manifest)


def like(sample: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Fill some rows out with the other columns of rows drawn from a sample."""
    drawn = sample.drop(rows.columns, strict=False)[random.integers(sample.height, size=rows.height)]
    return rows.hstack(drawn)


def noisy(rows: pl.DataFrame) -> pl.DataFrame:
    """Make up the estimates, so that no two rows are alike."""
    life, chance = random.uniform(5, 900, rows.height), random.random(rows.height) ** 4
    lower, upper = (life * random.uniform(*factors, rows.height) for factors in ((0.2, 1), (1, 2)))
    chances = {name: chance for name in rows.columns if name.startswith("probability")}
    return rows.with_columns(remaining=life, lower=lower, upper=upper, **chances)


def blow_up(demo: Fleet, folder: Path, aircraft: int, systems: int) -> None:
    shutil.copytree(demo.folder, folder, ignore=shutil.ignore_patterns("store", "input", "history"))
    fleet, sequence, model = Fleet.open(folder), pl.col("sequence"), demo.systems()[0]
    planes = pl.DataFrame({"aircraft_id": [f"OW-{number:03}" for number in range(1, aircraft + 1)]})
    places = pl.DataFrame({"system": [f"system {number:02}" for number in range(systems)], "position": ""})
    flights = planes.join(pl.DataFrame({"sequence": range(1, FLIGHTS + 1)}), how="cross")
    minutes = sequence * 1440 // FLIGHTS_A_DAY + pl.Series(random.integers(200, size=flights.height))
    start = START + pl.duration(minutes=minutes)
    flights = flights.with_columns(
        flight_id=pl.format("{}-{}", "aircraft_id", sequence),
        start=start,
        end=start + timedelta(hours=HOURS_A_FLIGHT),
        usage=sequence * HOURS_A_FLIGHT,
        date=start.dt.date(),
    )
    parts = planes.join(places, how="cross")
    flown = flights.select("aircraft_id", "sequence", "flight_id", "usage", time="end", as_of="end")
    events = pl.concat([parts] * FAILURES)
    events = events.with_columns(sequence=random.integers(1, FLIGHTS, events.height))
    events = events.join(flown, on=["aircraft_id", "sequence"]).with_columns(repair_sequence=sequence)

    def made(table: str, rows: pl.DataFrame, system: str | None = None) -> list[pl.DataFrame]:
        return [like(demo.table(table, system), rows)]

    publish(fleet, demo, "extract")
    records = {name: made(name, events) for name in ("failures", "removals")}
    dimensions = {name: made(name, planes) for name in ("aircraft", "reading_counts")}
    publish(fleet, demo, "star", flights=[flights], systems=made("systems", places), **records, **dimensions)
    publish(fleet, demo, "moments")
    catalog = demo.table("feature_catalog").filter(window="in flight")
    names = catalog.filter(pl.col("kind").is_in(["mean", "variance"]))["feature"].to_list()
    blocks = (
        block.select("aircraft_id", "flight_id").hstack(
            pl.DataFrame(random.normal(100, 5, (len(names), block.height)).T, names)
        )
        for block in flights.iter_slices(4000)
    )
    publish(fleet, demo, "features", features=blocks)

    lives = flown.filter(sequence > FLIGHTS - FLIGHTS // (FAILURES + 1))
    for system in places["system"]:
        own = parts.filter(system=system)
        horizons = own.join(pl.DataFrame({"horizon": fleet.settings.labels.horizons}), how="cross")
        for stage in JOBS["system"][:-1]:
            publish(fleet, demo, stage, system)
        tables = {
            name: made(name, rows, model) for name, rows in (("forecast", horizons), ("remaining_life", own))
        }
        publish(
            fleet, demo, "forecast", system, life_so_far=[noisy(own.join(lives, on="aircraft_id"))], **tables
        )

    # One forecast a day for each part and horizon.
    daily = flown.filter(sequence % FLIGHTS_A_DAY == 0).select("aircraft_id", "flight_id", "as_of")
    issued = demo.table("past_forecasts")
    past = (
        noisy(like(issued, days.join(places, how="cross").with_columns(horizon=horizon)))
        for days in daily.iter_slices(20_000)
        for horizon in fleet.settings.labels.horizons
    )
    lines = noisy(like(demo.table("worklist"), parts)).sort(pl.col("action") != "replace", *PART)
    publish(fleet, demo, "worklist", worklist=[lines], alerts=made("alerts", events), past_forecasts=past)


def write(folder: Path) -> None:
    """Time the stage with its gate. A first run on the demo pays for the imports."""
    run_stage(Fleet.open(folder.parent / "demo", quick=True), "report")
    for own in (folder.parent / "demo", folder):
        fleet, began, busy = Fleet.open(own, quick=True), time.perf_counter(), time.process_time()
        run_stage(fleet, "report")
        took = f"{time.perf_counter() - began:.1f} s ({time.process_time() - busy:.1f} s of CPU)"
        # Unlike getrusage's, this peak is not inherited from the parent.
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
        print(f"{own.name}: {fleet.report.stat().st_size / 1e6:.1f} MB in {took}, peak memory {peak:.2f} GB")


def read(fleet: Fleet) -> None:
    """Time each page until it is drawn and answers, in three new tabs, with the CPU time of the tab."""
    addresses = {"open": "", "first aircraft": "aircraft=OW-001", "next aircraft": "aircraft=OW-002"}
    addresses["a system"] = urlencode({"system": fleet.systems()[0]})
    times: dict[str, list[np.ndarray]] = {name: [] for name in addresses}
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for _ in range(3):
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable")
            for name, address in addresses.items():
                page.evaluate("document.body.ariaBusy = 'true'")
                began = clocks(session)
                page.goto(f"{fleet.report.as_uri()}#{address}")
                page.evaluate(DRAWN)
                times[name].append(clocks(session) - began)
            page.close()
    for name, own in times.items():
        print("{}, {}: {:.1f} s ({:.1f} s of CPU)".format(fleet.folder.name, name, *np.median(own, axis=0)))


def clocks(session: CDPSession) -> np.ndarray:
    metrics = {own["name"]: own["value"] for own in session.send("Performance.getMetrics")["metrics"]}
    return np.array([time.perf_counter(), metrics["ProcessTime"]])


def main(scratch: Path, aircraft: int = 500, systems: int = 20) -> None:
    if not (source := scratch / "input").exists():
        simulate(source, Simulation())
    demo, large = brought_up(source, scratch / "demo", "report"), scratch / "large"
    shutil.rmtree(large, ignore_errors=True)
    blow_up(demo, large, aircraft, systems)
    # In a process of its own, so that the peak of memory is the report's.
    code = "import report, sys; report.write(report.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, large], cwd=Path(__file__).parent, check=True)
    for fleet in (demo, Fleet.open(large)):
        read(fleet)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), *map(int, sys.argv[2:]))
