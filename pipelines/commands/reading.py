"""Commands that read the published tables."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from onwing.pipelines.commands.options import as_of_option, fleet_folder, system_option
from onwing.pipelines.terminal import printable


@click.command()
@fleet_folder
@click.argument("table")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A .csv, .parquet or .xlsx file."
)
@system_option
@as_of_option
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


@click.command()
@fleet_folder
@as_of_option
def views(folder: Path, as_of: str | None) -> None:
    """Print SQL that opens the published tables in DuckDB."""
    from onwing.fleet import Fleet
    from onwing.views import view_script

    sys.stdout.buffer.write(view_script(Fleet.open(folder, as_of)).encode())
