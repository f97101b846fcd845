"""Disturb ``onwing run`` on a tiny simulated fleet, and check that it comes to no harm.

The same seed gives the same faults. Where the machine allows it, the fleet is on a small file system
in a mount namespace of the harness's own, which can really be filled.
"""

import collections
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import click

from faults import nights, trials
from faults.runs import fill_disk, kill, limit_files

DISK_BYTES = 96 * 2**20
# So many runs in a row are killed, and then one is left alone.
IN_A_ROW = 2
# So many files are damaged before one run.
AT_ONCE = 12
_MOUNT = f'mount -t tmpfs -o size={DISK_BYTES} faults "$0" && exec "$@"'


@click.command(help=__doc__)
@click.option("--seed", default=0, show_default=True)
@click.option("--kills", default=100, show_default=True)
@click.option("--fills", default=12, show_default=True, help="How often the disk is filled.")
@click.option("--harms", default=4, show_default=True, help="In how many ways each kind of file is damaged.")
@click.option("--at-once", default=AT_ONCE, show_default=True, help="Kinds of file damaged before one run.")
@click.option("--pairs", default=1, show_default=True, help="Times that two runs start at once, each night.")
@click.option("--night", "names", multiple=True, type=click.Choice(nights.NAMES), default=nights.NAMES)
@click.option("--scratch", type=click.Path(path_type=Path), hidden=True)
def main(seed, kills, fills, harms, at_once, pairs, names, scratch):
    if scratch is None:
        sys.exit(_on_a_small_disk())
    prepared, report = nights.prepare(scratch, scratch / "disk", names), Report()
    fill = fill_disk if (scratch / "disk").is_mount() else limit_files
    for place, night in enumerate(prepared.values()):
        rng = random.Random(f"{seed} {night.name}")
        if not night.undisturbed[0].sent and night.name != nights.QUIET:
            raise click.ClickException("The fleet raises no alert, so none could be lost.")
        _kill(night, rng, len(range(place, kills, len(names))), report)
        for fault in itertools.islice(trials.faults(night, rng, fill), len(range(place, fills, len(names)))):
            report.of("full disks", night, fault, trials.full_disk, fault)
        for _ in range(pairs):
            report.of("pairs of runs", night, "two runs beside a reader", trials.two_at_once)
    # The last night is the one that keeps most of what it finds.
    if night.before:
        _harm(night, random.Random(seed), harms, at_once, report)
    click.echo(", ".join(f"{what}: {count}" for what, count in report.counts.items()))
    sys.exit(bool(report.counts["failed"]))


class Report:
    def __init__(self):
        self.counts = dict.fromkeys(("kills", "full disks", "pairs of runs", "damaged files", "failed"), 0)

    def of(self, what, night, plan, trial, *arguments):
        try:
            result = trial(night, *arguments)
        except Exception:
            self.counts["failed"] += 1
            click.echo(f"FAILED {night.name}: {plan}\n{traceback.format_exc(limit=-2)}")
        else:
            self.counts[what] += len(result) if isinstance(result, list) else 1
            click.echo(f"ok     {night.name}: {plan}" + f" ({result})" * isinstance(result, str | int))


def _kill(night, rng, wanted, report):
    faults, goal = trials.faults(night, rng, kill), report.counts["kills"] + report.counts["failed"] + wanted
    while left := max(goal - report.counts["kills"] - report.counts["failed"], 0):
        planned = list(itertools.islice(faults, min(left, IN_A_ROW)))
        report.of("kills", night, "; ".join(map(str, planned)), trials.kills, planned)


def _harm(night, rng, ways, at_once, report):
    kinds = trials.stored_files(night)
    orders = {kind: rng.sample(trials.HARMS, len(trials.HARMS)) for kind in kinds}
    # A file is not damaged together with its spare, nor a shard with the manifest that would name it.
    groups = collections.defaultdict(list)
    for kind in kinds:
        if ways > 1 or not kind.endswith(".gz"):
            groups[kind.endswith(".gz"), kind.endswith(".json")].append(kind)
    for way in range(ways):
        for group in groups.values():
            names = rng.sample(group, len(group))
            for start in range(0, len(names), at_once):
                chosen = names[start : start + at_once]
                harms = {rng.choice(kinds[kind]): _fit(kind, orders[kind][way]) for kind in chosen}
                plan = ", ".join(f"{harm} {path.relative_to(night.folder)}" for path, harm in harms.items())
                report.of("damaged files", night, plan, trials.damage, harms, rng)


def _fit(kind, harm):
    """Dagster's files carry no checksum, and a bit of gzip's header means nothing."""
    return "truncate" if harm == "flip" and (kind.startswith("dagster/") or kind.endswith(".gz")) else harm


def _on_a_small_disk():
    with tempfile.TemporaryDirectory(prefix="onwing-faults-") as name:
        (disk := Path(name).resolve() / "disk").mkdir()
        mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, disk]
        if not (shutil.which("unshare") and subprocess.run([*mounted, "true"]).returncode == 0):
            click.echo(
                "No file system can be mounted here, so a limit on files' size stands in for a full one."
            )
            mounted = []
        command = [sys.executable, "-m", "faults", *sys.argv[1:], "--scratch", disk.parent]
        # With one thread, a run makes its changes in one order.
        threads = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
        quiet = {"PYTHONWARNINGS": "ignore:resource_tracker"}
        return subprocess.run([*mounted, *command], env=os.environ | threads | quiet).returncode


if __name__ == "__main__":
    main()
