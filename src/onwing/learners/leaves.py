"""What a leaf knows of its rows, and the paper's prediction interval (equation 3)."""

import math
from dataclasses import dataclass
from typing import Self

from numba import njit
from scipy import special

from onwing.learners.base import Floats

NORMALITY_LEVEL = 0.05


@dataclass(frozen=True)
class Leaf:
    """``rows`` is the sum of the rows' weights, and ``normal`` whether the Jarque-Bera test accepts them."""

    rows: float
    mean: float
    std: float
    low: float
    high: float
    normal: bool

    @classmethod
    def of(cls, y: Floats, weight: Floats) -> Self:
        rows, mean, low, high, second, third, fourth = _moments(y, weight)
        if low == high:
            return cls(rows, low, 0.0, low, high, normal=False)
        jarque_bera = rows / 6 * (third**2 / second**3 + (fourth / second**2 - 3) ** 2 / 4)
        normal = rows > 3 and math.exp(-jarque_bera / 2) > NORMALITY_LEVEL
        return cls(rows, mean, (high - low) * math.sqrt(second * rows / max(rows - 1, 1)), low, high, normal)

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


@njit(cache=True, nogil=True, error_model="numpy")
def _moments(y: Floats, weight: Floats) -> tuple[float, ...]:
    """Return the weight, mean and ends, then three central moments in units of the range."""
    rows, total, low, high = 0.0, 0.0, y[0], y[0]
    for row in range(len(y)):
        rows += weight[row]
        total += weight[row] * y[row]
        low, high = min(low, y[row]), max(high, y[row])
    mean, scale = total / rows, 1 / (high - low)
    second = third = fourth = 0.0
    for row in range(len(y)):
        departure = (y[row] - mean) * scale
        square = weight[row] * departure * departure
        second, third, fourth = second + square, third + square * departure, fourth + square * departure**2
    return rows, mean, low, high, second / rows, third / rows, fourth / rows
