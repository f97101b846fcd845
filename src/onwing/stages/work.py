"""What a stage's ``build`` function is handed."""

from datetime import UTC, datetime

from onwing.checks.expectations import Expectation, declared
from onwing.errors import GateError
from onwing.fleet import Fleet
from onwing.freshness import code_fingerprint
from onwing.store.manifest import Manifest
from onwing.store.slot import Slot
from onwing.store.snapshot import Draft
from onwing.tables import TABLES
from onwing.verdict import Verdict


class Work(Draft):
    """A draft of one stage's tables, for one fleet and perhaps one system.

    ``expectations`` takes those that depend on the run, beyond what the tables declare.
    ``verdicts`` takes those on tables that have passed a gate already, and are not judged again.
    ``recipe`` fingerprints all that the stage is built from.
    """

    def __init__(
        self, fleet: Fleet, stage: str, system: str | None, recipe: str, into: Slot | None = None
    ) -> None:
        tables = [name for name, table in TABLES.items() if table.stage == stage]
        super().__init__(into or fleet.slot(stage, system), tables, code_fingerprint())
        self.fleet = fleet
        self.settings = fleet.settings
        self.recipe = recipe
        self.system = system or ""
        self.expectations: list[Expectation] = []
        self.verdicts: list[Verdict] = []
        self._label = fleet.slot(stage, system).label

    def gated(self, recipe: str = "", variant: str = "") -> Manifest:
        """Return the manifest that would publish the draft, or raise if it fails its gate."""
        from onwing.checks.gate import judge  # Great Expectations takes seconds to import.

        judged = {verdict.table for verdict in self.verdicts}
        own = [e for table in self.output if table not in judged for e in declared(TABLES[table])]
        verdicts = self.verdicts + judge(self, own + self.expectations)
        if not all(verdict.passed for verdict in verdicts):
            raise GateError(self._label, verdicts)
        return Manifest(
            recipe=recipe,
            variant=variant,
            published_at=datetime.now(UTC),
            tables=self.output,
            facts=self.output_facts,
            verdicts=verdicts,
        )
