"""The weights of a network: drawing them, adding networks up, and laying them out for the kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from onwing.learners.base import Floats, Integers
from onwing.learners.network_kernels import BLOCK, GAUSSIAN, TANH, Singles, outputs, padded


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
    def random(cls, inputs: int, kinds: list[Integers], width: int, rng: np.random.Generator) -> Self:
        sizes = [inputs, *map(len, kinds), width]
        matrices = [rng.normal(0, below**-0.5, (size, below + 1)) for below, size in pairwise(sizes)]
        for matrix, own in zip(matrices, kinds, strict=False):
            matrix[:, -1] = rng.normal(0, 0.5, len(own))
            matrix *= np.select([own == TANH, own == GAUSSIAN], [2.0, 0.5], 1.0)[:, None]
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

    def packed(self) -> tuple[Floats, Integers, Integers]:
        """Return the kernels' parameters, sizes and kinds. An idle node is a tanh of zero, and stays one."""
        sizes = [padded(self.matrices[0].shape[1] - 1), *(padded(len(matrix)) for matrix in self.matrices)]
        wide = [np.zeros((size, below + 1)) for below, size in pairwise(sizes)]
        for matrix, own in zip(self.matrices, wide, strict=True):
            own[: len(matrix), : matrix.shape[1] - 1], own[: len(matrix), -1] = matrix[:, :-1], matrix[:, -1]
        kinds = [np.append(own, np.full(padded(len(own)) - len(own), TANH)) for own in self.kinds]
        return np.concatenate([own.ravel() for own in wide]), np.array(sizes), np.concatenate(kinds)

    def unpacked(self, parameters: Floats) -> "Layers":
        """Return layers of this shape, with parameters laid out as by :meth:`packed`."""
        matrices = []
        for matrix in self.matrices:
            nodes, inputs = len(matrix), matrix.shape[1] - 1
            size = padded(nodes) * (padded(inputs) + 1)
            own, parameters = parameters[:size].reshape(padded(nodes), -1)[:nodes], parameters[size:]
            matrices.append(np.hstack([own[:, :inputs], own[:, -1:]]))
        return Layers(matrices, self.kinds)

    def outputs(self, blocks: Singles) -> Singles:
        parameters, sizes, kinds = self.packed()
        out = np.empty((len(blocks), sizes[-1] * BLOCK), np.float32)
        outputs(parameters.astype(np.float32), sizes, kinds, blocks, out)
        return out

    def to_json(self) -> dict[str, Any]:
        return {name: [own.tolist() for own in arrays] for name, arrays in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls([np.array(own, float) for own in stored["matrices"]], list(map(np.array, stored["kinds"])))
