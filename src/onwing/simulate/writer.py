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
from onwing.sources.limits import MAX_COLUMNS
from onwing.tables import TABLES

# These are in order of time across the fleet, as a real log is.
_LOGS = ("failures", "removals", "messages")
_OWN_FILES = (
    *(f"{table}.csv" for table in ("aircraft", "flights", *_LOGS)),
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
    schema = TABLES["input_truth"].empty().to_arrow().schema
    with pyarrow.parquet.ParquetWriter(folder / "truth.parquet", schema) as truth:
        for number in counting(range(1, simulation.aircraft + 1), "aircraft"):
            aircraft = Aircraft(number, sensors, simulation)
            tables = collections.defaultdict(list)
            for table, rows in aircraft.records():
                tables[table].append(rows)
            truth.write_table(TABLES["input_truth"].conform(pl.concat(tables.pop("truth"))).to_arrow())
            for table, frames in tables.items():
                _append(pl.concat(frames), folder / f"{table}.csv")
            _write_readings(aircraft, folder / "readings" / f"{aircraft.id}.parquet")

    for table in _LOGS:
        if (path := folder / f"{table}.csv").exists():
            log = pl.read_csv(path.read_bytes(), infer_schema=False)
            log.sort("time", maintain_order=True).write_csv(path)


def _append(rows: pl.DataFrame, path: Path) -> None:
    text = rows.write_csv(include_header=not path.exists(), datetime_format="%Y-%m-%dT%H:%M:%SZ")
    with path.open("ab") as file:
        file.write(text.encode())


def _write_readings(aircraft: Aircraft, path: Path) -> None:
    blocks = (frame.to_arrow() for frame in aircraft.readings())
    if (first := next(blocks, None)) is None:
        return
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=["aircraft_id"]) as writer:
        writer.write_table(first)
        for block in blocks:
            writer.write_table(block)
