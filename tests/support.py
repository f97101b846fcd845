"""Small fleets for tests, and running them through the library."""

import os
import shutil
import tomllib
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
import tomli_w

from onwing.discovery import init_fleet
from onwing.fleet import Fleet
from onwing.graph import STAGES
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate
from onwing.stages.runner import run_stage

SMALL = Simulation(aircraft=8, flights=140, sensors=7, seed=3)
# About the least that has both its systems scored.
TINY = Simulation(aircraft=4, flights=110, sensors=3)


def simulated_fleet(folder, simulation=SMALL):
    """Make a fleet that has not run yet, with its input in ``folder/input``."""
    simulate(folder / "input", simulation)
    init_fleet(folder / "input", folder)
    configure(folder, training={"folds": 4}, evaluation={"repeats": 2})
    return folder


def configure(folder, **sections):
    """Set keys in sections of a fleet's settings."""
    path = folder / "fleet.toml"
    settings = tomllib.loads(path.read_text(encoding="utf-8"))
    for name, keys in sections.items():
        settings.setdefault(name, {}).update(keys)
    path.write_text(tomli_w.dumps(settings), encoding="utf-8")


def run(folder, until="report", as_of=None):
    """Run the stages in order without Dagster, quickly. The first failure is raised."""
    fleet = Fleet.open(folder, as_of, quick=True)
    for stage in STAGES:
        for system in fleet.partitions(stage):
            run_stage(fleet, stage, system)
        if stage == until:
            break
    return fleet


def dataset(name):
    if not (root := os.environ.get("ONWING_DATASETS")):
        pytest.skip("ONWING_DATASETS does not name the folder of public data")
    return Path(root, name)


def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    return path


def next_flight(fleet, days=1):
    """Fly OW-001's last flight again, so many days after the fleet's last, and return its end."""
    flights, folder = fleet.table("flights"), fleet.folder / "input"
    last = flights.filter(aircraft_id="OW-001").row(-1, named=True)
    later = flights["end"].max() - last["end"] + timedelta(days=days)
    start, end = last["start"] + later, last["end"] + later
    readings = pl.read_parquet(sorted((folder / "readings").glob("OW-001*")))
    readings.filter(pl.col("time") >= last["start"]).with_columns(pl.col("time") + later).write_parquet(
        folder / "readings" / f"OW-001_{end:%j}.parquet"
    )
    rows = pl.read_csv(folder / "flights.csv", infer_schema=False)
    new = {
        "flight_id": f"{end:%j}",
        "aircraft_id": "OW-001",
        "start": f"{start:%FT%TZ}",
        "end": f"{end:%FT%TZ}",
    }
    pl.concat([rows, pl.DataFrame(new)], how="diagonal").write_csv(folder / "flights.csv")
    return end
