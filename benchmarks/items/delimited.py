"""Reading and typing CSV readings with ISO times: one wide file, and many small ones."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Clock, Comparison, Peer, cached
from recorded import FIRST_DAY, times

OPTIONAL = True
# Files, and the rows and sensors of each.
SHAPES = {"small": [(1, 50_000, 100), (200, 60, 20)], "large": [(1, 500_000, 100), (2000, 60, 20)]}


def comparisons(size: str, seed: int, scratch: Path):
    for files, rows, sensors in SHAPES[size]:
        folder = cached(scratch / f"csv-{files}-{rows}-{seed}", partial(write, files, rows, sensors, seed))
        sides = {"Polars": with_polars, "DuckDB": with_duckdb}
        peers = [Peer(name, partial(summed, read, folder), None, same_sum) for name, read in sides.items()]
        shape = f"{files:,} x {rows:,} rows, {sensors} sensors"
        yield Comparison("CSV, one file at a time", shape, partial(summed, ours, folder), peers)


def write(files: int, rows: int, sensors: int, seed: int, folder: Path) -> None:
    rng = np.random.default_rng(seed)
    for number in range(files):
        values = {f"s{n}": rng.normal(100 * (n % 7), 10, rows).round(3) for n in range(sensors)}
        frame = pl.DataFrame({"aircraft_id": "OW-001", "time": times(FIRST_DAY + np.arange(rows)), **values})
        frame.write_csv(folder / f"{number}.csv", datetime_format="%FT%TZ")


def summed(reader, folder: Path, clock: Clock) -> float:
    read, paths = reader(), sorted(folder.iterdir())
    frames = clock(lambda: [frame for path in paths for frame in read(path)])
    return sum(pl.concat(frames).select(pl.col(pl.Float64).sum()).row(0))


def ours():
    from onwing.settings import Source, TableSource
    from onwing.sources.tabular import read_table

    where = TableSource(path=".")
    how = Source(readings=where)
    return lambda path: [batch.frame for batch in read_table(path, "readings", where, how, ())]


def with_polars():
    return lambda path: [pl.read_csv(path, schema_overrides={"time": pl.Datetime("us", "UTC")})]


def with_duckdb():
    import duckdb

    database = duckdb.connect().execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return lambda path: [pl.DataFrame(database.read_csv(str(path)).to_arrow_table())]


def same_sum(our_sum: float, its_sum: float) -> str:
    assert np.isclose(our_sum, its_sum, rtol=1e-12), (our_sum, its_sum)
    return "the same sum"
