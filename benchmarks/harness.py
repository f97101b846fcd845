"""Timing onwing beside its peers, each side in a process of its own.

An item is a module in ``items/`` with ``comparisons(size, seed, scratch)``, which yields
:class:`Comparison` objects. With ``OPTIONAL = True`` it runs only when named.

A side is a function of the item's module, or a ``functools.partial`` of one. It is handed a
:class:`Clock`, loads its input, passes its work to the clock, and returns its answer. It imports its
libraries itself, so that the other side's add nothing to its memory.
"""

import multiprocessing
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ONWING = Path(sys.executable).with_name("onwing")
# Work is repeated until it has taken so long in all, or has run so often.
ENOUGH_SECONDS, ENOUGH_RUNS = 3.0, 9
HEADER = (
    "| Work | Input | onwing | Peer | Its time | Ratio | Goal | Processor time | Peak memory | Answers |\n"
    "|---|---|---|---|---|---|---|---|---|---|"
)


class Clock:
    """Keeps the median time of some work, and the peak memory of the largest process when it ended."""

    seconds: float
    processor_seconds: float
    gigabytes: float

    def __call__(self, work: Callable[[], Any], warm_up: Callable[[], Any] | None = None) -> Any:
        """Return what the work returns. The warm-up is not timed, and by default is the work itself."""
        (warm_up or work)()
        times: list[tuple[float, float]] = []
        while sum(seconds for seconds, _ in times) < ENOUGH_SECONDS and len(times) < ENOUGH_RUNS:
            answer = None  # The last answer would count towards this run's memory.
            answer = self.once(work)
            times.append((self.seconds, self.processor_seconds))
        self.seconds, self.processor_seconds = map(statistics.median, zip(*times, strict=True))
        return answer

    def once(self, work: Callable[[], Any]) -> Any:
        """Time one run, with no warm-up."""
        used, started = _usage()[0], time.perf_counter()
        answer = work()
        self.seconds, (now_used, self.gigabytes) = time.perf_counter() - started, _usage()
        self.processor_seconds = now_used - used
        return answer

    def ended(self, end_workers: Callable[[], Any]) -> None:
        """End the processes that shared the work, since only then does their peak memory show."""
        end_workers()
        self.gigabytes = _usage()[1]

    def command(self, *arguments: str | Path) -> None:
        """Time one run of a program, from its start to its exit."""
        self.once(lambda: run(*arguments))


Side = Callable[[Clock], Any]


@dataclass(frozen=True)
class Peer:
    """Another way to do the work.

    Attributes
    ----------
    goal : the least ratio of its time to ours that we aim for.
    check : takes our answer and its. It raises ``AssertionError`` if they disagree, or else returns a few
        words for the table, such as both learners' held-out errors.
    """

    name: str
    side: Side
    goal: float | None
    check: Callable[[Any, Any], str]


@dataclass(frozen=True)
class Comparison:
    work: str
    input: str
    ours: Side
    peers: Sequence[Peer] = ()


def rows(comparison: Comparison) -> Iterator[str]:
    """Run a comparison, and yield a row of the table for each peer."""
    ours, answer = _apart(comparison.ours)
    start = f"| {comparison.work} | {comparison.input} | {_duration(ours.seconds)} |"
    if not comparison.peers:
        yield f"{start} | | | | {_duration(ours.processor_seconds)} | {ours.gigabytes:.2f} GB | |"
    for peer in comparison.peers:
        its, other = _apart(peer.side)
        ratio, goal = its.seconds / ours.seconds, ""
        if peer.goal:
            goal = f"{peer.goal:.3g}, {'met' if ratio >= peer.goal else 'missed'}"
        yield (
            f"{start} {peer.name} | {_duration(its.seconds)} | {ratio:.3g} | {goal} | "
            f"{_duration(ours.processor_seconds)}, {_duration(its.processor_seconds)} | "
            f"{ours.gigabytes:.2f} GB, {its.gigabytes:.2f} GB | {peer.check(answer, other)} |"
        )


def cached(folder: Path, write: Callable[[Path], Any]) -> Path:
    """Return a folder of input, which is written unless an earlier run finished it."""
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        write(unfinished)
        unfinished.rename(folder)
    return folder


def run(*arguments: str | Path) -> None:
    """Run a program, and show what it printed only if it fails."""
    done = subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, arguments))} failed:\n{done.stderr}")


def _apart(side: Side) -> tuple[Clock, Any]:
    # A process that is forked or spawned from this one would start with this one's peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, side).result()


def _measured(side: Side) -> tuple[Clock, Any]:
    clock = Clock()
    return clock, side(clock)


def _usage() -> tuple[float, float]:
    """Return the processor time and peak gigabytes of this process and its children.

    A child that still runs adds to the time alone.
    """
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    seconds = sum(each.ru_utime + each.ru_stime for each in both)
    seconds += sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return seconds, max(each.ru_maxrss for each in both) * (1 if sys.platform == "darwin" else 1024) / 1e9


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:.0f} s"
