"""The arguments and options that several commands take."""

import re
from pathlib import Path

import click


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


FOLDER = click.Path(file_okay=False, path_type=Path)
fleet_folder = click.argument("folder", metavar="DIR", type=FOLDER, callback=_not_a_url)
as_of_option = click.option(
    "--as-of",
    metavar="TIME",
    callback=_not_blank,
    help="Use only what was known at this ISO time; kept under DIR/as-of.",
)
system_option = click.option(
    "--system", metavar="NAME", callback=_not_blank, help="Only this aircraft system."
)
