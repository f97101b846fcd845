"""The ``onwing`` command, which shows every error as a plain message."""

import os
from typing import Any

import click

import onwing
from onwing.errors import OnwingError
from onwing.pipelines.commands.reading import export, views
from onwing.pipelines.commands.running import demo, paper, rollback, run, study
from onwing.pipelines.commands.serving import ui, worker
from onwing.pipelines.commands.starting import init, simulate
from onwing.pipelines.garbage import collect_seldom
from onwing.pipelines.terminal import printable, showing_progress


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


@click.group(
    cls=_Commands,
    commands=[demo, simulate, init, run, rollback, study, paper, export, views, ui, worker],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(onwing.__version__, prog_name="onwing")
@click.option("--traceback", is_flag=True, help="On an error, show where in the code it arose.")
def main(traceback: bool) -> None:
    """Forecast which system on which aircraft is likely to fail, how sure that is, and why."""
    collect_seldom()
    # Polars and Arrow would hand each block's memory back to the system, which must clear it for the next.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:3000")
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "3000")
