"""What it is for a sensor to be silent or stuck in a flight."""

import numpy as np
from numpy.typing import NDArray

from onwing.features.catalog import IN_FLIGHT
from onwing.learners.base import Floats, Integers
from onwing.wear.history import History, seldom_still

SILENT, STUCK = "has no readings", "is stuck"
# Where a flight gives one reading, fewer flights than this can repeat a value by chance.
STUCK_FLIGHTS = 10


class Sensors:
    """A history's sensors. ``names`` lists those that have a mean in each flight."""

    def __init__(self, history: History) -> None:
        self._values, self._means, self._variances = history.values, dict[str, str](), dict[str, str]()
        for feature in sorted(history.features, key=lambda feature: feature.span):
            in_flight = feature.window == IN_FLIGHT
            if feature.sensor and feature.kind == "mean" and in_flight:
                self._means[feature.sensor] = feature.feature
            elif (
                feature.sensor and feature.kind == "variance" and (in_flight or feature.span >= STUCK_FLIGHTS)
            ):
                self._variances.setdefault(feature.sensor, feature.feature)
        self.names = list(self._means)

    def means(self, sensor: str) -> Floats:
        return self._values[self._means[sensor]]

    def silent(self, sensor: str) -> NDArray[np.bool_]:
        return np.isnan(self.means(sensor))

    def stuck(self, sensor: str, rows: Integers | slice = slice(None)) -> NDArray[np.bool_]:
        """Mark the rows in which it did not vary, in the shortest window that can tell, if that is rare."""
        if sensor not in self._variances:
            return np.zeros(len(self.means(sensor)[rows]), bool)
        variances = self._values[self._variances[sensor]]
        still = variances[rows] == 0
        return still & (still.any() and seldom_still(variances))
