"""Completing censored lives, so that any learner can use them and none takes them for failures.

A Weibull regression on a few inputs, fitted by censored likelihood, says how long a part still had
when it was last seen. That is added to what it was seen to fly.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import xlogy

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.inputs import Inputs
from onwing.learners.base import Floats, Integers, thinned
from onwing.wear.model import INDEX, LIFE_DOUBT, LIFE_LEFT

DRAWS = 15
_FITTED_ROWS = 20_000
# With this many failures, a completed life may be twice the longest that was seen.
_DOUBLING_FAILURES = 50


@dataclass(frozen=True)
class Weibull:
    """The log of the scale, and that of the shape, are each linear in the terms."""

    scale: Floats
    shape: Floats

    @classmethod
    def fit(cls, terms: Floats, observed: Floats, failed: NDArray[np.bool_], ridge: float) -> Self:
        """The first term is 1. ``ridge`` draws the others' slopes, and the log of the shape, to 0."""
        time, count = np.log(np.maximum(observed, 1e-3 * observed.mean() + 1e-12)), terms.shape[1]
        pull = ridge * np.append(np.arange(count) > 0, np.append(0.1, np.full(count - 1, 3.0)))

        def loss(slopes: Floats) -> tuple[float, Floats]:
            scale, shape = np.einsum("ri,ki->kr", terms, slopes.reshape(2, count))
            steepness = np.exp(shape.clip(-5, 5))
            z = steepness * (time - scale)
            hazard = np.exp(z.clip(max=50))
            slope = [steepness * (failed - hazard), z * (hazard - failed) - failed]
            value = np.sum(hazard - failed * (shape + z)) + np.sum(pull * slopes**2) / 2
            return value / len(z), (np.einsum("ri,kr->ki", terms, slope).ravel() + pull * slopes) / len(z)

        start = np.zeros(2 * count)
        start[0] = np.log(np.exp(time).sum() / max(failed.sum(), 1))
        return cls(*minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(2, count))

    def draws(self, terms: Floats) -> Floats:
        """Return equally likely lives, of shape (n_rows, DRAWS)."""
        scale, shape = np.exp(np.einsum("ri,ki->kr", terms, [self.scale, self.shape]))
        # Each is the mean hazard within its share of the lives, so that the long tail keeps its weight.
        alive = np.linspace(1, 0, DRAWS + 1)
        hazards = DRAWS * np.diff(xlogy(alive, alive) - alive)
        return scale[:, None] * hazards ** (1 / np.maximum(shape[:, None], 0.7))


def _terms(inputs: Inputs, places: Integers) -> Floats:
    """Return every row's terms, standardised on the training ``places``."""
    history, values = inputs.history, inputs.values
    small = 0.05 * history.flown[places].mean() + 1e-9
    known = np.isfinite(history.missed)[history.life]
    columns = [known * 1.0, np.log(history.flown + small), np.log(history.flown + small) * known]
    if LIFE_LEFT in values:
        left = np.log(values[LIFE_LEFT] + 0.2 * small)
        columns += [left, (left - left[places].mean()) ** 2, np.log(values[LIFE_DOUBT] + 0.2 * small)]
    elif inputs.wear:
        columns.append(np.nan_to_num(values[f"{INDEX} over last 5 flights"]))
    seen = np.array(columns).T[places]
    within = np.clip(np.array(columns).T, seen.min(axis=0), seen.max(axis=0))
    return np.column_stack([np.ones(len(known)), (within - seen.mean(axis=0)) / (seen.std(axis=0) + 1e-9)])


def complete(data: Dataset, inputs: Inputs, rows: Integers, known: Dataset | None = None) -> Floats:
    """Return equally likely remaining lives for every row, under the cap, fitted on some ``rows`` alone.

    ``known`` is the data as those rows knew it, if that was less.

    Returns
    -------
    ndarray of shape (n_rows, DRAWS), in which an exact life is repeated; or (n_rows, 1) if all are exact.
    """
    censored = ~data.failed & (data.remaining < data.life_cap)
    if not censored.any():
        return np.minimum(data.remaining, data.life_cap)[:, None]
    some = rows[thinned(len(rows), _FITTED_ROWS)]
    terms, places = _terms(inputs, data.places[some]), data.places[some]
    # A life's flights are not independent, so the ridge is worth as many rows as a tenth of one.
    ridge = 0.1 * len(some) / len(np.unique(data.history.life[places]))
    known = known or data
    weibull = Weibull.fit(terms[places], known.remaining[some], known.failed[some], ridge)
    # A few failures cannot show that parts last much longer than any was seen to.
    history, last = data.history, data.last_seen
    longest = np.max(history.flown[places] + known.remaining[some])
    reach = longest * min(
        1 + len(np.unique(history.life[places[known.failed[some]]])) / _DOUBLING_FAILURES, 3
    )
    most = np.maximum(reach - history.flown[last], 0.15 * longest)
    after = np.minimum(weibull.draws(terms[last]), most[:, None]) * censored[:, None]
    return np.minimum(data.remaining[:, None] + after, data.life_cap)
