"""Putting right what was damaged since the last run, before a stage builds on it."""

import functools
import pickle
import pickletools
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from filelock import Timeout

from onwing.errors import DamageError
from onwing.fleet import Fleet
from onwing.graph import ALL_STAGES
from onwing.progress import log
from onwing.store import spares
from onwing.store.slot import Slot

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def mend(fleet: Fleet, stage: str, system: str | None) -> None:
    """Name what is damaged in a stage's slot, and restore it or leave it to be rebuilt."""
    slot = fleet.slot(stage, system)
    with slot.lock():
        # First, so that a slot that a later release wrote is refused before anything is written to it.
        slot.failure()
        if ALL_STAGES[stage].is_long:
            _mend_from_spares(slot)
        else:
            slot.mend()
    # The report shows the studies, which no night makes. One that is going on has been mended.
    for name in fleet.systems() if stage == "report" else ():
        if (study := fleet.slot("study", name)).folder.exists():
            with suppress(Timeout), study.lock().acquire(blocking=False):
                _mend_from_spares(study)


def _mend_from_spares(slot: Slot) -> None:
    """New flights do not put such a stage out of date, so rebuilding it would not give the same rows."""
    with suppress(DamageError):
        spares.mend(slot.manifest_path, slot.manifest)
    for path in spares.files_in(slot.folder, "*.parquet"):
        spares.restore(path)
    if not slot.mend():
        spares.spare_of(slot.manifest_path).unlink(missing_ok=True)
        slot.manifest_path.unlink(missing_ok=True)
    keep_spares(slot)


def keep_spares(slot: Slot) -> None:
    """Keep spares of what is published, and of nothing else."""
    manifest = slot.manifest()
    names = manifest.files() if manifest else set()
    for path in spares.files_in(slot.folder, "*.parquet"):
        if path.name in names:
            spares.keep_once(path)
        else:
            spares.spare_of(path).unlink(missing_ok=True)
    spares.mend(slot.manifest_path, slot.manifest)


def despite_numbas_cache(run: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Numba does not sync its cache, and fails for good on a file of it that a power cut left short."""

    @functools.wraps(run)
    def again(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return run(*arguments, **keywords)
        except (EOFError, pickle.UnpicklingError):
            if not (damaged := list(filter(_is_cut_short, _cached_code()))):
                raise
        for path in damaged:
            log.warning("%s is damaged, and its code is compiled again.", path)
            path.unlink(missing_ok=True)
        return run(*arguments, **keywords)

    return again


def _cached_code() -> list[Path]:
    from numba.core.dispatcher import Dispatcher

    modules = [module for name, module in list(sys.modules.items()) if name.startswith("onwing.")]
    kernels = (own for module in modules for own in vars(module).values() if isinstance(own, Dispatcher))
    folders = {Path(folder) for kernel in kernels if (folder := kernel.stats.cache_path)}
    return sorted(path for folder in folders for path in folder.glob("*.nb[ic]"))


def _is_cut_short(path: Path) -> bool:
    """An index is two pickles, and a file of code is one. They are parsed, and not loaded."""
    with path.open("rb") as file:
        try:
            for _ in range(2 if path.suffix == ".nbi" else 1):
                list(pickletools.genops(file))
        except ValueError:
            return True
    return False
