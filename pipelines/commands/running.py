"""Commands that compute, and end with their results."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onwing.checks import aside
from onwing.errors import InputError, OnwingError
from onwing.graph import STAGES
from onwing.pipelines import DEMO_FOLDER
from onwing.pipelines.commands.options import FOLDER, as_of_option, fleet_folder, system_option
from onwing.pipelines.terminal import summary
from onwing.simulate import Simulation

if TYPE_CHECKING:
    from onwing.fleet import Fleet


@click.command()
@click.argument("folder", metavar="[DIR]", type=FOLDER, default=DEMO_FOLDER)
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


@click.command()
@fleet_folder
@system_option
@as_of_option
@click.option("--until", type=click.Choice(list(STAGES)), default="report", help="Stop after this stage.")
@click.option(
    "--quick", is_flag=True, help="One repeat of cross-validation, not ten. The forecasts are the same."
)
@click.option("--retrain", is_flag=True, help="Train a challenger even if nothing calls for one.")
def run(folder: Path, system: str | None, as_of: str | None, until: str, quick: bool, retrain: bool) -> None:
    """Bring a fleet up to date, and write DIR/report.html."""
    _run(folder, system, as_of, until, quick, retrain=retrain)


@click.command()
@fleet_folder
@system_option
def rollback(folder: Path, system: str | None) -> None:
    """Put the previous champion back in use, and score with it.

    Without --system, every system that has an earlier champion goes back. The rollback holds until
    there is a new reason to train.
    """
    from onwing.fleet import Fleet
    from onwing.pipelines.rollback import roll_back_fleet

    fleet = Fleet.open(folder, quick=True)
    _summed_up(fleet, lambda: roll_back_fleet(fleet, system))


@click.command()
@fleet_folder
@system_option
@click.option("--quick", is_flag=True, help="One repeat of cross-validation, not ten.")
def study(folder: Path, system: str | None, quick: bool) -> None:
    """Compare every learner and resolution, in DIR/report.html.

    The fleet is brought up to date first. An interrupted study resumes where it stopped.
    """
    _run(folder, system, None, "report", quick, study=True)


@click.command()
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
    aside.start()
    from onwing.fleet import Fleet
    from onwing.pipelines.launch import run_fleet

    fleet = replace(Fleet.open(folder, as_of, quick), retrain="always" if retrain else "when due")
    if fleet.settings.cluster:
        aside.stop()  # The gates are judged on the workers.
    _summed_up(fleet, lambda: run_fleet(fleet, system, until, study), study)


def _summed_up(fleet: "Fleet", work: Callable[[], list[str]], study: bool = False) -> None:
    """Do work that returns what went wrong, and show the results if it published any."""
    report = fleet.slot("report")
    before = report.last_readable()
    problems = work()
    if report.last_readable() not in (before, None):
        click.echo(summary(fleet, study))
    if problems:
        raise OnwingError("\n".join(problems))
