"""A degradation curve for each part, with a prior from the fleet's failed parts.

The health index is taken to be ``sound + (failing - sound) * exp(-remaining / pace)`` plus noise.
The two levels, the pace and the length of life differ between parts. Given a part's flights so
far, the levels are integrated out exactly, and the pace and the remaining life on a grid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.stored import Array

# Both grids are in typical lives, which are this module's unit of usage.
PACES = np.geomspace(0.03, 2.0, 24)
_BOUNDS = np.sinh(np.linspace(0, np.arcsinh(3 / 0.1), 49)) * 0.1
_ROUNDS = 8


@dataclass(frozen=True)
class Curve:
    """The fleet's prior. With u the log of a life and v that of its pace:

    Attributes
    ----------
    life : the mean and variance of u.
    pace : v's intercept, its slope on u, and its variance.
    levels : ndarray of shape (2, 3). The sound and the failing level's intercept and slopes on u and v.
    covariance : of the two levels, about that.
    noise : the variance of one flight's index about the curve.
    """

    life: Array
    pace: Array
    levels: Array
    covariance: Array
    noise: float

    @classmethod
    def fit(cls, index: Floats, remaining: Floats, starts: Integers, lives: Floats) -> Self:
        """Fit by expectation-maximisation to parts that failed. ``lives`` is NaN for one not seen new."""
        worn = np.exp(-remaining[:, None] / PACES)
        basis = np.stack([1 - worn, worn], axis=-1)
        gram = np.add.reduceat(basis[..., :, None] * basis[..., None, :], starts[:-1])
        moment = np.add.reduceat(basis * index[:, None, None], starts[:-1])
        squares = np.add.reduceat(index**2, starts[:-1])[:, None]

        known = np.log(lives[~np.isnan(lives)])
        life = np.array([known.sum() / (len(known) + 1), (np.sum(known**2) + 0.25) / (len(known) + 1)])
        life[1] -= life[0] ** 2
        u, v = np.broadcast_arrays(np.nan_to_num(np.log(lives), nan=life[0])[:, None], np.log(PACES))
        terms = np.stack([np.ones_like(u), u, v - np.log(0.3)], axis=-1)
        spread = float(index.var()) + 1e-12
        pace, covariance, noise = np.array([np.log(0.3), 0.0, 0.5]), 4 * spread * np.eye(2), spread / 2
        levels = np.array([[index.min(), 0, 0], [index.max(), 0, 0]])
        for _ in range(_ROUNDS):
            prior, precision = terms @ levels.T, np.linalg.inv(covariance)
            unsure = np.linalg.inv(precision + gram / noise)
            own = np.einsum("lpij,lpj->lpi", unsure, prior @ precision + moment / noise)
            misfit = (
                squares - 2 * np.sum(own * moment, axis=-1) + np.einsum("lpi,lpij,lpj->lp", own, gram, own)
            )
            cost = misfit / noise + np.einsum("lpi,ij,lpj->lp", own - prior, precision, own - prior)
            cost += (v - pace[0] - pace[1] * u) ** 2 / pace[2] - np.log(np.linalg.det(unsure))
            share = np.exp((cost.min(axis=1, keepdims=True) - cost) / 2)
            share /= share.sum(axis=1, keepdims=True)

            # A ridge on the slopes, and one more part at a wide spread, keep a few from seeming sure.
            normal = np.einsum("lp,lpi,lpj->ij", share, terms, terms) + np.diag([0, 0.3, 0.3])
            line = np.linalg.solve(normal[:2, :2], np.einsum("lp,lpi->i", share * v, terms[..., :2]))
            pace = np.append(line, (np.sum(share * (v - line[0] - line[1] * u) ** 2) + 0.3) / (len(u) + 1))
            levels = np.linalg.solve(normal, np.einsum("lp,lpi,lpj->ij", share, terms, own)).T
            off = own - terms @ levels.T
            scatter = np.einsum("lp,lpij->ij", share, unsure + off[..., :, None] * off[..., None, :])
            covariance = (scatter + 0.2 * spread * np.eye(2)) / (len(u) + 1)
            noise = np.sum(share * (misfit + np.einsum("lpij,lpji->lp", gram, unsure))) / len(index)
            noise = max(float(noise), 1e-3 * spread)
        return cls(life, pace, levels, covariance, noise)

    def remaining(self, index: Floats, age: Floats, starts: Integers, seen_new: NDArray[np.bool_]) -> Floats:
        """Return the posterior of the remaining life after each flight.

        Returns
        -------
        ndarray of shape (2, n_rows): the mean and the standard deviation of its square root, on
        which scale it is nearly symmetric.
        """
        prior = (self.life, self.pace, self.levels, self.covariance, self.noise)
        return _follow(index, age, starts, seen_new, PACES, _BOUNDS, *prior)


@njit(cache=True, nogil=True, error_model="numpy")
def _follow(
    index: Floats,
    age: Floats,
    starts: Integers,
    seen_new: NDArray[np.bool_],
    paces: Floats,
    bounds: Floats,
    life: Floats,
    pace: Floats,
    levels: Floats,
    covariance: Floats,
    noise: float,
) -> Floats:
    steps = len(bounds) - 1
    ahead, widths, worn = np.empty(steps), np.empty(steps), np.empty((len(paces), steps))
    for step in range(steps):
        ahead[step], widths[step] = (bounds[step] + bounds[step + 1]) / 2, bounds[step + 1] - bounds[step]
        for p in range(len(paces)):
            worn[p, step] = np.exp(-ahead[step] / paces[p])
    determinant = covariance[0, 0] * covariance[1, 1] - covariance[0, 1] ** 2
    p00, p01 = noise * covariance[1, 1] / determinant, -noise * covariance[0, 1] / determinant
    p11 = noise * covariance[0, 0] / determinant
    u, base = np.empty(steps), np.empty(steps)
    cost, volume = np.empty((len(paces), steps)), np.empty((len(paces), steps))
    sums = np.empty((len(paces), 3))
    found = np.empty((2, len(index)))

    for part in range(len(starts) - 1):
        sums[:] = 0.0
        count = total = before = 0.0
        for row in range(starts[part], starts[part + 1]):
            known = index[row] == index[row]
            value = index[row] if known else 0.0
            count, total = count + known, total + value
            for step in range(steps):
                u[step] = np.log(age[row] + ahead[step])
                z = (u[step] - life[0]) ** 2 / life[1]
                # Heavy tails, so that readings can overrule the age. An unknown age says only "at least".
                base[step] = 9 * np.log(1 + z / 8) + 2 * u[step]
                if not seen_new[part]:
                    base[step] = base[step] if u[step] > life[0] else 2 * life[0]
                    u[step] = max(u[step], life[0])
            least = np.inf
            for p in range(len(paces)):
                fade = np.exp((before - age[row]) / paces[p])
                e = sums[p, 0] = sums[p, 0] * fade + known
                ee = sums[p, 1] = sums[p, 1] * fade * fade + known
                eh = sums[p, 2] = sums[p, 2] * fade + value
                v = np.log(paces[p])
                sound, failing = (
                    levels[0, 0] + levels[0, 2] * (v - np.log(0.3)),
                    levels[1, 0] + levels[1, 2] * (v - np.log(0.3)),
                )
                for step in range(steps):
                    w = worn[p, step]
                    g11, g01 = w * w * ee, w * e - w * w * ee
                    g00, m0, m1 = count - 2 * w * e + g11, total - w * eh, w * eh
                    a, b = sound + levels[0, 1] * u[step], failing + levels[1, 1] * u[step]
                    r0, r1 = m0 - g00 * a - g01 * b, m1 - g01 * a - g11 * b
                    h00, h01, h11 = g00 + p00, g01 + p01, g11 + p11
                    volume[p, step] = d = h00 * h11 - h01 * h01
                    fit = (
                        a * (m0 + r0)
                        + b * (m1 + r1)
                        + (h11 * r0 * r0 - 2 * h01 * r0 * r1 + h00 * r1 * r1) / d
                    )
                    cost[p, step] = (
                        base[step] + (v - pace[0] - pace[1] * u[step]) ** 2 / pace[2] - fit / noise
                    )
                for step in range(steps):
                    least = min(least, cost[p, step])
            mass = first = second = 0.0
            for p in range(len(paces)):
                for step in range(steps):
                    if cost[p, step] < least + 20:
                        share = widths[step] * np.exp((least - cost[p, step]) / 2) / np.sqrt(volume[p, step])
                        mass += share
                        first, second = first + share * np.sqrt(ahead[step]), second + share * ahead[step]
            found[0, row] = first / mass
            found[1, row] = np.sqrt(max(second / mass - (first / mass) ** 2, 0.0))
            before = age[row]
    return found
