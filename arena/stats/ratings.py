"""Win rates and ratings, with 95% intervals that allow for deals being shared between games.

Games on one deal are not independent, but groups of deals are. So each figure is worked out again with
one group left out at a time, and the spread gives its error: the jackknife.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.special import expit, log_expit, logit, stdtrit

Array = NDArray[np.float64]

ELO = 400 / math.log(10)  # rating points for a factor of e in the odds
UNSEEN = -math.log(0.025)  # a kind of deal that never came up in n may still be this many in n


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def win_rate(wins: Array, seats: Array, deals: int) -> Estimate | None:
    """From the totals of each group of deals. None where fewer than two groups had a seat."""
    if np.count_nonzero(seats) < 2:
        return None
    wins, seats = wins[seats > 0], seats[seats > 0]
    rate = float(wins.sum() / seats.sum())
    reach = float(_reach((wins.sum() - wins) / (seats.sum() - seats)))
    # The jackknife alone would claim certainty for an agent that happened to win no game.
    unseen = UNSEEN / deals
    low, high = rate - math.hypot(reach, unseen * rate), rate + math.hypot(reach, unseen * (1 - rate))
    return Estimate(rate, max(0.0, low), min(1.0, high))


def ratings(wins: Array, games: Array, fair_share: float, deals: int) -> list[Estimate]:
    """Ratings that average 0, from [i, j, group]: how i did among copies of j.

    In the model, i's odds of winning there are those of the fair share times 10 ** ((r_i - r_j) / 400).
    """
    wins, games = wins[..., games.any(axis=(0, 1))], games[..., games.any(axis=(0, 1))]
    won, played = wins.sum(axis=2), games.sum(axis=2)
    fit = _fit(won, played, fair_share)
    left_out = [_fit(won - wins[..., g], played - games[..., g], fair_share) for g in range(wins.shape[2])]
    reach, unseen = _reach(np.array(left_out)), min(1.0, UNSEEN / deals)
    estimates = []
    for agent, rating in enumerate(fit):
        ends = []
        for result in 0.0, 1.0:  # as if the deals never seen were all lost by this agent, or all won
            moved = won.copy()
            moved[agent] += unseen * (result * played[agent] - won[agent])
            moved[:, agent] += unseen * ((1 - result) * played[:, agent] - won[:, agent])
            ends.append(math.hypot(reach[agent], _fit(moved, played, fair_share)[agent] - rating))
        estimates.append(
            Estimate(*(float(ELO * each) for each in (rating, rating - ends[0], rating + ends[1])))
        )
    return estimates


def _reach(left_out: Array) -> Array:
    groups = len(left_out)
    return np.asarray(stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * left_out.var(axis=0)))


def _fit(won: Array, played: Array, fair_share: float) -> Array:
    """Maximum likelihood. One even game added to each pair keeps a clean sweep finite."""
    pairs = 1 - np.eye(len(won))
    won, played = won + fair_share * pairs, played + pairs

    def loss(strengths: Array) -> tuple[float, Array]:
        """Minus the log-likelihood, and its gradient. That sums to 0, so the mean stays at 0."""
        odds = strengths[:, None] - strengths + logit(fair_share)
        excess = played * expit(odds) - won
        likelihood = won * log_expit(odds) + (played - won) * log_expit(-odds)
        return -likelihood.sum(), excess.sum(axis=1) - excess.sum(axis=0)

    fit = optimize.minimize(
        loss, np.zeros(len(won)), jac=True, method="L-BFGS-B", options={"gtol": 1e-7, "ftol": 0}
    )
    return np.asarray(fit.x - fit.x.mean())
