"""One new day on two years of history, beside a rebuild, up to ``features``.

python benchmarks/incremental.py SCRATCH [AIRCRAFT [SENSORS [SECONDS_BETWEEN_READINGS]]]

The history is in one Parquet file for each aircraft, and each new day comes in a file of its own.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from onwing.fleet import Fleet
from onwing.graph import JOBS
from onwing.stages.runner import run_stage

DAYS, FLIGHTS_A_DAY, HOUR = 730, 2, 3_600_000_000
FIRST = 1_704_067_200_000_000
SETTINGS = "".join(
    f'[source.{table}]\npath = "{path}"\n'
    for table, path in {"flights": "flights.csv", "readings": "readings", "failures": "failures.csv"}.items()
)


def times(microseconds):
    return pl.Series(microseconds).cast(pl.Datetime("us", "UTC"))


def starts(days):
    return FIRST + np.add.outer(np.array(days) * 24, 6 + 6 * np.arange(FLIGHTS_A_DAY)).ravel() * HOUR


def readings(name, days, sensors, step, rng):
    moments = np.add.outer(starts(days), np.arange(0, 2 * HOUR, step * 1_000_000)).ravel()
    values = {f"s{i}": rng.normal(size=len(moments)).round(3) for i in range(sensors)}
    return pl.DataFrame({"aircraft_id": name, "time": times(moments), **values})


def write_records(folder, names, days):
    begun = starts(range(days))
    one = pl.DataFrame({"start": times(begun), "end": times(begun + 2 * HOUR)}).with_row_index()
    flights = pl.DataFrame({"aircraft_id": names}).join(one, how="cross")
    flights.with_columns(flight_id=pl.format("{}/{}", "aircraft_id", "index")).write_csv(
        folder / "flights.csv"
    )
    failed = flights.filter(pl.struct("aircraft_id", "index").hash() % 200 == 0)
    failed.select("aircraft_id", system=pl.lit("pump"), time="end").write_csv(folder / "failures.csv")


def library(folder):
    fleet, spent = Fleet.open(folder), {}
    for stage in JOBS["fleet"]:
        started = time.perf_counter()
        run_stage(fleet, stage)
        spent[stage] = time.perf_counter() - started
    print("   ", ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in spent.items()), file=sys.stderr)


def command(folder):
    onwing = Path(sys.executable).with_name("onwing")
    subprocess.run([onwing, "run", folder, "--until", "features"], check=True, capture_output=True)


def timed(run, folder):
    started = time.perf_counter()
    run(folder)
    return time.perf_counter() - started


def main(scratch, aircraft=20, sensors=20, step=5):
    folder, rng = Path(scratch, "incremental"), np.random.default_rng(0)
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "readings").mkdir(parents=True)
    (folder / "fleet.toml").write_text(SETTINGS)
    names = [f"A{number:03}" for number in range(aircraft)]
    for name in names:
        readings(name, range(DAYS), sensors, step, rng).write_parquet(folder / "readings" / f"{name}.parquet")
    write_records(folder, names, DAYS)
    print(f"{aircraft * DAYS * FLIGHTS_A_DAY * 7200 // step * sensors / 1e6:,.0f} million values")
    import onwing.checks.gate  # noqa: F401  The library's times leave out imports.

    for day, run in enumerate((library, command), start=DAYS):
        shutil.rmtree(folder / "store", ignore_errors=True)
        rebuild = timed(run, folder)
        new = pl.concat(readings(name, [day], sensors, step, rng) for name in names)
        new.write_parquet(folder / "readings" / f"day {day}.parquet")
        write_records(folder, names, day + 1)
        os.sync()
        night = timed(run, folder)
        print(
            f"{run.__name__}: rebuild {rebuild:.1f} s, a new day {night:.1f} s, share {night / rebuild:.3f}"
        )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
