"""Writing a simulated fleet's input files, one aircraft at a time."""

import collections
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet

from onwing.errors import InputError
from onwing.progress import counting
from onwing.simulate import SIMULATION_FILE, Simulation
from onwing.simulate.aircraft import Aircraft
from onwing.simulate.design import Sensors
from onwing.sources.files import MAX_COLUMNS

_OWN_FILES = (
    *(f"{table}.csv" for table in ("aircraft", "flights", "failures", "removals", "messages")),
    "truth.parquet",
    "readings/OW-*.parquet",
)


def simulate(folder: Path, simulation: Simulation) -> None:
    """Write the input files into a folder that is new, empty, or holds an earlier simulation."""
    if simulation.sensors > MAX_COLUMNS - 2:
        raise InputError(f"At most {MAX_COLUMNS - 2:,} sensors can be read, not {simulation.sensors:,}.")
    marker = folder / SIMULATION_FILE
    if folder.exists() and any(folder.iterdir()) and not marker.exists():
        raise InputError(f"{folder} already holds other files; simulate into a new folder.")
    for pattern in _OWN_FILES:
        for path in folder.glob(pattern):
            path.unlink()
    (folder / "readings").mkdir(parents=True, exist_ok=True)
    marker.write_text(json.dumps(asdict(simulation)) + "\n", encoding="utf-8")

    sensors = Sensors.draw(simulation.sensors, np.random.default_rng([simulation.seed, 0]))
    tables: dict[str, list[pl.DataFrame]] = collections.defaultdict(list)
    for number in counting(range(1, simulation.aircraft + 1), "aircraft"):
        aircraft = Aircraft(number, simulation.flights, sensors, simulation.seed)
        for table, rows in aircraft.records():
            tables[table].append(rows)
        _write_readings(aircraft, folder / "readings" / f"{aircraft.id}.parquet")

    pl.concat(tables.pop("truth")).write_parquet(folder / "truth.parquet")
    for table, frames in tables.items():
        rows = pl.concat(frames)
        rows = rows.sort("time", maintain_order=True) if "time" in rows else rows
        rows.write_csv(folder / f"{table}.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")


def _write_readings(aircraft: Aircraft, path: Path) -> None:
    blocks = (frame.to_arrow() for frame in aircraft.readings())
    if (first := next(blocks, None)) is None:
        return
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=["aircraft_id"]) as writer:
        writer.write_table(first)
        for block in blocks:
            writer.write_table(block)
