"""The weights of a network: drawing them, adding networks up, and laying them out for the kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from onwing.learners.base import Floats, Integers
from onwing.learners.lanes import zeros
from onwing.learners.network_kernels import BLOCK, GAUSSIAN, TANH, Singles, add_outputs, loss, padded

_NONE, _NO_GRADIENT = np.empty(0, np.int64), np.empty(0)


class Packed(NamedTuple):
    """A network as the kernels take it. For ``rows``, see :func:`~onwing.learners.network_kernels.loss`."""

    parameters: Floats
    sizes: Integers
    kinds: Integers

    def scaled(self, factor: float) -> "Packed":
        """Return the network whose output is so many times this one's."""
        parameters = self.parameters.copy()
        parameters[-self.sizes[-1] * (self.sizes[-2] + 1) :] *= factor
        return Packed(parameters, self.sizes, self.kinds)

    def loss(self, rows: tuple[Any, ...]) -> float:
        return loss(*self, tuple(rows), _NO_GRADIENT)

    def add_outputs(self, blocks: Singles, out: Singles) -> None:
        add_outputs(self.parameters.astype(np.float32), self.sizes, self.kinds, blocks, out)


@dataclass(frozen=True)
class Layers:
    """Hidden layers and a linear output layer, from the inputs on.

    Attributes
    ----------
    matrices : for each layer, an array of shape (n_nodes, n_inputs + 1), with the biases last.
    kinds : for each hidden layer, its nodes' activations.
    """

    matrices: list[Floats]
    kinds: list[Integers]

    @classmethod
    def random(
        cls, inputs: int, kinds: list[Integers], width: int, rng: np.random.Generator, steep: float = 1.0
    ) -> Self:
        """``steep`` scales the weights on the inputs."""
        sizes = [inputs, *map(len, kinds), width]
        matrices = [rng.normal(0, below**-0.5, (size, below + 1)) for below, size in pairwise(sizes)]
        for matrix, own in zip(matrices, kinds, strict=False):
            matrix[:, -1] = rng.normal(0, 0.5, len(own))
            matrix *= np.where(own == TANH, 2.0, np.where(own == GAUSSIAN, 0.5, 1.0))[:, None]
        matrices[0][:, :-1] *= steep
        matrices[-1] *= 0.1
        return cls(matrices, kinds)

    @classmethod
    def merged(cls, parts: Sequence["Layers"], scales: Sequence[float]) -> Self:
        """Return one network whose output is the scaled sum of the parts', which are equally deep."""
        first, *middle, last = zip(*(part.matrices for part in parts), strict=True)
        matrices = [np.vstack(first)]
        for own in middle:
            biases = np.concatenate([matrix[:, -1] for matrix in own])
            matrices.append(np.column_stack([block_diag(*(matrix[:, :-1] for matrix in own)), biases]))
        scaled = [scale * matrix for scale, matrix in zip(scales, last, strict=True)]
        bias = np.sum([matrix[:, -1:] for matrix in scaled], axis=0)
        matrices.append(np.hstack([*(matrix[:, :-1] for matrix in scaled), bias]))
        kinds = zip(*(part.kinds for part in parts), strict=True)
        return cls(matrices, [np.concatenate(own) for own in kinds])

    def packed(self) -> Packed:
        """An idle node is a tanh of zero, and stays one."""
        sizes = [padded(self.matrices[0].shape[1] - 1), *(padded(len(matrix)) for matrix in self.matrices)]
        wide = [np.zeros((size, below + 1)) for below, size in pairwise(sizes)]
        for matrix, own in zip(self.matrices, wide, strict=True):
            own[: len(matrix), : matrix.shape[1] - 1], own[: len(matrix), -1] = matrix[:, :-1], matrix[:, -1]
        kinds = [np.array([*own, *[TANH] * (padded(len(own)) - len(own))]) for own in self.kinds]
        parameters = np.concatenate([own.ravel() for own in wide])
        return Packed(parameters, np.array(sizes), np.concatenate([_NONE, *kinds]))

    def unpacked(self, parameters: Floats) -> "Layers":
        """Return layers of this shape, with parameters laid out as by :meth:`packed`."""
        matrices = []
        for matrix in self.matrices:
            nodes, inputs = len(matrix), matrix.shape[1] - 1
            size = padded(nodes) * (padded(inputs) + 1)
            own, parameters = parameters[:size].reshape(padded(nodes), -1)[:nodes], parameters[size:]
            matrices.append(np.hstack([own[:, :inputs], own[:, -1:]]))
        return Layers(matrices, self.kinds)

    def outputs(self, blocks: Singles, layer: int = -1) -> Singles:
        """Return the values of the last layer, or with -2 of the one before."""
        parameters, sizes, kinds = self.packed()
        out = zeros(len(blocks) * sizes[layer] * BLOCK).reshape(len(blocks), sizes[layer] * BLOCK)
        Packed(parameters, sizes[: len(sizes) + layer + 1], kinds).add_outputs(blocks, out)
        return out

    def to_json(self) -> dict[str, Any]:
        return {name: [own.tolist() for own in arrays] for name, arrays in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls([np.array(own, float) for own in stored["matrices"]], list(map(np.array, stored["kinds"])))
