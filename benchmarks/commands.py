"""Time the commands as a user runs them: ``python benchmarks/commands.py CMAPSS_FOLDER [full]``.

Each gets a process of its own. The first demo starts with numba's cache empty, as after an install.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ONWING = Path(sys.executable).with_name("onwing")


def measure(title: str, *arguments: str | Path) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([ONWING, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"onwing {' '.join(map(str, arguments))} failed")
    print(f"| {title} | {time.perf_counter() - started:.1f} s | {usage.ru_maxrss / 1e6:.2f} GB |", flush=True)


def main(folder: Path, cmapss: Path, full: bool) -> None:
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
    demo = folder / "demo"
    print("| Command | Time | Peak memory |\n|---|---|---|")
    measure("`onwing --help`", "--help")
    measure("`onwing demo`, the first after an install", "demo", demo)
    measure("`onwing run --quick` on that fleet, with nothing changed", "run", demo, "--quick")
    for name in ("FD001", "FD002") if full else ("FD001",):
        subprocess.check_output([ONWING, "init", cmapss / f"train_{name}.txt", folder / name])
        measure(f"`onwing run --quick` on {name}", "run", folder / name, "--quick")
    if full:
        measure("`onwing study --quick` on the demo fleet", "study", demo, "--quick")
        measure("`onwing run` on it: the full 10x10", "run", demo)
        measure("`onwing study` on it, after those", "study", demo)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]), full=sys.argv[2:] == ["full"])
