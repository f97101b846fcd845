"""Running the ``onwing`` command in tests, and changing the input that it reads."""

import sys

import connections
import polars as pl
from click.testing import CliRunner

from onwing.pipelines.cli import main

ONWING = [sys.executable, "-c", "from onwing.pipelines.cli import main; main()"]

# Long after the last flight, which fails the gate of that system's labels and no other.
TOO_LATE = "2031-01-01T00:00:00Z"


def onwing(*arguments, code=0):
    """Run a command in this process. An exception that would be a traceback is raised."""
    with connections.recording() as addresses:
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert not connections.beyond_loopback(addresses)
    assert result.exit_code == code, result.output
    assert "Traceback" not in result.output
    return result


def add_row(folder, table, row):
    with (folder / "input" / f"{table}.csv").open("a", encoding="utf-8") as file:
        file.write(f"{row}\n")


def use_awkward_systems(folder):
    """Name the systems like paths, and add one that has too few failures to be scored."""
    names = {"bleed air": "A/C bleed", "hydraulics": "../x"}
    for table in ("failures", "removals"):
        path = folder / "input" / f"{table}.csv"
        pl.read_csv(path, infer_schema=False).with_columns(pl.col("system").replace(names)).write_csv(path)
    add_row(folder, "failures", 'OW-002,"tyre | [main], é",2026-02-01T00:00:00Z')
    return ["../x", "A/C bleed", "tyre | [main], é"]
