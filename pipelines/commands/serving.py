"""Commands that go on until they are stopped."""

from pathlib import Path

import click

from onwing.errors import SettingsError
from onwing.pipelines.commands.options import fleet_folder


@click.command()
@fleet_folder
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="On 127.0.0.1.")
def ui(folder: Path, port: int) -> None:
    """Serve the Dagster UI, run the nightly schedule, and score new flights."""
    from onwing.fleet import Fleet
    from onwing.pipelines.server import serve

    serve(Fleet.open(folder), port)


@click.command()
@fleet_folder
@click.option(
    "--slots",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="Steps at a time. Each takes up to compute.memory_gb.",
)
def worker(folder: Path, slots: int) -> None:
    """Do the steps of a fleet that runs on several machines.

    DIR must be the same shared folder, at the same path, on every machine.
    """
    from onwing.resources.servers import require_extra
    from onwing.settings import SETTINGS_FILE, load_settings

    if not (cluster := load_settings(folder).cluster):
        raise SettingsError(f"{folder / SETTINGS_FILE} has no [cluster], so its runs use no workers.")
    require_extra()
    from onwing.pipelines.cluster.worker import work_for

    click.get_current_context().exit(work_for(folder.absolute(), cluster, slots))
