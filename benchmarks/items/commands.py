"""Each command as a user runs it, and the Dagster UI's first load in Chromium: cold, then warm.

The commands run in order, in two folders. In the cold one numba's cache starts empty, as after an install,
so each command pays for the kernels that it is the first to need. In the warm one the same command follows
with that cache, and must add nothing to it. The large size adds C-MAPSS, if ``ONWING_DATASETS`` has it.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import ONWING, Clock, Comparison, Peer

OPTIONAL = True
PATIENCE = 300
QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
FLEETS = {"small": "--aircraft 8 --flights 150 --sensors 8 --systems 1", "large": ""}
READINGS = {"small": 3_000, "large": 30_000}


def commands(size: str, seed: int):
    yield "--help", ""
    if size == "large":
        yield "demo", ""
    yield f"simulate input {FLEETS[size]} --seed {seed}", ""
    yield "init input fleet", ""
    yield "run fleet --quick", "a new fleet"
    yield "run fleet --quick", "nothing changed"
    yield "export fleet forecast", ""
    yield "views fleet", ""
    yield "ui fleet", "until an asset's page shows"
    yield "run fleet --quick --retrain", "one failure withdrawn"
    yield "rollback fleet", ""
    yield f"simulate engines.h5 --rows {READINGS[size]} --flights 12 --seed {seed}", ""
    yield "paper engines.h5", ""
    yield "study fleet --quick", ""
    if size == "large":
        yield "run fleet", "the full 10x10"
        if "ONWING_DATASETS" in os.environ:
            yield "init cmapss/train_FD001.txt engines", ""
            yield "run engines --quick", "C-MAPSS FD001"


def comparisons(size: str, seed: int, scratch: Path):
    with tempfile.TemporaryDirectory() as temporary:
        cold, warm, cache = (Path(temporary, name) for name in ("cold", "warm", "numba"))
        for folder in (cold, warm):
            folder.mkdir()
            if datasets := os.environ.get("ONWING_DATASETS"):
                (folder / "cmapss").symlink_to(Path(datasets, "cmapss").absolute())
        for command, note in commands(size, seed):
            words = command.split()
            # On the same labels it would train the same model, and leave none to roll back to.
            for failures in Path(temporary).glob("*/input/failures.csv") if "--retrain" in words else ():
                failures.write_text("".join(failures.read_text().splitlines(keepends=True)[:-1]))
            again = Peer("the same, warm", partial(side, words, warm, cache), None, compiled_nothing)
            yield Comparison(f"`onwing {' '.join(words)}`", note, partial(side, words, cold, cache), [again])


def side(words: list[str], folder: Path, cache: Path, clock: Clock) -> dict[Path, int]:
    """Return when each of the cache's files was written."""
    os.chdir(folder)
    os.environ["NUMBA_CACHE_DIR"] = str(cache)
    if words[0] == "ui":
        first_load(words, clock)
    else:
        clock.command(ONWING, *words)
    return {path: path.stat().st_mtime_ns for path in cache.rglob("*.nbc")}


def compiled_nothing(before: dict[Path, int], after: dict[Path, int]) -> str:
    assert after == before, [path.name for path in after if after[path] != before.get(path)]
    return f"{len(after)} kernels cached, none anew"


def first_load(words: list[str], clock: Clock) -> None:
    """Time from the command's start, the browser being open. Count all the server's processes."""
    import psutil
    from playwright.sync_api import sync_playwright

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    servers: list[psutil.Popen] = []

    def load() -> None:
        servers.append(
            psutil.Popen(
                [ONWING, *words, "--port", str(port)], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            )
        )
        while not is_listening(port):
            assert servers[0].poll() is None, "onwing ui ended"
            time.sleep(0.05)
        page.goto(f"http://127.0.0.1:{port}/assets/features")
        page.get_by_text("feature_catalog").first.wait_for(timeout=PATIENCE * 1000)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        try:
            clock.once(load)
            processes = [servers[0], *servers[0].children(recursive=True)]
            clock.processor_seconds = sum(sum(process.cpu_times()[:4]) for process in processes)
            clock.gigabytes = sum(process.memory_info().rss for process in processes) / 1e9
        finally:
            for server in servers:
                server.send_signal(signal.SIGINT)
                server.wait(PATIENCE)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
