"""Running one stage: skip it if nothing changed, else write aside, check, then publish."""

import importlib
import operator
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from types import ModuleType

from polars.exceptions import PanicException

from onwing.errors import GateError, NotReadyError, OnwingError
from onwing.fleet import Fleet
from onwing.freshness import Freshness
from onwing.graph import ALL_STAGES
from onwing.progress import log
from onwing.stages.work import Work
from onwing.store.manifest import Failure, Manifest
from onwing.store.slot import Slot


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    rebuilt: bool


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
    # Read first, so that a slot that a later release wrote is refused before anything is written to it.
    slot.manifest()
    slot.failure()
    with _recording_failure(slot):
        variant = module.prepare(fleet, system) if hasattr(module, "prepare") else ""
    with nullcontext() if ALL_STAGES[stage].is_long else fleet.turn(system), slot.lock():
        freshness, attempt = ready(fleet, stage, system), getattr(module, "attempt", operator.call)
        with _recording_failure(slot):
            return attempt(lambda: _run(module, fleet, stage, system, freshness, variant))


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
        with slot.lock():
            slot.record_failure(failure)
        raise


def explain(stage: str, error: BaseException) -> str:
    if isinstance(error, OnwingError):
        return str(error)
    return f"Stage {stage} stopped on {type(error).__name__}. {error}".strip()


def open_work(
    fleet: Fleet, stage: str, system: str | None, freshness: Freshness | None = None, into: Slot | None = None
) -> Work:
    """Return an empty draft of a stage, with the tables that it reads. It is written ``into`` its slot."""
    freshness = freshness or Freshness(fleet, system)
    work = Work(fleet, stage, system, freshness.recipe(stage, whole=True), into)
    for name, tables in ALL_STAGES[stage].reads.items():
        if manifest := freshness.manifest(name):
            work.include(fleet.slot(name, system), manifest, tables)
    return work


def _run(
    module: ModuleType, fleet: Fleet, stage: str, system: str | None, freshness: Freshness, variant: str
) -> Outcome:
    slot, recipe, current = fleet.slot(stage, system), freshness.recipe(stage), freshness.manifest(stage)
    variants = module.variants(fleet) if hasattr(module, "variants") else [variant]
    if current and current.recipe == recipe and current.variant in variants and not slot.damage(current):
        slot.clear_failure()
        slot.sweep(current)
        log.info("%s: unchanged", slot.label)
        return Outcome(current, rebuilt=False)

    log.info("%s ...", slot.label)
    work = open_work(fleet, stage, system, freshness)
    module.build(work)
    manifest = work.gated(recipe, variants[0])
    slot.publish(manifest)
    if hasattr(module, "deliver"):
        module.deliver(work)
    return Outcome(manifest, rebuilt=True)
