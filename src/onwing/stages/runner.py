"""Running one stage: skip it if nothing changed, else write aside, check, then publish."""

import importlib
import operator
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from types import ModuleType

from polars.exceptions import PanicException

from onwing.errors import GateError, NotReadyError, OnwingError
from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.graph import ALL_STAGES
from onwing.progress import log
from onwing.stages.mending import despite_numbas_cache, keep_spares, mend
from onwing.stages.work import Counted, Share, ShareDone, Work
from onwing.store.manifest import Failure, Manifest
from onwing.store.slot import Slot


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    rebuilt: bool


@despite_numbas_cache
def run_stage(fleet: Fleet, stage: str, system: str | None = None) -> Outcome:
    """Bring one stage up to date, for one system if it comes from ``labels`` to ``forecast``.

    A stage's module has ``build(work)``, and may have ``variants(fleet)``, which lists the
    variants that need no rebuilding (see :class:`Manifest`) starting with the one it would build,
    or else ``prepare(fleet, system)``, which runs first, holds up no other run and returns the one variant.
    It may also have ``deliver(work)``, which runs after publishing, and ``attempt(run)``, which calls
    ``run`` to build as often as it sees fit.

    Raises
    ------
    NotReadyError
        If a stage before it has failed, has not run or is out of date.
    GateError
        If its output does not meet its expectations. The last good output stays in place.
    """
    system = fleet.find_system(system or "") if ALL_STAGES[stage].per_system else None
    slot, module = fleet.slot(stage, system), importlib.import_module(f"onwing.stages.{stage}")
    mend(fleet, stage, system)
    with _recording_failure(slot):
        variant = module.prepare(fleet, system) if hasattr(module, "prepare") else ""
    with nullcontext() if ALL_STAGES[stage].is_long else fleet.turn(system), slot.lock():
        freshness, attempt = ready(fleet, stage, system), getattr(module, "attempt", operator.call)
        with _recording_failure(slot):
            return attempt(lambda: _run(module, fleet, stage, system, freshness, variant))


@despite_numbas_cache
def run_share(fleet: Fleet, stage: str, system: str | None, share: int, shares: int) -> None:
    """Build one of so many shares of a stage's parts, counted from 0, and publish nothing.

    The next :func:`run_stage` takes up the shares that still apply, and builds whatever is missing.
    So it is also what meets, and records, an error in the input.
    """
    _run_share(fleet, stage, system, Share(share, shares))


def missing_parts(fleet: Fleet, stage: str, system: str | None) -> int:
    """Count the parts that shares of a stage would build."""
    try:
        _run_share(fleet, stage, system, Share(0, 1, only_counts=True))
    except Counted as counted:
        return counted.missing
    return 0


def _run_share(fleet: Fleet, stage: str, system: str | None, share: Share) -> None:
    system = fleet.find_system(system or "") if ALL_STAGES[stage].per_system else None
    slot = fleet.slot(stage, system).share(share.number)
    module = importlib.import_module(f"onwing.stages.{stage}")
    with suppress(OnwingError):
        mend(fleet, stage, system)
        freshness = ready(fleet, stage, system)
        with slot.lock():
            if not _current(fleet, stage, system, freshness, _variants(module, fleet, "")):
                work = open_work(fleet, stage, system, freshness, share=share)
                with suppress(ShareDone):
                    module.build(work)
                if not share.only_counts:
                    slot.publish(work.manifest([]))


def ready(fleet: Fleet, stage: str, system: str | None) -> Freshness:
    """Read the manifests that a stage builds on, once no scoring run is changing them."""
    with fleet.turn(system):
        freshness = Freshness(fleet, system)
        if problem := freshness.upstream_problem(stage):
            raise NotReadyError(f"Stage {fleet.slot(stage, system).label} cannot run. {problem}")
    return freshness


@contextmanager
def _recording_failure(slot: Slot) -> Iterator[None]:
    try:
        yield
    except NotReadyError:
        raise
    except (Exception, PanicException) as error:
        verdicts = error.verdicts if isinstance(error, GateError) else []
        failure = Failure(failed_at=datetime.now(UTC), message=explain(slot.label, error), verdicts=verdicts)
        # On a full disk this fails too, and must not hide the cause.
        with suppress(OSError), slot.lock():
            slot.record_failure(failure)
        raise


def explain(stage: str, error: BaseException) -> str:
    if isinstance(error, OnwingError):
        return str(error)
    return f"Stage {stage} stopped on {type(error).__name__}. {error}".strip()


def open_work(
    fleet: Fleet,
    stage: str,
    system: str | None,
    freshness: Freshness | None = None,
    into: Slot | None = None,
    share: Share | None = None,
) -> Work:
    """Return an empty draft of a stage, with the tables that it reads. It is written ``into`` its slot."""
    freshness = freshness or Freshness(fleet, system)
    work = Work(fleet, stage, system, freshness.recipe(stage, whole=True), into, share)
    for name, tables in ALL_STAGES[stage].reads.items():
        if manifest := freshness.manifest(name):
            work.include(fleet.slot(name, system), manifest, tables)
    return work


def _variants(module: ModuleType, fleet: Fleet, prepared: str) -> list[str]:
    return module.variants(fleet) if hasattr(module, "variants") else [prepared]


def _current(
    fleet: Fleet, stage: str, system: str | None, freshness: Freshness, variants: list[str]
) -> Manifest | None:
    """Return the published manifest, if it needs no rebuilding."""
    found, slot = freshness.manifest(stage), fleet.slot(stage, system)
    if not (found and found.recipe == freshness.recipe(stage) and found.variant in variants):
        return None
    return found if all(map(slot.is_whole, found.shards())) else None


def _run(
    module: ModuleType, fleet: Fleet, stage: str, system: str | None, freshness: Freshness, variant: str
) -> Outcome:
    slot, variants = fleet.slot(stage, system), _variants(module, fleet, variant)
    if current := _current(fleet, stage, system, freshness, variants):
        slot.clear_shares()
        slot.clear_failure()
        log.info("%s: unchanged", slot.label)
        return Outcome(current, rebuilt=False)

    log.info("%s ...", slot.label)
    work = open_work(fleet, stage, system, freshness)
    for number in work.shares():
        work.take_up(slot.share(number))
    module.build(work)
    manifest = work.gated(freshness.recipe(stage), variants[0])
    slot.publish(manifest)
    slot.clear_shares()
    if ALL_STAGES[stage].is_long:
        keep_spares(slot)
    if hasattr(module, "deliver"):
        module.deliver(work)
    return Outcome(manifest, rebuilt=True)
