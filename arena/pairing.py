"""A narrower interval from the same number of games, by playing each deal a second time as a control.

In the control one opponent (a line-up's first) fills every seat, so that seat's expected win is exactly
the fair share. Whatever it wins beyond that is the luck of the deal, and is taken out of the result.
Where a game can tell the luck of each card exactly, that is first taken out of both plays.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from trevite.agents.base import Agent
from trevite.arena.matches import Finished, play_games
from trevite.common.types import Integers
from trevite.envs.spec import Spec

GAMES_AT_ONCE = 1 << 18
CAUTION = 4  # games added to the squared residuals, so that seeing no difference does not prove there is none


class Paired(NamedTuple):
    win_rate: float
    variance: float  # of one game's result, once its luck is out
    truncated: int


def play_paired(
    spec: Spec,
    play: Callable[[int, int], Iterator[Finished]],
    against: Agent,
    games: int,
    seed: int,
    tables: int | None,
    threads: int,
) -> Paired:
    """`play(first, count)` plays those games, with the agent in seat k mod `players` for game k."""

    def alone(indices: Integers) -> Integers:
        return np.zeros((len(indices), spec.players), np.int64)

    sums, products, truncated = np.zeros(2), np.zeros((2, 2)), 0
    for first in range(0, games, GAMES_AT_ONCE):
        count = min(GAMES_AT_ONCE, games - first)
        wins = np.zeros((2, count))
        control = play_games(spec, [against], alone, count, seed, tables, threads, first, less_luck=True)
        for side, played in enumerate((play(first, count), control)):
            for indices, shares, cut_short in played:
                wins[side, indices - first] = shares[np.arange(len(indices)), indices % spec.players]
                truncated += 0 if side else int(cut_short.sum())
        sums += wins.sum(axis=1)
        products += wins @ wins.T
    (own_mean, control_mean), covariance = sums / games, products / games - np.outer(sums, sums) / games**2
    slope = covariance[0, 1] / covariance[1, 1] if covariance[1, 1] > 0 else 0.0
    win_rate = own_mean - slope * (control_mean - spec.fair_share)
    variance = max(0.0, covariance[0, 0] - slope * covariance[0, 1]) + CAUTION / games
    return Paired(float(np.clip(win_rate, 0, 1)), float(variance), truncated)
