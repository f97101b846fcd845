"""The records that say what a stage published, and what its gate found."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from onwing.verdict import Verdict

STORE_FORMAT = 1


def fingerprint(*parts: Any) -> str:
    """Return a short hash of anything that can be written as JSON."""
    return hashlib.sha256(to_json(parts, inf_nan_mode="strings")).hexdigest()[:24]


class Shard(BaseModel):
    """One Parquet file, named after its content. ``origin`` fingerprints what it was made from.

    A shard of the first releases has no ``checksum``, and no count of its ``columns``.
    """

    file: str
    rows: int
    size: int
    checksum: str = ""
    columns: int = 0
    origin: str = ""
    facts: dict[str, Any] = {}


class Manifest(BaseModel):
    """What one stage last published, for the fleet or for one system.

    ``recipe`` fingerprints its code, settings and upstream tables: while that still holds, the
    output is current. ``variant`` tells apart outputs that are all current but may be worth
    redoing, such as an extract of files that have changed since, or a quick evaluation.
    ``retired`` names the files that it, or one shortly before it, replaced; the first releases left that out.
    ``checked_at`` is when the shards were last known to be sound, if that was after publishing.
    """

    format: int = STORE_FORMAT
    recipe: str
    variant: str
    published_at: datetime
    tables: dict[str, list[Shard]]
    facts: dict[str, Any]
    verdicts: list[Verdict]
    retired: list[str] | None = None
    checked_at: datetime | None = None

    def shards(self) -> list[Shard]:
        return [shard for shards in self.tables.values() for shard in shards]

    def files(self) -> set[str]:
        return {shard.file for shard in self.shards()}

    def digest(self, tables: Iterable[str]) -> str:
        """Fingerprint some tables' content alone, so that rebuilding the same rows disturbs nothing."""
        return fingerprint(
            [[shard.file for shard in self.tables.get(name, [])] for name in tables], self.facts
        )

    def rows(self, table: str) -> int:
        return sum(shard.rows for shard in self.tables[table])


class Failure(BaseModel):
    """Why a stage's last attempt published nothing."""

    format: int = STORE_FORMAT
    failed_at: datetime
    message: str
    verdicts: list[Verdict] = []
