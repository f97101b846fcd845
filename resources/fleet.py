"""The fleet that a run works on: its settings, its sources and its store."""

from dataclasses import replace

import dagster as dg
from pydantic import Field

from onwing.fleet import Fleet, Retrain


class FleetResource(dg.ConfigurableResource):
    """A fleet's folder. Its settings are read afresh for each step."""

    folder: str = Field(description="The folder that holds fleet.toml.")
    as_of: str | None = Field(
        default=None, description="Use only what was known at this time, and write beside the rest."
    )
    quick: bool = Field(
        default=False, description="One repeat of cross-validation. The forecasts are the same."
    )
    retrain: Retrain = Field(
        default="when due", description="When to train a challenger: when due, always or never."
    )

    def open(self) -> Fleet:
        return replace(Fleet.open(self.folder, self.as_of, self.quick), retrain=self.retrain)
