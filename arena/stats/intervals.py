"""A 95% interval for the mean of bounded values of any shape, such as errors that are rare and large.

It is Gaffke's, as Learned-Miller and Thomas give it (arXiv:1905.06208). Add one value at the upper bound, and
weigh all the values at random, uniformly over the simplex: the upper end is the 97.5% quantile of that mean.
For wins and losses it is Clopper and Pearson's interval, and with many values it tends to the normal one.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from trevite.common.types import Doubles

Z_95 = NormalDist().inv_cdf(0.975)
HALVINGS = 40
GRID = 1 << 16  # values are tallied in steps of one over this, so that millions cost no more than thousands


class Tally:
    """Any number of values, in bounded memory and regardless of their order."""

    def __init__(self, values: ArrayLike = ()) -> None:
        self._steps, self._counts = np.zeros(0), np.zeros(0)
        self.count, self._sum = 0, 0.0
        self.add(values)

    def add(self, values: ArrayLike) -> None:
        values = np.asarray(values, np.float64)
        self.count, self._sum = self.count + len(values), self._sum + math.fsum(values.tolist())
        self._steps, places = np.unique(np.append(self._steps, np.rint(values * GRID)), return_inverse=True)
        self._counts = np.bincount(places, np.append(self._counts, np.ones(len(values)))).astype(np.float64)

    @property
    def mean(self) -> float:
        return self._sum / self.count

    @property
    def variance(self) -> float:
        return float(self._counts @ (self._steps / GRID - self.mean) ** 2) / self.count

    def interval(self, low: float, high: float) -> tuple[float, float]:
        """`low` and `high` bound a value that has not come up. They widen to take in those that have."""
        values = self._steps / GRID
        values += self.mean - self._counts @ values / self.count  # what the rounding moved
        return -_upper_end(-values, self._counts, -low), _upper_end(values, self._counts, high)


def win_rate_from_regrets(best_win_rate: float, regrets: ArrayLike) -> tuple[float, tuple[float, float]]:
    """A player's win rate and its 95% interval, from the sum of its regrets in each game.

    One game's sum has no bound. But from any position on, its expected value is at most the chance to win
    from there, so 1 bounds what a kind of game that has not come up can cost on average.
    """
    tally = Tally(regrets)
    least, most = tally.interval(0, 1)
    low, rate, high = np.clip(best_win_rate - np.array([most, tally.mean, least]), 0, best_win_rate).tolist()
    return rate, (low, high)


def _upper_end(values: Doubles, counts: Doubles, bound: float) -> float:
    """By a saddlepoint. Weights of 1 / (offset + gap) give a mean, and r* its rank among random means."""
    top = max(bound, float(values.max()))
    gaps, counts = np.append(top - values, 0), np.append(counts, 1)
    count, widest = float(counts.sum()), float(gaps.max())
    if widest < 1e-12:
        return top
    spread = math.sqrt(counts @ (gaps - counts @ gaps / count) ** 2)
    near, far = 1e-12 * widest, 10 * spread
    for _ in range(HALVINGS):
        offset = math.sqrt(near * far)
        weights = 1 / (offset + gaps)
        weights *= count / (counts @ weights)
        root = math.sqrt(-2 * counts @ np.log(weights))
        deviations = root + math.log(math.sqrt(counts @ (weights - 1) ** 2) / root) / root
        near, far = (offset, far) if deviations > Z_95 else (near, offset)
    return top - float(counts @ (weights * gaps)) / count
