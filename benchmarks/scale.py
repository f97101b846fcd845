"""Run a simulated fleet from files to report, and print each stage's time and peak memory.

``python benchmarks/scale.py SCRATCH [--shape S] [--size 0.1 1]``; ``--help`` lists the shapes.
With several sizes, it also prints how the time grew from the first to the last.
"""

import argparse
import collections
import contextlib
import itertools
import math
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pyarrow.parquet
from harness import ONWING, cached

from onwing.graph import STAGES
from onwing.simulate import Simulation
from onwing.simulate.writer import simulate

SECONDS_BETWEEN_LOOKS = 0.1
_STARTED = re.compile(rf"({'|'.join(STAGES)})( for system .*?)?( \.\.\.|: .*)$")


def _files(source: Path) -> list[Path]:
    return sorted((source / "readings").glob("*.parquet"))


def shuffle(source: Path, _: float) -> None:
    """Deal every aircraft's readings among all the files, in random order."""
    paths, rng = _files(source), np.random.default_rng(0)
    dealt = [path.with_name(f"dealt-{number:03d}.parquet") for number, path in enumerate(paths)]
    schema = pyarrow.parquet.read_schema(paths[0])
    with contextlib.ExitStack() as stack:
        writers = [stack.enter_context(pyarrow.parquet.ParquetWriter(path, schema)) for path in dealt]
        for path in paths:
            table = pyarrow.parquet.read_table(path)
            hands = np.array_split(rng.permutation(len(table)), len(dealt))
            for writer, rows in zip(writers, hands, strict=True):
                writer.write_table(table.take(rows))
            path.unlink()
    for path in dealt:
        pl.read_parquet(path.read_bytes()).sample(fraction=1, shuffle=True, seed=0).write_parquet(path)


def split(source: Path, size: float) -> None:
    """Cut the readings into 50,000 files at full size."""
    paths = _files(source)
    for path in paths:
        readings, count = pl.read_parquet(path.read_bytes()), math.ceil(50_000 * size / len(paths))
        path.unlink()
        (folder := path.with_suffix("")).mkdir()
        bounds = np.linspace(0, readings.height, count + 1).astype(int).tolist()
        for number in range(count):
            readings[bounds[number] : bounds[number + 1]].write_parquet(folder / f"{number:05d}.parquet")


def add_long_flight(source: Path, _: float) -> None:
    """Give the first aircraft one more flight, of 18 hours at 8 Hz, drawn from its earlier readings."""
    flights, rows = pl.read_csv(source / "flights.csv", try_parse_dates=True), 18 * 3600 * 8
    start, readings = flights["end"].max() + timedelta(hours=2), pl.read_parquet(_files(source)[0])
    end, aircraft = start + timedelta(hours=18), readings["aircraft_id"][0]
    flight = pl.DataFrame({"aircraft_id": aircraft, "flight_id": "long", "start": start, "end": end})
    pl.concat([flights, flight], how="diagonal").write_csv(source / "flights.csv")
    times = pl.datetime_range(start, end, "125ms", closed="left", eager=True)
    drawn = readings.sample(rows, with_replacement=True, seed=0).with_columns(time=times)
    drawn.write_parquet(source / "readings" / "long.parquet")


@dataclass(frozen=True)
class Shape:
    """A fleet at full size, and what is then done to its files."""

    about: str
    fleet: Simulation
    rework: Callable[[Path, float], None] | None = None


_MINUTES = Simulation(aircraft=100, flights=1400, systems=20)
SHAPES = {
    "minutes": Shape("2 G values: 140,000 flights, read once a minute", _MINUTES),
    "seconds": Shape(
        "2 G values: 2,300 flights at 1 Hz", Simulation(aircraft=100, flights=23, systems=20, per_minute=60)
    ),
    "wide": Shape("2,000 sensors", Simulation(aircraft=10, sensors=2000)),
    "unsorted": Shape("as minutes, with the rows in random order across the files", _MINUTES, shuffle),
    "small-files": Shape("50,000 files", Simulation(aircraft=100, flights=500, sensors=20), split),
    "long-flight": Shape("one flight of 18 hours at 8 Hz", Simulation(aircraft=10), add_long_flight),
}


