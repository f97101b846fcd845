"""Looking at a fleet's files, and writing the ``fleet.toml`` that points at them."""

import re
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

import jinja2
import polars as pl
import tomli_w

from onwing.errors import InputError, SettingsError
from onwing.settings import SETTINGS_FILE, WHOLE_FLIGHT, Moments, Settings, Source, TableSource, microseconds
from onwing.simulate import SIMULATION_FILE
from onwing.sources.cmapss import is_cmapss
from onwing.sources.files import SUFFIXES, list_files, naming
from onwing.sources.numbers import is_blank
from onwing.sources.tabular import REQUIRED, read_table, table_cells
from onwing.store.files import write_text

# A window needs this many readings for its variance to say anything.
READINGS_PER_WINDOW = 4


@dataclass
class Findings:
    """What was found. ``paths`` is by input table, or by the keys of ``[source.cmapss]``."""

    name: str
    paths: dict[str, Path]
    cmapss: bool = False
    simulated: bool = False
    required: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    resolutions: tuple[str, ...] = Moments().resolutions
    notes: list[str] = field(default_factory=list)


def init_fleet(source: Path, folder: Path) -> Findings:
    """Write ``folder/fleet.toml`` for a folder of input tables, or for a C-MAPSS training file."""
    source, folder = source.resolve(), folder.resolve()
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    findings = _look_at_tables(source, folder.name) if source.is_dir() else _look_at_cmapss(source)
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
    if re.match(r"test(?![a-z])", path.name, re.IGNORECASE):
        raise InputError(
            f"{path.name} holds test engines, which do not run to failure; give the train_ file."
        )
    findings = Findings(
        re.sub(r"(?i)^train_", "", path.stem),
        {"train": path},
        True,
        simulated=True,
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


def _look_at_tables(folder: Path, name: str) -> Findings:
    findings = Findings(name, {}, simulated=(folder / SIMULATION_FILE).is_file())
    for path in sorted(folder.iterdir()):
        table = path.stem.lower()
        if not (path.is_dir() or path.suffix.lower() in SUFFIXES) or path.name.startswith("."):
            continue
        if table not in REQUIRED or (table == "truth" and not findings.simulated):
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
    if "readings" in findings.paths:
        try:
            _look_at_readings(findings)
        except InputError as error:
            findings.notes.append(str(error))
    return findings


def _look_at_readings(findings: Findings) -> None:
    """Find the sensors and the sampling rate in the first rows of the readings."""
    where = TableSource(path=".")
    # Only the steps between times matter here, and either order of day and month gives those.
    how = Source(flights=where, readings=where, date_order="day-first")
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
        if len(filled) and not _holds_numbers(filled):
            findings.ignore.append(column.name)
            findings.notes.append(
                f"The readings' column {column.name!r} does not hold numbers, and is ignored."
            )

    readings = next(
        batch.frame
        for batch in read_table(path, "readings", where, how, tuple(findings.ignore))
        if batch.rows
    )
    sensors = [column.name for column in readings.drop("aircraft_id", "time")]
    findings.required = [name for name in sensors if readings[name].is_finite().any()]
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


def _holds_numbers(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return 2 * cells.str.contains(
            r"(?i)^\s*[-+\u2212]?([\d\s.,']+(e[-+]?\d+)?|nan|inf)\s*$"
        ).sum() >= len(cells)
    return cells.dtype.is_numeric() or cells.dtype == pl.Boolean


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
