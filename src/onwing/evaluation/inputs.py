"""Everything that a system's models may take: its unfitted features, and those of its fitted wear."""

from collections import ChainMap
from collections.abc import Mapping

import numpy as np

from onwing.features.catalog import WEAR_KINDS
from onwing.learners.base import Floats, Integers
from onwing.wear.curve import Curve
from onwing.wear.history import History
from onwing.wear.model import Follow, Wear

# A sensor matters to an input, or to a model, if it accounts for this share of it.
KEY_SHARE = 0.05


class Inputs:
    """Each input's value in every row of a history."""

    def __init__(self, history: History, wear: Wear | None, follow: Follow = Curve.remaining) -> None:
        self.history, self.wear = history, wear
        fitted = dict(wear.features(history, follow)) if wear else {}
        self.features = {feature.feature: feature for feature in (*history.features, *fitted)}
        self.values: Mapping[str, Floats] = ChainMap(
            {feature.feature: values for feature, values in fitted.items()},
            history.values,  # type: ignore[arg-type]
        )

    def take(self, rows: Integers, names: list[str]) -> Floats:
        """Return some rows of some inputs, in column order."""
        X = np.empty((len(rows), len(names)), order="F")
        for column, name in enumerate(names):
            self.values[name].take(rows, out=X[:, column], mode="clip")
        return X

    def sensors(self, name: str) -> dict[str, float]:
        """Return the sensors behind an input, each with its share in it."""
        feature = self.features[name]
        if feature.kind not in WEAR_KINDS or not self.wear:
            return {feature.sensor: 1.0} if feature.sensor else {}
        shares: dict[str, float] = {}
        for signal, share in zip(self.wear.signals.each, self.wear.shares.tolist(), strict=True):
            shares[signal.sensor] = shares.get(signal.sensor, 0.0) + abs(share)
        return shares

    def subjects(self, names: list[str]) -> list[str]:
        """Return what some inputs are about: the sensors that carry them, or else the inputs themselves."""
        found = []
        for name in names:
            shares = self.sensors(name)
            found += [sensor for sensor, share in shares.items() if share >= KEY_SHARE] if shares else [name]
        return list(dict.fromkeys(found))
