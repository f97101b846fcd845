"""Dagster wants an I/O manager between steps that run on different machines."""

from typing import Any

import dagster as dg


class NothingPassed(dg.IOManager):
    """Steps hand each other nothing: all that they share is in the store."""

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """There is nothing to keep."""

    def load_input(self, context: dg.InputContext) -> None:
        """There is nothing to load."""
