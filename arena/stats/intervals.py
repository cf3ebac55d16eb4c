"""95% intervals: Wilson's for wins and losses, and Gaffke's for bounded values of any shape.

Gaffke's is as Learned-Miller and Thomas give it (arXiv:1905.06208). Add one value at the upper bound, and
weigh all the values at random, uniformly over the simplex: the upper end is the 97.5% quantile of that mean.
For wins and losses it is Clopper and Pearson's interval, and with many values it tends to the normal one. It
stays right where errors are rare and large.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from trevite.common.types import Doubles

Z_95 = NormalDist().inv_cdf(0.975)
BISECTIONS = 40
GRID = 1 << 16  # values are tallied in steps of one over this, so that millions cost no more than thousands


def wilson_interval(rate: float, games: int) -> tuple[float, float]:
    """The score interval (Wilson, 1927). Shared wins and rotated seats only lower the variance it assumes."""
    shrinkage = Z_95**2 / games
    centre = (rate + shrinkage / 2) / (1 + shrinkage)
    half_width = math.sqrt(shrinkage * rate * (1 - rate) + shrinkage**2 / 4) / (1 + shrinkage)
    low = min(rate, centre - half_width)  # rounding must not put the rate outside
    high = max(rate, centre + half_width)
    return max(0.0, low), min(1.0, high)


class Tally:
    """A histogram of any number of values, in bounded memory and regardless of their order."""

    def __init__(self, values: ArrayLike = ()) -> None:
        self.count = 0
        self._sum = 0.0
        self._bins = np.zeros(0)  # the distinct values, times GRID and rounded
        self._bin_counts = np.zeros(0)
        self.add(values)

    def add(self, values: ArrayLike) -> None:
        values = np.asarray(values, np.float64)
        self.count += len(values)
        self._sum += math.fsum(values.tolist())
        bins = np.append(self._bins, np.rint(values * GRID))
        counts = np.append(self._bin_counts, np.ones(len(values)))
        self._bins, merged = np.unique(bins, return_inverse=True)
        self._bin_counts = np.bincount(merged, counts).astype(np.float64)

    @property
    def mean(self) -> float:
        return self._sum / self.count

    @property
    def variance(self) -> float:
        return float(self._bin_counts @ (self._bins / GRID - self.mean) ** 2) / self.count

    def interval(self, low: float, high: float) -> tuple[float, float]:
        """Gaffke's 95% interval for the mean.

        `low` and `high` bound a value that has not come up. They widen to take in those that have.
        """
        counts = self._bin_counts
        values = self._bins / GRID
        values += self.mean - counts @ values / self.count  # what the rounding moved
        return -_upper_end(-values, counts, -low), _upper_end(values, counts, high)


def win_rate_from_regrets(best_win_rate: float, regrets: ArrayLike) -> tuple[float, tuple[float, float]]:
    """A player's win rate and its 95% interval, from the sum of its regrets in each game.

    One game's sum has no bound. But from any position on, its expected value is at most the chance to win
    from there, so 1 bounds what a kind of game that has not come up can cost on average.
    """
    tally = Tally(regrets)
    min_regret, max_regret = tally.interval(0, 1)
    win_rates = best_win_rate - np.array([max_regret, tally.mean, min_regret])
    low, win_rate, high = np.clip(win_rates, 0, best_win_rate).tolist()
    return win_rate, (low, high)


def _upper_end(values: Doubles, counts: Doubles, bound: float) -> float:
    """The 97.5% quantile of the randomly weighted mean, by a saddlepoint approximation.

    Take each value's gap below the bound. Weights in proportion to 1 / (offset + gap) give one mean for each
    offset, and Barndorff-Nielsen's r* gives that mean's rank among the random ones, as a normal deviate.
    Bisection finds the offset at which r* is `Z_95`.
    """
    top = max(bound, float(values.max()))
    gaps = np.append(top - values, 0)  # with the one value that is added at the bound
    counts = np.append(counts, 1)
    count = float(counts.sum())
    widest_gap = float(gaps.max())
    if widest_gap < 1e-12:
        return top
    min_offset = 1e-12 * widest_gap
    max_offset = 10 * math.sqrt(counts @ (gaps - counts @ gaps / count) ** 2)
    for _ in range(BISECTIONS):
        offset = math.sqrt(min_offset * max_offset)
        weights = 1 / (offset + gaps)
        weights *= count / (counts @ weights)
        likelihood_root = math.sqrt(-2 * counts @ np.log(weights))
        score = math.sqrt(counts @ (weights - 1) ** 2)
        r_star = likelihood_root + math.log(score / likelihood_root) / likelihood_root
        if r_star > Z_95:
            min_offset = offset
        else:
            max_offset = offset
    return top - float(counts @ (weights * gaps)) / count
