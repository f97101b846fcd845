"""The ``onwing`` command. Each command imports what it needs itself, so that ``--help`` is instant."""

import atexit
import gc
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import onwing
from onwing.errors import InputError, OnwingError
from onwing.graph import STAGES
from onwing.pipelines import DEMO_FOLDER
from onwing.pipelines.terminal import printable, showing_progress, summary
from onwing.simulate import Simulation

if TYPE_CHECKING:
    from onwing.fleet import Fleet


def _not_blank(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    """A script's unset variable must not pass for an option that was left out."""
    if text is not None and not text.strip():
        raise click.BadParameter("it is empty.")
    return text


def _not_a_url(context: click.Context, argument: click.Parameter, folder: Path) -> Path:
    """It may hold a password, which must become neither a folder's name nor part of a message."""
    if re.match(r"[\w+]{2,}:/", folder.as_posix()):
        raise click.BadParameter("it should be the fleet's folder, not a URL.")
    return folder


_FOLDER = click.Path(file_okay=False, path_type=Path)
_fleet_folder = click.argument("folder", metavar="DIR", type=_FOLDER, callback=_not_a_url)
_as_of = click.option(
    "--as-of",
    metavar="TIME",
    callback=_not_blank,
    help="Use only what was known at this ISO time; kept under DIR/as-of.",
)
_system = click.option("--system", metavar="NAME", callback=_not_blank, help="Only this aircraft system.")


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with showing_progress():
                return super().invoke(context)
        except (BrokenPipeError, click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            if context.params["traceback"]:
                raise
            message = str(error)
            if not isinstance(error, OnwingError | OSError):
                message = (
                    f"A fault in onwing: {type(error).__name__}: {message}\n"
                    "`onwing --traceback COMMAND ...` shows where."
                )
            raise click.ClickException(printable(message)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(onwing.__version__, prog_name="onwing")
@click.option("--traceback", is_flag=True, help="On an error, show where in the code it arose.")
def main(traceback: bool) -> None:
    """Forecast which system on which aircraft is likely to fail, how sure that is, and why."""
    # Importing Dagster and Great Expectations makes many objects, which the collector would keep scanning.
    gc.set_threshold(100_000)
    # Collecting them as the process ends would take two seconds, and free nothing that matters.
    atexit.register(gc.freeze)


def _size(name: str, meaning: str, least: int = 1) -> Callable[[Any], Any]:
    default = getattr(Simulation, name.replace("-", "_"))
    return click.option(
        f"--{name}", type=click.IntRange(least), default=default, show_default=True, help=meaning
    )


@main.command()
@click.argument("folder", metavar="[DIR]", type=_FOLDER, default=DEMO_FOLDER)
def demo(folder: Path) -> None:
    """Simulate a fleet and run everything, with --quick.

    DIR is ./demo-fleet unless given.
    """
    from onwing.discovery import init_fleet
    from onwing.settings import SETTINGS_FILE
    from onwing.simulate import SIMULATION_FILE, writer

    if not (folder / SETTINGS_FILE).exists():
        click.echo(f"Simulating {Simulation.aircraft} aircraft in {folder / 'input'}", err=True)
        writer.simulate(folder / "input", Simulation())
        init_fleet(folder / "input", folder)
    elif not (folder / "input" / SIMULATION_FILE).exists():
        raise InputError(f"{folder} holds a fleet that is not the demo; choose another folder.")
    _run(folder, None, None, "report", quick=True)


@main.command()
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


@main.command()
@click.argument("source", type=click.Path())
@_fleet_folder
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


@main.command()
@_fleet_folder
@_system
@_as_of
@click.option("--until", type=click.Choice(list(STAGES)), default="report", help="Stop after this stage.")
@click.option(
    "--quick", is_flag=True, help="One repeat of cross-validation, not ten. The forecasts are the same."
)
@click.option("--retrain", is_flag=True, help="Train a challenger even if nothing calls for one.")
def run(folder: Path, system: str | None, as_of: str | None, until: str, quick: bool, retrain: bool) -> None:
    """Bring a fleet up to date, and write DIR/report.html."""
    _run(folder, system, as_of, until, quick, retrain=retrain)


@main.command()
@_fleet_folder
@_system
def rollback(folder: Path, system: str | None) -> None:
    """Put the previous champion back in use, and score with it.

    Without --system, every system that has an earlier champion goes back. The rollback holds until
    there is a new reason to train.
    """
    from onwing.fleet import Fleet
    from onwing.pipelines.rollback import roll_back_fleet

    fleet = Fleet.open(folder, quick=True)
    _summed_up(fleet, lambda: roll_back_fleet(fleet, system))


@main.command()
@_fleet_folder
@_system
@click.option("--quick", is_flag=True, help="One repeat of cross-validation, not ten.")
def study(folder: Path, system: str | None, quick: bool) -> None:
    """Compare every learner and resolution, in DIR/report.html.

    The fleet is brought up to date first. An interrupted study resumes where it stopped.
    """
    _run(folder, system, None, "report", quick, study=True)


@main.command()
@click.argument("path", metavar="FILE.h5", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--share",
    type=click.FloatRange(0, 1, min_open=True),
    default=1.0,
    show_default=True,
    help="Use this share of the rows, drawn at random. Start with 0.005 on a file of DS02's size.",
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="Of the splits and the learners.")
def paper(path: Path, share: float, seed: int) -> None:
    """Run the paper's protocol on N-CMAPSS, beside an honest one.

    Both predict remaining life from single readings. The paper's has hidden inputs, and holds back
    random rows. The honest one has only what can be measured, and holds out whole engines.
    """
    from onwing.study.readings import compare_protocols
    from onwing.study.readings_tables import describe

    click.echo(describe(compare_protocols(path, share, seed)))


def _run(
    folder: Path,
    system: str | None,
    as_of: str | None,
    until: str,
    quick: bool,
    study: bool = False,
    retrain: bool = False,
) -> None:
    from onwing.fleet import Fleet
    from onwing.pipelines.launch import run_fleet

    fleet = replace(Fleet.open(folder, as_of, quick), retrain="always" if retrain else "when due")
    _summed_up(fleet, lambda: run_fleet(fleet, system, until, study), study)


def _summed_up(fleet: "Fleet", work: Callable[[], list[str]], study: bool = False) -> None:
    """Do work that returns what went wrong, and show the results if it published any."""
    report = fleet.slot("report")
    before = report.manifest()
    problems = work()
    if report.manifest() != before:
        click.echo(summary(fleet, study))
    if problems:
        raise OnwingError("\n".join(problems))


@main.command()
@_fleet_folder
@click.argument("table")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A .csv, .parquet or .xlsx file."
)
@_system
@_as_of
def export(folder: Path, table: str, out: Path | None, system: str | None, as_of: str | None) -> None:
    """Write a published table as CSV, or to a file.

    TABLE is forecast, rules, scores, labels, features, moments, flights, rejects or another of the store's.
    """
    from onwing.export import export_file, write_csv
    from onwing.fleet import Fleet
    from onwing.freshness import warnings_about

    fleet = Fleet.open(folder, as_of)
    if system:
        fleet.find_system(system)
    # A reader that stops early, as `head` does, still needs the warnings.
    with suppress(BrokenPipeError):
        if out:
            export_file(fleet, table, out, system)
        else:
            write_csv(fleet, table, sys.stdout.buffer, system)
    for warning in warnings_about(fleet, table, system):
        click.echo(printable(f"Warning: {warning}"), err=True)
    sys.stdout.flush()


@main.command()
@_fleet_folder
@_as_of
def views(folder: Path, as_of: str | None) -> None:
    """Print SQL that opens the published tables in DuckDB."""
    from onwing.fleet import Fleet
    from onwing.views import view_script

    sys.stdout.buffer.write(view_script(Fleet.open(folder, as_of)).encode())


@main.command()
@_fleet_folder
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="On 127.0.0.1.")
def ui(folder: Path, port: int) -> None:
    """Serve the Dagster UI, run the nightly schedule, and score new flights."""
    from onwing.fleet import Fleet
    from onwing.pipelines.server import serve

    serve(Fleet.open(folder).folder, port)