class Watch:
    """A run's seconds in each stage, and the most that its processes held in memory then."""

    def __init__(self, command: list[str | Path]) -> None:
        self.seconds: dict[str, float] = collections.defaultdict(float)
        self.peaks: dict[str, int] = collections.defaultdict(int)
        self._stage, since, said = "start", time.perf_counter(), []
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        ended = threading.Event()
        (looking := threading.Thread(target=self._look, args=(process, ended), daemon=True)).start()
        for line in process.stderr:
            said.append(line)
            if started := _STARTED.match(line):
                self.seconds[self._stage] += (now := time.perf_counter()) - since
                self._stage, since = started[1], now
                print(f"{sum(self.seconds.values()):6.0f} s  {line}", end="", file=sys.stderr)
        self.seconds[self._stage] += time.perf_counter() - since
        ended.set()
        looking.join()
        if process.wait():
            sys.exit("".join(said[-20:]))

    def _look(self, process: psutil.Process, ended: threading.Event) -> None:
        while not ended.wait(SECONDS_BETWEEN_LOOKS):
            with contextlib.suppress(psutil.NoSuchProcess):
                held = sum(own.memory_info().rss for own in (process, *process.children(recursive=True)))
                self.peaks[self._stage] = max(self.peaks[self._stage], held)


def simulated(options: argparse.Namespace, size: float) -> tuple[Simulation, Path]:
    """Write the input, unless an earlier run has kept it."""
    shape = SHAPES[options.shape]
    given = {name: value for name in ("flights", "sensors", "systems") if (value := getattr(options, name))}
    simulation = replace(shape.fleet, aircraft=max(round(size * shape.fleet.aircraft), 1), **given)
    name = "-".join(map(str, [options.shape, size, *itertools.chain(*given.items())]))

    def write(source: Path) -> None:
        print(f"{simulation} ...", file=sys.stderr)
        simulate(source, simulation)
        if shape.rework:
            shape.rework(source, size)

    return simulation, cached(options.scratch / name / "input", write)


def measure(options: argparse.Namespace, size: float) -> Watch:
    simulation, source = simulated(options, size)
    folder, fleet = source.parent, source.with_name("fleet")
    shutil.rmtree(fleet, ignore_errors=True)
    rows = sum(pyarrow.parquet.read_metadata(path).num_rows for path in source.glob("readings/**/*.parquet"))
    subprocess.check_output([ONWING, "init", source, fleet])
    if options.memory_gb:
        with (fleet / "fleet.toml").open("a", encoding="utf-8") as settings:
            settings.write(f"\n[compute]\nmemory_gb = {options.memory_gb}\n")
    watch = Watch([ONWING, "run", fleet, "--quick", "--until", options.until])
    # Two stages share each shard of readings by a hard link.
    files = (path.stat() for path in fleet.rglob("*") if path.is_file())
    stored = sum({status.st_ino: status.st_size for status in files}.values())
    print(f"\n{simulation}: {rows * simulation.sensors:,} values, and a store of {stored / 1e9:.1f} GB\n")
    print("| Stage | Time | Peak memory |\n|---|---|---|")
    for stage, seconds in watch.seconds.items():
        print(f"| {stage} | {seconds:.1f} s | {watch.peaks[stage] / 1e9:.2f} GB |")
    print(
        f"| all | {sum(watch.seconds.values()):.1f} s | {max(watch.peaks.values()) / 1e9:.2f} GB |",
        flush=True,
    )
    if not options.keep:
        shutil.rmtree(folder)
    return watch


def main() -> None:
    shapes = "; ".join(f"{name}: {shape.about}" for name, shape in SHAPES.items())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--shape", choices=SHAPES, default="minutes", help=shapes)
    parser.add_argument("--size", type=float, nargs="+", default=[0.1, 1], help="shares of the aircraft")
    for name in ("flights", "sensors", "systems"):
        parser.add_argument(f"--{name}", type=int, help="in place of the shape's")
    parser.add_argument("--memory-gb", type=float, help="the setting compute.memory_gb")
    parser.add_argument("--until", choices=STAGES, default="report")
    parser.add_argument("--keep", action="store_true", help="leave the files, and the input for the next run")
    options = parser.parse_args()
    times = [sum(measure(options, size).seconds.values()) for size in options.size]
    if len(times) > 1:
        grown = options.size[-1] / options.size[0]
        print(f"\n{grown:g} times the size took {times[-1] / times[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
