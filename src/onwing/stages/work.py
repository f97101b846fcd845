"""What a stage's ``build`` function is handed."""

from onwing.checks.expectations import Expectation
from onwing.fleet import Fleet
from onwing.stages.freshness import code_fingerprint
from onwing.store.snapshot import Draft
from onwing.tables import TABLES


class Work(Draft):
    """A draft of one stage's tables, for one fleet and perhaps one system.

    ``expectations`` takes those that depend on the run, beyond what the tables declare.
    ``recipe`` fingerprints all that the stage is built from.
    """

    def __init__(self, fleet: Fleet, stage: str, system: str | None, recipe: str) -> None:
        tables = [name for name, table in TABLES.items() if table.stage == stage]
        super().__init__(fleet.slot(stage, system), tables, code_fingerprint())
        self.fleet = fleet
        self.settings = fleet.settings
        self.recipe = recipe
        self.system = system or ""
        self.expectations: list[Expectation] = []
