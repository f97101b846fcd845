"""An earlier release's manual imported this name from here."""

from onwing.freshness import warnings_about

__all__ = ["warnings_about"]
