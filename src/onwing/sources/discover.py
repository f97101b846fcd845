"""Looking at a fleet's files, and writing the ``fleet.toml`` that points at them."""

import contextlib
import itertools
import math
import re
import statistics
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
import tomli_w

from onwing.errors import InputError, SettingsError
from onwing.settings import SETTINGS_FILE, WHOLE_FLIGHT, Moments, Settings, Source, TableSource, microseconds
from onwing.simulate import SIMULATION_FILE
from onwing.simulate.design import UNITS as SIMULATED_UNITS
from onwing.sources import cmapss, ncmapss
from onwing.sources.cmapss import is_cmapss
from onwing.sources.files import SUFFIXES, is_visible, list_files, naming, passed_over
from onwing.sources.names import is_condition
from onwing.sources.ncmapss_file import MEASURED, is_hdf5, open_ncmapss
from onwing.sources.numbers import is_blank, looks_like_numbers
from onwing.sources.tabular import OPTIONAL, REQUIRED, read_table, table_cells
from onwing.store.files import write_text

# A window needs this many readings for its variance to say anything.
READINGS_PER_WINDOW = 4
# N-CMAPSS's test engines are read for this share of the dev engines' median life.
TEST_SHARE_OF_LIFE = 2 / 3


@dataclass
class Findings:
    """What was found. ``paths`` is by input table, or by the keys of a benchmark's section."""

    name: str
    paths: dict[str, Path]
    cmapss: bool = False
    simulated: bool = False
    required: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    resolutions: tuple[str, ...] = Moments().resolutions
    ncmapss: bool = False
    test_cycles: int | None = None
    notes: list[str] = field(default_factory=list)


def init_fleet(source: Path, folder: Path) -> Findings:
    """Write ``folder/fleet.toml`` for a folder of input tables, a C-MAPSS training file or N-CMAPSS."""
    source, folder = source.resolve(), folder.resolve()
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    if source.is_dir():
        findings = _look_at_tables(source, folder.name)
    else:
        findings = _look_at_ncmapss(source) if is_hdf5(source) else _look_at_cmapss(source)
    text, path = _render(findings, folder), folder / SETTINGS_FILE
    if path.exists() and path.read_bytes() != text.encode():
        raise SettingsError(
            f"{path} already exists, and is left as it is. Choose another folder, or delete it."
        )
    folder.mkdir(parents=True, exist_ok=True)
    write_text(path, text)
    return findings


def _look_at_cmapss(path: Path) -> Findings:
    if not is_cmapss(path):
        raise InputError(
            f"{path} is not a C-MAPSS file, which has 26 numbers a line. "
            "For tables in CSV or Parquet, give the folder that holds them."
        )
    words = re.findall(r"[a-z]+", path.stem.lower())
    if "test" in words and "train" not in words:
        raise InputError(
            f"{path.name} holds test engines, which do not run to failure; give the train_ file."
        )
    findings = Findings(
        re.sub(r"(?i)^train_", "", path.stem),
        {"train": path},
        True,
        simulated=True,
        conditions=[name for name in cmapss.SENSORS if is_condition(name)],
        units=cmapss.UNITS,
        resolutions=(WHOLE_FLIGHT,),
    )
    beside = {file.name.lower(): file for file in path.parent.iterdir()}
    for key, prefix in (("test", "test"), ("remaining_life", "rul")):
        file = beside.get(path.name.lower().replace("train", prefix, 1))
        if file in (None, path):
            break
        findings.paths[key] = file
    if "test" not in findings.paths:
        findings.notes.append("No test file lies beside it, so there are no engines to forecast.")
    return findings


def _look_at_ncmapss(path: Path) -> Findings:
    with open_ncmapss(path) as file:
        cycles = {split: file.cycles(split) for split in file.rows}
    dev, test = (cycles[split].unique("unit", keep="last") for split in ("dev", "test"))
    sensors = [name for group in MEASURED for name in file.names[group]]
    until = math.ceil(TEST_SHARE_OF_LIFE * statistics.median(dev["cycle"]))
    findings = Findings(
        f"{path.stem} (simulated by onwing)" if file.simulated else path.stem,
        {"path": path},
        # NASA's engines are simulated too.
        simulated=True,
        required=sensors,
        conditions=file.names["W"],
        units={name: unit for name, unit in ncmapss.UNITS.items() if name in sensors},
        ncmapss=True,
        test_cycles=until,
    )
    if file.simulated:
        findings.notes.append("This file was simulated by onwing, and is not NASA's.")
    if test.height:
        findings.notes.append(
            f"Test engines run to failure, so they are read and forecast at cycle {until} (test_cycles)."
        )
    else:
        findings.notes.append("It has no test engines, so there are no engines to forecast.")
    if ended := test.filter(pl.col("cycle") <= until)["unit"].sort().to_list():
        findings.notes.append(
            f"Test units whose records end by then are forecast at their end: {', '.join(map(str, ended))}."
        )
    usual = cycles["test"].group_by("unit").agg(pl.col("rows").median()).sort("unit")
    seen = cycles["dev"]["rows"]
    if unlike := usual.filter(~pl.col("rows").is_between(seen.min(), seen.max()))["unit"].to_list():
        findings.notes.append(
            "Test units that mostly fly shorter or longer than any dev engine does, so that their wear may "
            f"be misread and their forecasts too low: {', '.join(map(str, unlike))}."
        )
    return findings


