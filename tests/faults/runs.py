"""``onwing run`` in a process of its own, which a fault strikes as it is about to change something.

The product has no hooks for this. Its changes are seen through Python's audit events and SQLAlchemy's.
"""

import contextlib
import multiprocessing
import os
import re
import resource
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path

PATIENCE = 900
BALLAST = "ballast"

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["faults.imported"])


@dataclass(frozen=True)
class Fault:
    """``act`` is called with the fleet's folder at a ``change``, once that has gone by ``after`` times."""

    act: object
    change: str
    after: int

    def __str__(self):
        return f"{self.act.__name__} at '{self.change}' #{self.after + 1}"


@dataclass
class Ended:
    code: int
    output: str = ""
    changes: list = field(default_factory=list)


def kill(folder):
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(folder):
    """Use up the file system that the fleet is on, which must be a small one of the harness's own."""
    with (folder.parent / BALLAST).open("wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(2**20))


def limit_files(folder):
    """Let no file grow, where there is no file system to fill."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def kind_of(path, folder):
    """Name a file of the fleet without what differs from run to run, or between the shards of a stage."""
    name = Path(path).relative_to(folder).as_posix()
    name = re.sub(r"\w+-[0-9a-f]{24}\.parquet", "shard", name)
    return re.sub(r"[0-9a-f-]{8,}|\d{4}-\d\d", "*", name)


class Run:
    def __init__(self, folder, fault=None):
        self._result, theirs = _FORKS.Pipe(duplex=False)
        self._process = _FORKS.Process(target=_run, args=(folder, fault, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def has_ended(self):
        return self._result.poll()

    def ended(self):
        if not self._result.poll(PATIENCE):
            self._process.kill()
            raise AssertionError("the run hangs")
        ended = None
        with contextlib.suppress(EOFError):
            ended = self._result.recv()
        self._process.join()
        return ended or Ended(self._process.exitcode)


def _run(folder, fault, result):
    import sqlalchemy
    from click.testing import CliRunner

    from onwing.pipelines.cli import main

    changes = []

    def note(change, first=lambda: None):
        changes.append(change)
        if fault and change == fault.change and changes.count(change) == fault.after + 1:
            first()
            fault.act(folder)

    def is_ours(path):
        return isinstance(path, str | Path) and str(path).startswith(f"{folder}/")

    def audit(event, arguments):
        if event == "open" and is_ours(path := arguments[0]) and arguments[2] & os.O_CREAT:
            # The worst moment is when the file has been made, or emptied, and nothing is in it yet.
            if not str(path).endswith(".lock"):
                note(f"write {kind_of(path, folder)}", lambda: Path(path).write_bytes(b""))
        elif event in ("os.rename", "os.link") and is_ours(path := arguments[1]):
            note(f"{event[3:]} {kind_of(path, folder)}")
        elif event in ("os.remove", "os.utime", "shutil.rmtree", "os.mkdir") and is_ours(
            path := arguments[0]
        ):
            if Path(path).exists() != (event == "os.mkdir"):
                note(f"{event.split('.')[1]} {kind_of(path, folder)}")
        elif event == "socket.connect":
            note("call the webhook")

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "before_cursor_execute")
    def execute(connection, cursor, statement, *rest):
        if (verb := statement.split()[0]) in ("CREATE", "INSERT", "UPDATE", "DELETE"):
            note(f"{verb} {kind_of(connection.engine.url.database, folder)}")

    sys.addaudithook(audit)
    ran = CliRunner().invoke(main, ["run", str(folder), "--quick"], catch_exceptions=False)
    result.send(Ended(ran.exit_code, ran.output, changes))
