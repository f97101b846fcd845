"""Prediction intervals from held-out errors, within bands of the prediction."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from onwing.learners.base import Floats

MAX_BANDS, BAND_ROWS = 10, 200
_LEVELS = np.linspace(0, 1, 401)


@dataclass(frozen=True)
class ErrorBands:
    """``quantiles`` has shape (n_bands, n_levels), and ``edges`` holds the predictions between the bands."""

    edges: Floats
    quantiles: Floats

    @classmethod
    def fit(
        cls, predicted: Floats, y: Floats, weight: Floats, most: int = MAX_BANDS, copies: int = 1
    ) -> Self:
        """Fit to predictions for rows that the model was not trained on, each given so many times."""
        bands = int(np.clip(len(y) // copies // BAND_ROWS, 1, most))
        edges = np.unique(np.quantile(predicted, np.arange(1, bands) / bands, method="lower"))
        edges = edges[edges < predicted.max()]
        band, errors = np.searchsorted(edges, predicted), y - predicted
        quantiles = [
            np.quantile(errors[band == own], _LEVELS, weights=weight[band == own], method="inverted_cdf")
            for own in range(len(edges) + 1)
        ]
        return cls(edges, np.array(quantiles))

    def offsets(self, confidence: float) -> Floats:
        """Return each band's distance from a prediction to its interval's ends, which always hold it."""
        tail = int((1 - confidence) / 2 * (len(_LEVELS) - 1) + 1e-9)
        below, above = self.quantiles[:, [tail, -1 - tail]].T
        return (confidence > 0) * np.column_stack([below.clip(max=0), above.clip(min=0)])

    def interval(self, predicted: Floats, confidence: float) -> Floats:
        """Return intervals of shape (n_rows, 2)."""
        return predicted[:, None] + self.offsets(confidence)[np.searchsorted(self.edges, predicted)]

    def to_json(self) -> dict[str, Any]:
        return {"edges": self.edges.tolist(), "quantiles": self.quantiles.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(np.array(stored["edges"], float), np.array(stored["quantiles"], float))
