"""Which sensors and records raised a model's estimate for one part.

Inputs are grouped by what they are about. A group's effect is the mean of two changes in the
prediction: from giving it alone this part's values, and from giving it alone the fleet's typical
ones. The health index and the wear curve are one group, whose effect goes to their signals by how
far each has moved the index.
"""

import collections

import numpy as np

from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import Trained
from onwing.features.catalog import WEAR_KINDS
from onwing.learners.base import Floats, Integers
from onwing.wear.model import departure_name

SHOWN, LEAST_SHARE = 3, 0.1
# Effects that add up to fewer expected failures than this explain nothing worth reading.
LEAST_EFFECT = 0.01
_WEAR = None
_TYPICAL_ROWS = 5000


def effects(trained: Trained, inputs: Inputs, rows: Integers) -> dict[str, Floats]:
    """Return how much each subject adds to the prediction in some rows, beside a typical flight's."""
    groups: dict[str | None, list[int]] = collections.defaultdict(list)
    for column in trained.model.contributions():
        feature = inputs.features[trained.inputs[column]]
        groups[_WEAR if feature.kind in WEAR_KINDS else feature.sensor or feature.feature].append(column)

    total = len(inputs.history)
    sample = inputs.take(np.arange(0, total, 1 + total // _TYPICAL_ROWS), trained.inputs)
    own = inputs.take(rows, trained.inputs)
    typical = np.broadcast_to(np.ma.median(np.ma.masked_invalid(sample), axis=0).filled(np.nan), own.shape)

    def predict(base: Floats, other: Floats, columns: list[int]) -> Floats:
        X = np.array(base, order="F")
        X[:, columns] = other[:, columns]
        return trained.model.predict(X)

    gap = predict(own, own, []) - predict(typical, typical, [])
    found: dict[str, Floats] = collections.defaultdict(lambda: np.zeros(len(rows)))
    for subject, columns in groups.items():
        effect = (gap + predict(typical, own, columns) - predict(own, typical, columns)) / 2
        for name, share in _wear_shares(inputs, rows) if subject is None else [(subject, 1.0)]:
            found[name] += share * effect
    return found


def _wear_shares(inputs: Inputs, rows: Integers) -> list[tuple[str, Floats | float]]:
    wear = inputs.wear
    assert wear
    departures = inputs.take(rows, [departure_name(signal.name) for signal in wear.signals.each])
    moves = np.nan_to_num(departures * wear.weights / wear.signals.scale.spread).clip(0)
    total = moves.sum(axis=1)
    shares = moves / np.where(total > 0, total, 1)[:, None]
    by_signal = [(signal.sensor, share) for signal, share in zip(wear.signals.each, shares.T, strict=True)]
    # Where no signal has moved, the curve goes by age.
    return [*by_signal, ("part age", (total == 0).astype(float))]


def drivers(trained: Trained, inputs: Inputs, rows: Integers) -> list[str | None]:
    """Name what raised each row's estimate most, with its share of all that raised it."""
    found = effects(trained, inputs, rows)
    names, raised = list(found), np.array(list(found.values())).reshape(-1, len(rows)).clip(0).T
    return [
        ", ".join(
            f"{names[place]} {own[place] / own.sum():.0%}"
            for place in np.argsort(-own, kind="stable")[:SHOWN]
            if own[place] >= LEAST_SHARE * own.sum()
        )
        or None
        if own.sum() >= LEAST_EFFECT
        else None
        for own in raised
    ]
