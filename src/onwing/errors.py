"""Errors whose message is written for the user, and shown without a traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onwing.verdict import Verdict


class OnwingError(Exception):
    """Something that the user can put right."""


class SettingsError(OnwingError):
    """``fleet.toml`` is missing or wrong."""


class InputError(OnwingError):
    """An input file cannot be read, or can be read in more than one way."""


class StoreError(OnwingError):
    """A stored table is missing, damaged, out of date or from a later release."""


class DamageError(StoreError):
    """A stored file is not as it was written."""


class NotReadyError(StoreError):
    """A stage cannot run until another has. It is not itself at fault."""


class ClusterError(OnwingError):
    """Redis, PostgreSQL or the workers cannot be used."""


class GateError(OnwingError):
    """A stage's output did not meet its expectations, and was not published."""

    def __init__(self, stage: str, verdicts: "list[Verdict]") -> None:
        lines = [verdict.describe() for verdict in verdicts if not verdict.passed]
        super().__init__("\n".join([f"Stage {stage} failed its gate, and published nothing.", *lines]))
        self.verdicts = verdicts
