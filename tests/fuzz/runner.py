"""Running cases in another process, so that a crash, a hang or runaway memory is a finding like any other."""

import collections
import faulthandler
import logging
import multiprocessing
import resource
import signal
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

# These tell a hang from work, with room for compiling on a busy machine.
CPU_SECONDS, SECONDS = 60, 300
# A case is a few kilobytes.
MOST_BYTES = 2 << 30


def fuzz(seeds, run_share, keep=None):
    """Return how many cases had each outcome, and the findings by seed. Files stay in ``keep``, if given."""
    outcomes, findings, pool = collections.Counter(), {}, None
    for seed in seeds:
        pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _limit)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(keep or scratch, str(seed))
            folder.mkdir(parents=True)
            try:
                outcome, finding, must_restart = pool.submit(_attempt, seed, folder, run_share).result()
            except BrokenProcessPool:
                outcome, finding, must_restart = "finding", "The process crashed or hung.", True
        outcomes[outcome] += 1
        if finding:
            findings[seed] = finding
        if must_restart:
            pool = pool.shutdown()
    if pool:
        pool.shutdown()
    return outcomes, findings


def _limit():
    logging.disable(logging.WARNING)
    resource.setrlimit(resource.RLIMIT_DATA, (3 * MOST_BYTES, 3 * MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _attempt(seed, folder, run_share):
    from fuzz.trial import trial

    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    faulthandler.dump_traceback_later(SECONDS, exit=True)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        outcome = trial(seed, folder, run_share)
    # A panic in a library written in Rust is no Exception.
    except BaseException:
        return "finding", traceback.format_exc(), False
    if (grown := (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) << 10) > MOST_BYTES // 2:
        return "finding", f"It took {grown >> 20} MB.", True
    return outcome, "", False
