"""An earlier release's manual imported this name from here."""

from onwing.graph import STAGES

__all__ = ["STAGES"]
