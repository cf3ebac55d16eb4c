"""Win rates and ratings, with 95% intervals that allow for deals being shared between games.

Games on one deal are not independent, but groups of deals are. So each figure is worked out again with
one group left out at a time, and the spread gives its error: the jackknife.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit, log_expit, logit, stdtrit
from threadpoolctl import threadpool_limits

from trevite.common.types import Doubles

ELO = 400 / math.log(10)  # rating points for a factor of e in the odds
UNSEEN = -math.log(0.025)  # a kind of deal that never came up in n may still be this many in n


class IntervalEstimate(NamedTuple):
    """A figure with its 95% interval.

    :param value: the estimate
    :param low: the interval's lower end
    :param high: its upper end
    """

    value: float
    low: float
    high: float


def win_rate(wins: Doubles, seats: Doubles, deals: int) -> IntervalEstimate | None:
    """An agent's wins for each seat that it had. None where fewer than two groups gave it a seat.

    :param wins: the total in each group of deals: (groups,)
    :param seats: likewise
    """
    if np.count_nonzero(seats) < 2:
        return None
    wins = wins[seats > 0]
    seats = seats[seats > 0]
    rate = float(wins.sum() / seats.sum())
    margin = float(_jackknife_margin((wins.sum() - wins) / (seats.sum() - seats)))
    # The jackknife alone would claim certainty for an agent that happened to win no game.
    unseen = UNSEEN / deals
    low = rate - math.hypot(margin, unseen * rate)
    high = rate + math.hypot(margin, unseen * (1 - rate))
    return IntervalEstimate(rate, max(0.0, low), min(1.0, high))


def ratings(wins: Doubles, games: Doubles, fair_share: float, deals: int) -> list[IntervalEstimate]:
    """Bradley-Terry ratings on the Elo scale, which average 0.

    In the model, i's odds of winning among copies of j are the fair share's times 10 ** ((r_i - r_j) / 400).

    :param wins: how i did among copies of j in each group of deals: (agents, agents, groups)
    :param games: likewise
    """
    with threadpool_limits(1, "blas"):  # L-BFGS-B would wake its threads for each of many tiny products
        return _ratings(wins, games, fair_share, deals)


def _ratings(wins: Doubles, games: Doubles, fair_share: float, deals: int) -> list[IntervalEstimate]:
    groups = np.flatnonzero(games.any(axis=(0, 1)))
    won = wins[..., groups].sum(axis=2)
    played = games[..., groups].sum(axis=2)
    strengths = _fit(won, played, fair_share)
    left_out = [_fit(won - wins[..., group], played - games[..., group], fair_share) for group in groups]
    margins = _jackknife_margin(np.array(left_out))
    unseen = min(1.0, UNSEEN / deals)

    def margin(agent: int, unseen_result: float) -> float:
        """With the shift that it would make if the deals never seen all had that result for the agent."""
        shifted = won.copy()
        shifted[agent] += unseen * (unseen_result * played[agent] - won[agent])
        shifted[:, agent] += unseen * ((1 - unseen_result) * played[:, agent] - won[:, agent])
        return math.hypot(margins[agent], _fit(shifted, played, fair_share)[agent] - strengths[agent])

    return [
        IntervalEstimate(
            value=ELO * strength,
            low=ELO * (strength - margin(agent, unseen_result=0.0)),
            high=ELO * (strength + margin(agent, unseen_result=1.0)),
        )
        for agent, strength in enumerate(strengths.tolist())
    ]


def _jackknife_margin(left_out: Doubles) -> Doubles:
    """Half the width of Student's interval, from the estimates without each group: (groups, ...)."""
    groups = len(left_out)
    return np.asarray(stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * left_out.var(axis=0)))


def _fit(won: Doubles, played: Doubles, fair_share: float) -> Doubles:
    """Strengths in log odds, by maximum likelihood. An even game added to each pair keeps a sweep finite."""
    pairs = 1 - np.eye(len(won))
    won = won + fair_share * pairs
    played = played + pairs

    def loss(strengths: Doubles) -> tuple[float, Doubles]:
        """Minus the log-likelihood, and its gradient. That sums to 0, so the mean stays at 0."""
        log_odds = strengths[:, None] - strengths + logit(fair_share)
        log_likelihood = won * log_expit(log_odds) + (played - won) * log_expit(-log_odds)
        excess = played * expit(log_odds) - won
        return -log_likelihood.sum(), excess.sum(axis=1) - excess.sum(axis=0)

    fit = optimize.minimize(
        loss, np.zeros(len(won)), jac=True, method="L-BFGS-B", options={"gtol": 1e-7, "ftol": 0}
    )
    return np.asarray(fit.x - fit.x.mean())
