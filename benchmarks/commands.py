"""Time the commands as a user runs them: ``python benchmarks/commands.py [CMAPSS_FOLDER]``.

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


def main(folder: Path, cmapss: Path | None) -> None:
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
    print("| Command | Time | Peak memory |\n|---|---|---|")
    measure("`onwing --help`", "--help")
    measure("`onwing demo`, first after an install", "demo", folder / "cold")
    measure("`onwing demo`", "demo", folder / "demo")
    measure("`onwing run` on that fleet: the full 10x10", "run", folder / "demo")
    measure("`onwing run` again, with nothing changed", "run", folder / "demo")
    for name in ("FD001", "FD002") if cmapss else ():
        subprocess.run(
            [ONWING, "init", f"{cmapss}/train_{name}.txt", folder / name],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        measure(f"`onwing run --quick` on {name}", "run", folder / name, "--quick")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]) if len(sys.argv) > 1 else None)
