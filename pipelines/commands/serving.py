"""Commands that go on until they are stopped."""

from pathlib import Path

import click

from onwing.pipelines.commands.options import fleet_folder


@click.command()
@fleet_folder
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="On 127.0.0.1.")
def ui(folder: Path, port: int) -> None:
    """Serve the Dagster UI, run the nightly schedule, and score new flights."""
    from onwing.fleet import Fleet
    from onwing.pipelines.server import serve

    serve(Fleet.open(folder).folder, port)
