"""What each run is forked from: a process that has imported, and has started no pool of threads."""

import gc
import importlib
import sys

from numba.core.dispatcher import Dispatcher

from onwing.graph import STAGES

for name in (
    "pipelines.cli",
    "pipelines.launch",
    "checks.gate",
    *(f"{folder}.{stage}" for folder in ("assets", "stages") for stage in STAGES),
):
    importlib.import_module(f"onwing.{name}")

for name, module in list(sys.modules.items()):
    for kernel in list(vars(module).values()) if name.startswith("onwing.") else ():
        if isinstance(kernel, Dispatcher) and kernel.stats.cache_path:
            # Load what is in numba's cache once, and not in every run.
            for signature, *_ in kernel._cache._cache_file._load_index():
                kernel.compile(signature)

# Dagster imports its storage only when it opens one.
for name in ("dagster._core.storage.sqlite_storage", "dagster._core.execution.execute_in_process"):
    importlib.import_module(name)

gc.freeze()