def _look_at_tables(folder: Path, name: str) -> Findings:
    findings = Findings(name, {}, simulated=(folder / SIMULATION_FILE).is_file())
    for path in sorted(folder.iterdir()):
        table = path.stem.lower()
        if not is_visible(path.name):
            continue
        if not (path.is_dir() or path.suffix.lower() in SUFFIXES):
            if table.split(".")[0] in REQUIRED:
                findings.notes.append(f"{path.name} is not named .csv, .tsv or .parquet, and is not used.")
        elif table not in REQUIRED or (table == "truth" and not findings.simulated):
            findings.notes.append(f"{path.name} is not named like an input table, and is not used.")
        elif table in findings.paths:
            raise InputError(
                f"{findings.paths[table]} and {path.name} could both be the {table}; move one away."
            )
        else:
            findings.paths[table] = path
    if not findings.paths and not findings.notes:
        example = next((path for path in sorted(folder.glob("*.txt")) if path.name.startswith("train")), None)
        hint = f" For C-MAPSS, give a training file, such as {example}." if example else ""
        raise InputError(f"{folder} holds no CSV or Parquet file.{hint}")
    for table in ("flights", "readings", "failures"):
        if table not in findings.paths:
            findings.notes.append(f"No {table} table was found: give its path under [source.{table}].")
    for table, path in findings.paths.items():
        try:
            findings.notes += passed_over(path)
            if table == "readings":
                _look_at_readings(findings)
            else:
                _look_at_columns(findings, table)
        except InputError as error:
            findings.notes.append(str(error))
    return findings


def _look_at_columns(findings: Findings, table: str) -> None:
    """An optional column under another name would otherwise be missed without a word."""
    path = list_files(findings.paths[table])[0]
    with naming(path):
        batch = next(table_cells(path, table, {}), None)
    names = batch.frame.columns if batch else []
    unused = [name for name in names if name not in REQUIRED[table] + OPTIONAL.get(table, ())]
    if unused and table != "aircraft":
        findings.notes.append(f"{path.name} has columns that are not used: {', '.join(map(repr, unused))}.")


def _look_at_readings(findings: Findings) -> None:
    """Find the sensors and the sampling rate in the first rows of the readings."""
    for path in list_files(findings.paths["readings"]):
        with naming(path):
            cells = next(
                (batch.frame for batch in table_cells(path, "readings", {}) if batch.frame.height), None
            )
        if cells is not None:
            break
    else:
        return
    for column in cells.drop("aircraft_id", "time"):
        filled = column.filter(~is_blank(column))
        if len(filled) and not looks_like_numbers(filled):
            findings.ignore.append(column.name)
            findings.notes.append(
                f"The readings' column {column.name!r} does not hold numbers, and is ignored."
            )

    readings = _first_readings(path, tuple(findings.ignore))
    sensors = [column.name for column in readings.drop("aircraft_id", "time")]
    findings.required = [name for name in sensors if readings[name].is_finite().any()]
    findings.conditions = [name for name in findings.required if is_condition(name)]
    if findings.simulated:
        findings.units = {name: unit for name, unit in SIMULATED_UNITS.items() if name in sensors}
    for name in cells.columns:
        if name not in (*readings.columns, *findings.ignore):
            findings.notes.append(f"The readings' column {name!r} is named like an id, and is not a sensor.")
    steps = (
        readings.sort("time")
        .select(pl.col("time").diff().over("aircraft_id").dt.total_microseconds())
        .to_series()
    )
    if isinstance(step := steps.filter(steps > 0).median(), float):
        findings.resolutions = tuple(
            name
            for name in findings.resolutions
            if name == WHOLE_FLIGHT or microseconds(name) >= READINGS_PER_WINDOW * step
        )


def _first_readings(path: Path, ignore: tuple[str, ...]) -> pl.DataFrame:
    """Only which cells are filled, and the steps between times, matter: any way that reads will do."""
    where = TableSource(path=".")

    def read(**how: Any) -> pl.DataFrame:
        batches = read_table(path, "readings", where, Source(flights=where, readings=where, **how), ignore)
        return next(batch.frame for batch in batches if batch.rows)

    for order, mark in itertools.product(("day-first", "month-first"), (None, ".")):
        with contextlib.suppress(InputError):
            return read(date_order=order, decimal=mark)
    return read()


def _render(findings: Findings, folder: Path) -> str:
    def toml(value: object) -> str:
        if isinstance(value, list | tuple) and len(inline := f"[{', '.join(map(toml, value))}]") < 90:
            return inline
        return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["toml"] = toml
    template = resources.files(__package__).joinpath("fleet.toml.jinja").read_text(encoding="utf-8")
    # Files inside the fleet's folder move with it.
    paths = {
        key: (p.relative_to(folder) if p.is_relative_to(folder) else p).as_posix()
        for key, p in findings.paths.items()
    }
    defaults = Settings.model_construct(source=Source.model_construct())
    return environment.from_string(template).render(found=findings, paths=paths, defaults=defaults)
