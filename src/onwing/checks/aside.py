"""Great Expectations in a process of its own.

Importing it takes seconds, all under the interpreter's lock. Another process can spend them on
another core, while this one starts Dagster and reads the input.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

_GATE = "onwing.checks.gate"
# As in the command line, the collector would keep scanning what the imports make.
_PROGRAM = f"import gc, runpy; gc.set_threshold(1_000_000); runpy.run_module('{_GATE}', run_name='__main__')"

# By the id of the process that started it, so that a fork never talks to its parent's.
_started: dict[int, subprocess.Popen[bytes]] = {}
_asking = threading.Lock()


def start() -> None:
    """Start the process, unless it would save nothing. It ends with this one, however that ends."""
    if os.getpid() not in _started and "great_expectations" not in sys.modules:
        _started[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(stop)


def stop() -> None:
    if process := _started.pop(os.getpid(), None):
        with suppress(BrokenPipeError), process:
            process.kill()


def within_bounds(measures: list[tuple[float, float, float]]) -> list[bool]:
    """Ask that process. If there is none, or it has died, ask in this one, where a fault shows its cause."""
    with _asking:
        if (process := _started.get(os.getpid())) and process.stdin and process.stdout:
            try:
                process.stdin.write(json.dumps(measures).encode() + b"\n")
                process.stdin.flush()
                return json.loads(process.stdout.readline())
            except BaseException as error:
                # After an interruption, its next answer would be to this question.
                stop()
                if not isinstance(error, OSError | ValueError):
                    raise
    from onwing.checks import gate

    return gate.within_bounds(measures)
