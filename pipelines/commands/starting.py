"""Commands that make input, or a fleet."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from onwing.pipelines.commands.options import fleet_folder
from onwing.pipelines.terminal import printable
from onwing.simulate import Simulation


def _size(name: str, meaning: str, least: int = 1) -> Callable[[Any], Any]:
    default = getattr(Simulation, name.replace("-", "_"))
    return click.option(
        f"--{name}", type=click.IntRange(least), default=default, show_default=True, help=meaning
    )


@click.command()
@click.argument("folder", metavar="DIR|FILE.h5", type=click.Path(path_type=Path))
@click.option("--rows", type=click.IntRange(1), help="For FILE.h5: readings in all, one a second.")
@_size("aircraft", "How many aircraft.")
@_size("flights", "Flights of each aircraft.")
@_size("sensors", "How many sensors.")
@_size("systems", "How many systems.")
@_size("per-minute", "Readings of each sensor in a minute.")
@_size("seed", "The same seed gives the same files.", least=0)
@_size("limit", "Remove every part on schedule at this age, in hours.")
@_size("early-removals", "Sound parts removed at random, per 1,000 hours.", least=0)
def simulate(folder: Path, rows: int | None, **sizes: int) -> None:
    """Write a simulated fleet's input files.

    FILE.h5 is written in N-CMAPSS's layout, and its defaults are the size of NASA's DS02:
    9 aircraft, about 72 flights each, 6.5 million rows, 2.5 GB.
    """
    from onwing.simulate import writer
    from onwing.sources.ncmapss_file import SUFFIXES

    if folder.suffix.lower() in SUFFIXES:
        _simulate_ncmapss(folder, rows, sizes)
    elif rows:
        raise click.UsageError("--rows is only for a FILE.h5.")
    elif folder.is_file():
        raise click.UsageError(f"{folder} is a file. Give a folder, or a name that ends in .h5.")
    else:
        writer.simulate(folder, Simulation(**sizes))
    click.echo(f"Wrote simulated input. Next: onwing init {folder} FLEET_DIR")


def _simulate_ncmapss(path: Path, rows: int | None, sizes: dict[str, int]) -> None:
    from onwing.simulate.ncmapss import EngineSimulation, simulate_ncmapss

    source = click.get_current_context().get_parameter_source
    given = {name: size for name, size in sizes.items() if source(name) != click.core.ParameterSource.DEFAULT}
    for name in given:
        if not hasattr(EngineSimulation, name):
            raise click.UsageError(f"--{name.replace('_', '-')} is not for a FILE.h5.")
    simulate_ncmapss(path, EngineSimulation(rows=rows, **given))


@click.command()
@click.argument("source", type=click.Path())
@fleet_folder
def init(source: str, folder: Path) -> None:
    """Write DIR/fleet.toml for a fleet's data.

    SOURCE is a folder of tables or of Garmin logs, a workbook, a C-MAPSS training file, an N-CMAPSS file,
    or a database: a SQLite or DuckDB file, or a URL such as postgresql://user@host/fleet.
    """
    from onwing.discovery import init_fleet

    findings = init_fleet(source, folder)
    lines, path = findings.describe(), folder / "fleet.toml"
    if findings.to_do:
        lines += [f"Wrote {path}. Settle these lines in it:", *(f"  {line}" for line in findings.to_do)]
        lines.append(f"Then: onwing run {folder}")
    else:
        lines.append(f"Wrote {path}. Next: onwing run {folder}")
    click.echo(printable("\n".join(lines)))
