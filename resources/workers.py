"""Which of a fleet's workers are alive, and what each is doing. They say so in Redis every second."""

from pathlib import Path

import dagster as dg
import polars as pl
from pydantic import BaseModel

import onwing
from onwing.freshness import code_fingerprint
from onwing.resources.servers import connect_redis, using_redis
from onwing.settings.cluster import Cluster
from onwing.store.manifest import fingerprint

BEAT_SECONDS = 1
# A worker that has been silent for so long is not counted, and after a day it is forgotten.
_SILENT_SECONDS, _FORGOTTEN_SECONDS = 3, 86_400


class Worker(BaseModel):
    """``tasks`` holds Celery's ids of the steps that it has taken, and ``heard`` is by Redis's clock."""

    name: str
    release: str
    folder: str
    slots: int
    tasks: list[str]
    heard: float


class Roll:
    """A fleet's workers. Only those with this release, and the folder at this path, get its steps.

    Attributes
    ----------
    prefix : of Celery's keys in Redis, which keeps other fleets and releases apart.
    """

    def __init__(self, folder: Path, cluster: Cluster) -> None:
        self.cluster, self.folder = cluster, folder.resolve()
        # Polars' hashes tell what has changed, and may differ between its versions.
        libraries = f"Dagster {dg.__version__} and Polars {pl.__version__}"
        self.release = f"onwing {onwing.__version__} ({code_fingerprint()}) on {libraries}"
        fleet = f"onwing:{fingerprint(cluster.postgres)}"
        self.prefix = f"{fleet}:{fingerprint(self.release, str(self.folder))}:"
        self._key, self._redis = f"{fleet}:workers", connect_redis(cluster)

    def sign(self, name: str, slots: int, tasks: list[str]) -> None:
        with using_redis(self.cluster):
            own = Worker(
                name=name,
                release=self.release,
                folder=str(self.folder),
                slots=slots,
                tasks=tasks,
                heard=self._now(),
            )
            self._redis.hset(self._key, name, own.model_dump_json())

    def fit(self) -> list[Worker]:
        """Return the workers that take this fleet's steps."""
        return [worker for worker in self._alive() if not self._flaw(worker)]

    def slots(self) -> int:
        return sum(worker.slots for worker in self.fit())

    def unfit(self) -> list[str]:
        """Say why each of the other workers gets no steps."""
        return [
            f"Worker {own.name} gets no steps: {flaw}." for own in self._alive() if (flaw := self._flaw(own))
        ]

    def why_none(self) -> str:
        advice = f"No worker is listening at {self.cluster.redis}. Start one: onwing worker {self.folder}"
        return "\n".join([advice, *self.unfit()])

    def _flaw(self, worker: Worker) -> str | None:
        if worker.release != self.release:
            return f"it runs {worker.release}, and this is {self.release}"
        if worker.folder != str(self.folder):
            return f"it has the fleet at {worker.folder}, and must have it at {self.folder}"
        return None

    def _alive(self) -> list[Worker]:
        with using_redis(self.cluster):
            now, workers = self._now(), [*map(Worker.model_validate_json, self._redis.hvals(self._key))]
            if gone := [worker.name for worker in workers if now - worker.heard > _FORGOTTEN_SECONDS]:
                self._redis.hdel(self._key, *gone)
        return [worker for worker in workers if now - worker.heard <= _SILENT_SECONDS]

    def _now(self) -> float:
        seconds, microseconds = self._redis.time()
        return seconds + microseconds / 1e6
