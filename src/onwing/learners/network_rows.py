"""A sample's rows as the kernels take them."""

from typing import NamedTuple

import numpy as np

from onwing.learners.base import Floats, Integers
from onwing.learners.lanes import kernel, zeros
from onwing.learners.network_kernels import BLOCK, Singles, padded
from onwing.learners.network_layers import Packed
from onwing.learners.standardiser import Standardiser


class Rows(NamedTuple):
    """Blocks for the kernels. The weights sum to 1, and ``offset`` is what earlier components predict."""

    X: Singles
    offset: Singles
    target: Singles
    weight: Singles
    width: int

    def plus(self, networks: list[Packed]) -> "Rows":
        offset = self.offset.copy()
        for network in networks:
            network.add_outputs(self.X, offset)
        return self._replace(offset=offset)

    def loss(self) -> float:
        """Return the loss of the offsets alone: that of a network with no inputs and no bias."""
        outputs, no_inputs = padded(self.width), np.empty((len(self.X), 0), np.float32)
        nothing = Packed(np.zeros(outputs), np.array([0, outputs]), np.empty(0, np.int64))
        return nothing.loss((no_inputs, *self[1:]))

    def part(self, rows: int, turn: int) -> "Rows":
        """Return the blocks that hold so many rows. Successive turns cover all of them."""
        size = -(-rows // BLOCK)
        parts = -(-len(self.X) // size)
        first = turn % parts * (len(self.X) - size) // max(1, parts - 1)
        X, offset, target, weight = (own[first : first + size] for own in self[:4])
        return Rows(X, offset, target, weight / (weight.sum() or np.float32(1)), self.width)


def standardised(X: Floats, rows: Integers, by: Standardiser) -> Singles:
    """Return ``blocked(by.transform(X[rows]))``, in one pass and without a copy."""
    if X.ndim != 2 or X.shape[1] <= by.columns.max(initial=-1):
        raise ValueError(f"X must have column {by.columns.max(initial=0)}, got shape {X.shape}.")
    length = padded(max(1, len(by.columns))) * BLOCK
    blocks = zeros(-(-len(rows) // BLOCK) * length).reshape(-1, length)
    _standardise(X, rows, by.columns, by.low, by.high, by.mean, by.scale, blocks)
    return blocks


@kernel
def _standardise(
    X: Floats,
    rows: Integers,
    columns: Integers,
    low: Floats,
    high: Floats,
    mean: Floats,
    scale: Floats,
    blocks: Singles,
) -> None:
    values = np.empty(BLOCK)
    for block in range(len(blocks)):
        own = rows[block * BLOCK : (block + 1) * BLOCK]
        for place in range(len(columns)):
            column, out = np.uint64(columns[place]), blocks[block, place * BLOCK :]
            for row in range(len(own)):
                values[row] = X[np.uint64(own[row]), column]
            least, most, centre, unit = low[place], high[place], mean[place], scale[place]
            for row in range(len(own)):
                x = values[row]
                x = least if x < least else most if x > most else x
                out[row] = (x - centre) / unit if x == x else 0.0


@kernel
def extremes(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's least value and its greatest, or NaN if it has none."""
    low, high = np.full(X.shape[1], np.nan), np.full(X.shape[1], np.nan)
    for row in range(len(X)):
        for column in range(len(low)):
            x = X[row, column]
            low[column] = x if (x < low[column]) | (low[column] != low[column]) else low[column]
            high[column] = x if (x > high[column]) | (high[column] != high[column]) else high[column]
    return low, high
