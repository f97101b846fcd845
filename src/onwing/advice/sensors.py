"""What it is for a sensor to be silent or stuck in a flight."""

import numpy as np
from numpy.typing import NDArray

from onwing.features.catalog import IN_FLIGHT
from onwing.learners.base import Floats
from onwing.wear.history import History, seldom_still

SILENT, STUCK = "has no readings", "is stuck"
# Where a flight gives one reading, fewer flights than this can repeat a value by chance.
STUCK_FLIGHTS = 10


class Sensors:
    """A history's sensors. ``means`` has each one's mean in the flight of every row."""

    def __init__(self, history: History) -> None:
        self.means: dict[str, Floats] = {}
        self._variances: dict[str, Floats] = {}
        columns = zip(history.features, history.X.T, strict=True)
        for feature, values in sorted(columns, key=lambda column: column[0].span):
            in_flight = feature.window == IN_FLIGHT
            if feature.sensor and feature.kind == "mean" and in_flight:
                self.means[feature.sensor] = values
            elif (
                feature.sensor and feature.kind == "variance" and (in_flight or feature.span >= STUCK_FLIGHTS)
            ):
                self._variances.setdefault(feature.sensor, values)

    def silent(self, sensor: str) -> NDArray[np.bool_]:
        return np.isnan(self.means[sensor])

    def stuck(self, sensor: str) -> NDArray[np.bool_]:
        """Mark the rows in which it did not vary, in the shortest window that can tell, if that is rare."""
        if (variances := self._variances.get(sensor)) is None:
            return np.zeros(len(self.means[sensor]), bool)
        return (variances == 0) & seldom_still(variances)
