"""A narrower interval from the same number of games, by playing each deal a second time as a control.

In the control one opponent (a line-up's first) fills every seat, so that seat's expected win is exactly
the fair share. Whatever it wins beyond that is the luck of the deal, and is taken out of the result.
Where a game can tell the luck of each card exactly, that is first taken out of both plays.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from trevite.arena.matches import Finished
from trevite.arena.stats.intervals import Tally
from trevite.envs.spec import Spec

GAMES_AT_ONCE = 1 << 18
Play = Callable[..., Iterator[Finished]]  # `play_around`, given all but `games` and `first_game`


class Outcome(NamedTuple):
    win_rate: float
    truncated: int
    variance: float | None = None  # of one game's result, once its luck is out
    ci95: tuple[float, float] | None = None


def play_paired(play: Play, control: Play, games: int, spec: Spec) -> Outcome:
    results, truncated = Tally(), 0
    for first in range(0, games, GAMES_AT_ONCE):
        wins = np.zeros((2, min(GAMES_AT_ONCE, games - first)))
        for side, played in enumerate((play, control)):
            for indices, shares, cut_short in played(wins.shape[1], first_game=first):
                wins[side, indices - first] = shares
                truncated += 0 if side else int(cut_short.sum())
        own, luck = wins[0], wins[1] - spec.fair_share
        if not first:  # so many games settle the slope, and show how lucky a deal can be
            slope = np.cov(own, luck, bias=True)[0, 1] / luck.var() if np.ptp(luck) > 1e-9 else 0.0
            # A game that has not come up may be lost on the luckiest deal, or won on the unluckiest.
            bounds = -(slope * luck).max(), 1 - (slope * luck).min()
        results.add(own - slope * luck)
    win_rate, low, high = np.clip([results.mean, *results.interval(*bounds)], 0, 1).tolist()
    return Outcome(win_rate, truncated, results.variance, (low, high))
