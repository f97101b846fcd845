"""What a leaf knows of its rows, and the paper's prediction interval (equation 3)."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from onwing.learners.base import Floats

NORMALITY_LEVEL = 0.05


@dataclass(frozen=True)
class Leaf:
    """``normal`` is whether the Jarque-Bera test accepts the leaf's targets as normal."""

    rows: int
    mean: float
    std: float
    low: float
    high: float
    normal: bool

    @classmethod
    def of(cls, y: Floats, weight: Floats) -> Self:
        rows, mean = len(y), float(np.average(y, weights=weight))
        low, high = float(y.min()), float(y.max())
        if low == high:
            return cls(rows, low, 0.0, low, high, normal=False)
        departure = y - mean
        square = departure * departure
        second, third, fourth = (
            np.average(m, weights=weight) for m in (square, square * departure, square * square)
        )
        jarque_bera = rows / 6 * (third**2 / second**3 + (fourth / second**2 - 3) ** 2 / 4)
        normal = rows > 3 and math.exp(-jarque_bera / 2) > NORMALITY_LEVEL
        return cls(rows, mean, math.sqrt(second * rows / (rows - 1)), low, high, normal)

    def interval(self, confidence: float) -> tuple[float, float]:
        """Return the interval as the paper writes it. It promises nothing about other aircraft."""
        if confidence == 0:
            return self.mean, self.mean
        if not self.normal:
            return self.low, self.high
        level = (1 + confidence) / 2
        quantile = special.ndtri(level) if self.rows > 30 else special.stdtrit(self.rows - 1, level)
        half = float(quantile) * self.std * math.sqrt(1 + 1 / self.rows)
        return self.mean - half, self.mean + half
