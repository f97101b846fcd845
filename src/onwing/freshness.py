"""Whether a stage's published output passed its gate and is still current."""

import functools
import hashlib
import operator
from pathlib import Path
from typing import Self

import onwing
from onwing.fleet import Fleet
from onwing.graph import ALL_STAGES, JOBS
from onwing.store.manifest import Manifest, fingerprint
from onwing.tables import TABLES

# The fact in which the worklist notes the forecasts that it gathered.
FORECASTS = "forecasts"


@functools.cache
def code_fingerprint() -> str:
    """Fingerprint the library, so that an upgrade never serves what older code computed."""
    digest = hashlib.sha256()
    for path in sorted(Path(onwing.__file__).parent.rglob("*")):
        if path.suffix in (".py", ".sql"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class Freshness:
    """One reading of the manifests that concern the fleet, or one system."""

    def __init__(self, fleet: Fleet, system: str | None = None, within: Self | None = None) -> None:
        self._fleet, self._system, self._within = fleet, system, within
        self.manifest = functools.cache(self._manifest)
        self.problem = functools.cache(self._problem)
        self._has_failed = functools.cache(self._find_failure)

    @classmethod
    def of_systems(cls, fleet: Fleet) -> dict[str, Self]:
        """Return each system's, all ``within`` one reading of the fleet's own manifests."""
        shared = cls(fleet)
        return {system: cls(fleet, system, shared) for system in fleet.systems()}

    def _manifest(self, stage: str) -> Manifest | None:
        if self._within and not ALL_STAGES[stage].per_system:
            return self._within.manifest(stage)
        return self._fleet.slot(stage, self._system).manifest()

    def recipe(self, stage: str, whole: bool = False) -> str:
        """Fingerprint what the stage follows, or the ``whole`` of what it would be built from now."""
        own = ALL_STAGES[stage]
        upstream = self._digests(own.reads if whole else own.follows or own.reads)
        settings = [operator.attrgetter(key)(self._fleet.settings) for key in ALL_STAGES[stage].settings]
        return fingerprint(code_fingerprint(), upstream, settings)

    def _digests(self, tables: dict[str, tuple[str, ...]]) -> list[str]:
        """Fingerprint some stages' facts, each with some of its tables."""
        return [manifest.digest(own) for name, own in tables.items() if (manifest := self.manifest(name))]

    def is_waiting(self, stage: str) -> bool:
        """Say whether the stage is out of date only because it, or one before it, has yet to run."""
        return bool(self.problem(stage)) and not self._has_failed(stage)

    def _find_failure(self, stage: str) -> bool:
        failure = self._fleet.slot(stage, self._system).failure()
        return bool(failure) or any(map(self._has_failed, ALL_STAGES[stage].reads))

    def upstream_problem(self, stage: str) -> str | None:
        return next(filter(None, map(self.problem, ALL_STAGES[stage].reads)), None)

    def _problem(self, stage: str) -> str | None:
        """Say why the stage's output cannot be built on, or return None if it can."""
        if problem := self.upstream_problem(stage):
            return problem
        slot, manifest = self._fleet.slot(stage, self._system), self.manifest(stage)
        if failure := slot.failure():
            return failure.message
        if manifest is None:
            return f"Stage {slot.label} has not run yet."
        if manifest.recipe != self.recipe(stage):
            return f"Stage {slot.label} has not run since its inputs, its settings or onwing changed."
        return None


def forecasts_fingerprint(systems: dict[str, Freshness]) -> str:
    """Fingerprint every system's forecast, and whether it is current."""
    return fingerprint([own.problem("forecast") or own.recipe("forecast") for own in systems.values()])


def _overtaken(fleet: Fleet) -> str | None:
    """The worklist goes on without a system, so its recipe cannot tell that a forecast has changed."""
    manifest = fleet.slot("worklist").manifest()
    if manifest and manifest.facts.get(FORECASTS) != forecasts_fingerprint(Freshness.of_systems(fleet)):
        return "Stage worklist has not run since a system's forecast, or its settings, changed."
    return None


def awaited(fleet: Fleet, systems: dict[str, Freshness]) -> list[str]:
    """Return the systems whose lines stand in a scoring run, since they wait for a full one."""
    if not (fleet.scoring_only and fleet.slot("worklist").manifest()):
        return []
    return [system for system, own in systems.items() if own.is_waiting("forecast")]


def warnings_about(fleet: Fleet, table: str, system: str | None = None) -> list[str]:
    """Say why a table's published rows, the last good ones, are not current; nothing if they are."""
    stage = TABLES[table].stage
    problems = [Freshness(fleet, name).problem(stage) for name in fleet.partitions(stage, system)]
    if stage in JOBS["publish"] and not any(problems):
        problems = [_overtaken(fleet)]
    return [
        f"{table} is not current. {problem.splitlines()[0]}" for problem in dict.fromkeys(problems) if problem
    ]
