"""Raw files to features and labels: ``onwing run --until labels`` beside ``pipeline.sql``.

Each side is one process, timed from its start to its exit, with the input in the page cache and no
earlier output. ``onwing run`` is first run on a tiny fleet, which compiles its kernels.
"""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

import polars as pl
from answers import same_table
from harness import ONWING, Clock, Comparison, Peer, cached, run
from recorded import Recorded

VALUES = {"small": 50_000_000, "large": 1_000_000_000}
WARM_UP = Recorded(10_000_000, 0)
KEYS = {
    "features": ["flight_id"],
    "labels": ["flight_id", "system", "horizon"],
    "life_labels": ["flight_id", "system"],
}
SETTINGS = '[source.readings]\npath = "../readings"\n' + "".join(
    f'[source.{table}]\npath = "../{table}.parquet"\n' for table in ("flights", "failures", "removals")
)
BY_HAND = "import duckdb, os, sys; os.chdir(sys.argv[1]); duckdb.connect().execute(open(sys.argv[2]).read())"


def comparisons(size: str, seed: int, scratch: Path):
    fleet = Recorded(VALUES[size], seed)
    folder, tiny = (
        cached(scratch / f"pipeline-{each.name}", partial(write, each)) for each in (fleet, WARM_UP)
    )
    peers = [
        Peer("a tuned DuckDB script", partial(by_hand, folder, "pipeline.sql", list(KEYS)), 2, same_tables),
        Peer(
            "plain DuckDB, for the moments alone",
            partial(by_hand, folder, "pipeline_plain.sql", ["flight"]),
            None,
            same_flights,
        ),
    ]
    yield Comparison("Files to features and labels", fleet.describe(), partial(ours, folder, tiny), peers)


def write(fleet: Recorded, folder: Path) -> None:
    import pyarrow.parquet as pq

    for name, table in zip(
        ("flights", "failures", "removals"), (fleet.flights(), *fleet.records()), strict=True
    ):
        table.write_parquet(folder / f"{name}.parquet")
    (folder / "readings").mkdir()
    for own in fleet.readings():
        pq.write_table(
            own.drop("flight_id").to_arrow(), folder / "readings" / f"{own['aircraft_id'][0]}.parquet"
        )


def ours(folder: Path, tiny: Path, clock: Clock) -> dict[str, pl.DataFrame]:
    run(ONWING, "run", new_fleet(tiny), "--until", "labels")
    fleet = new_fleet(folder)
    into_page_cache(folder)
    clock.command(ONWING, "run", fleet, "--until", "labels")

    from onwing.fleet import Fleet

    tables = {name: Fleet.open(fleet).table(name).drop("position", "serial", strict=False) for name in KEYS}
    shutil.rmtree(fleet)
    return tables


def by_hand(folder: Path, script: str, tables: list[str], clock: Clock) -> dict[str, pl.DataFrame]:
    output = emptied(folder / "by_hand")
    into_page_cache(folder)
    clock.command(sys.executable, "-c", BY_HAND, folder, Path(__file__).with_name(script).absolute())
    return {name: pl.read_parquet(output / f"{name}.parquet") for name in tables}


def same_tables(ours: dict[str, pl.DataFrame], theirs: dict[str, pl.DataFrame]) -> str:
    return "; ".join(f"{name}: {same_table(ours[name], theirs[name], key)}" for name, key in KEYS.items())


def same_flights(ours: dict[str, pl.DataFrame], theirs: dict[str, pl.DataFrame]) -> str:
    wanted = theirs["flight"].select("flight_id", "^.* in flight$")
    recorded = ours["features"].join(wanted, on="flight_id", how="semi")
    return same_table(recorded.select(wanted.columns), wanted, ["flight_id"])


def new_fleet(folder: Path) -> Path:
    fleet = emptied(folder / "fleet")
    (fleet / "fleet.toml").write_text(SETTINGS)
    return fleet


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def into_page_cache(folder: Path) -> None:
    """Also finish what is being written, which would slow whichever side ran first."""
    for path in folder.glob("readings/*"):
        path.read_bytes()
    os.sync()
