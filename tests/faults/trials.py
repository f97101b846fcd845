"""The trials. Each raises AssertionError at the first broken promise, and else returns what it did."""

import collections
import contextlib
import signal
import sqlite3
import time

from faults import state
from faults.runs import BALLAST, Fault, Run, fill_disk, kind_of
from onwing import views
from onwing.errors import DamageError
from onwing.fleet import Fleet

HARMS = ("truncate", "empty", "delete", "flip")
# These are written afresh by every run, and nothing reads them.
_OUTPUTS = ("report.html", "worklist.xlsx")


def faults(night, rng, act):
    """Yield faults without end. Each kind of change is struck once before any is struck again."""
    counts = collections.Counter(night.undisturbed[0].changes)
    while True:
        for change in rng.sample(sorted(counts), len(counts)):
            yield Fault(act, change, rng.randrange(counts[change]))


def kills(night, planned):
    """Kill a run, then the run after it, and so on. Return the kills that struck."""
    order, struck = night.undisturbed[0].changes, []
    night.reset()
    for fault in sorted(planned, key=lambda fault: order.index(fault.change)):
        was_done = _is_old_or_new(night)
        if (ended := Run(night.folder, fault).ended()).code != -signal.SIGKILL:
            # With the last run's work kept, this one never came to that change.
            _is_as_if_undisturbed(night, ended, was_done, len(struck))
            return struck
        struck.append(fault)
    was_done = _is_old_or_new(night)
    _is_as_if_undisturbed(night, Run(night.folder).ended(), was_done, len(struck))
    return struck


def full_disk(night, fault):
    night.reset()
    try:
        ended = Run(night.folder, fault).ended()
    finally:
        (night.folder.parent / BALLAST).unlink(missing_ok=True)
    was_done = _is_old_or_new(night)
    if ended.code:
        said = ended.output[ended.output.rindex("Error: ") :]
        causes = ("No space left", "disk is full") if fault.act is fill_disk else ("too large", "I/O error")
        assert any(cause in said for cause in causes) and str(night.folder) in said, ended.output
        assert "fault in onwing" not in said and "Traceback" not in ended.output, ended.output
    _is_as_if_undisturbed(night, Run(night.folder).ended(), was_done, 1)
    return said.splitlines()[0].replace(str(night.folder), "DIR") if ended.code else "it had room enough"


def stored_files(night):
    """Return the files that the night starts with, by their kinds. Unless it reads one, none is listed."""
    night.reset()
    fleet, kinds = Fleet.open(night.folder), collections.defaultdict(list)
    unread = {*night.folder.glob("store/**/*.parquet"), *night.folder.glob("store/**/folds/*/*")}
    for path in night.folder.glob("store/**/manifest.json"):
        text = path.read_text(encoding="utf-8").partition('"retired"')[0]
        unread -= {own for own in path.parent.glob("*.parquet") if own.name in text}
    for path in sorted(set(night.folder.rglob("*")) - unread):
        if path.is_file() and path.suffix not in (".lock", ".toml"):
            kinds[kind_of(path, fleet.folder)].append(path)
    kinds.pop("dagster/history/runs/*.db")
    return kinds


def damage(night, harms, rng):
    """``harms`` says what is done to each of some files."""
    night.reset()
    for path, harm in harms.items():
        data = bytearray(path.read_bytes())
        place = rng.randrange(len(data) - 2)
        # Where stages share a file, each has its own link to it.
        path.unlink()
        if harm == "flip":
            data[place] ^= 1
        if harm != "delete":
            path.write_bytes(data[: {"truncate": place, "empty": 0, "flip": None}[harm]])
    _gives_old_rows_or_names(night, harms)
    ended = Run(night.folder).ended()
    _is_as_if_undisturbed(night, ended, was_done=False)
    for path, harm in harms.items():
        # What is simply not there may never have been, unless a manifest or a spare says so.
        if path.name not in _OUTPUTS and (harm != "delete" or path.suffix == ".parquet"):
            assert str(path) in ended.output, f"{path} is not named: {ended.output}"
    return list(harms)


def two_at_once(night):
    """Start two runs, and read the fleet until both have ended. Return how often it was read."""
    _, second = night.undisturbed
    night.reset()
    runs, reads = [Run(night.folder), Run(night.folder)], 0
    while not all(run.has_ended() for run in runs):
        _is_old_or_new(night)
        if Fleet.open(night.folder).systems():
            with views.connect(Fleet.open(night.folder)) as database:
                query = "SELECT count(DISTINCT flight_id) FROM readings ANTI JOIN flights USING (flight_id)"
                assert database.sql(query).fetchall() == [(0,)]
        reads += 1
        time.sleep(0.5)
    for run in runs:
        _is_as_if_undisturbed(night, run.ended(), was_done=True)
    assert not state.differences(state.published(night.folder), second.published)
    return reads


def _is_old_or_new(night):
    """Check what is published after a fault, and say whether the night's report was."""
    found, (new, again) = state.published(night.folder), night.undisturbed
    for name in found.keys() | night.before.keys():
        allowed = [own.get(name) for own in (night.before, new.published, again.published)]
        assert found.get(name) in allowed, f"{name} is neither old nor new"
    return found.get("report.html") in (new.published["report.html"], again.published["report.html"])


def _is_as_if_undisturbed(night, ended, was_done, stops=0):
    """If the night's report was out already, this run may count as the one after it."""
    found, (new, again) = night.outcome(ended), night.undisturbed
    expected = again if was_done and found.published == again.published else new
    unlike = state.differences(found.published | found.history, expected.published | expected.history)
    assert not unlike, f"unlike an undisturbed run's: {', '.join(unlike)}"
    # An alert is sent again if the run stopped before it could note the answer.
    assert set(found.sent) == set(new.sent) and len(found.sent) <= (1 + stops) * len(new.sent), found.sent
    left = [path for path in night.folder.glob("*/**/*.tmp") if path.parent.name != "dagster"]
    assert not left, f"left behind: {left}"
    with contextlib.closing(sqlite3.connect(night.folder / "dagster/history/runs.db")) as runs:
        statuses = {status for (status,) in runs.execute("SELECT status FROM runs")}
    assert statuses <= {"SUCCESS", "FAILURE"}, statuses


def _gives_old_rows_or_names(night, harms):
    """A reader is told of a damaged shard or manifest, and is never handed its rows."""
    try:
        views.view_script(Fleet.open(night.folder))
    except DamageError as error:
        assert any(str(path) in str(error) for path in harms), error
    else:
        found = state.tables(night.folder)
        assert all(found[stage] == night.before[stage] for stage in found), "damaged rows were handed out"
