"""A win rate from summed advantages, by the performance difference lemma (Kakade and Langford, 2002).

Let every other seat play the policy p. A move's *advantage* is its value under p, less the mean value of the
moves that p makes there. Then for any player, with or without a memory:

    win rate = the fair share + the expected sum of its advantages in a game

Sampled advantages are unbiased at any number of deals, and a move that p is sure to make has none.
"""

import numpy as np

from trevite.agents.search import Grader
from trevite.agents.search.opponents import policy_at
from trevite.agents.search.rollouts import Horizon
from trevite.arena.reviews.games import Games, runs_of_games
from trevite.arena.stats.intervals import Tally
from trevite.common.progress import Count
from trevite.common.types import Doubles, Integers
from trevite.envs.spec import Spec

MOVES_AT_ONCE = 4096
# A review's interval allows for one more game, unlike any that came up, whose moves win or lose this much.
UNSEEN_GAME = 0.5


def advantages_of(values: Doubles, policy: Doubles, actions: Integers) -> Doubles:
    """From `values` and the `policy`'s probabilities, both (moves, actions), and the `actions` played."""
    played = values[np.arange(len(actions)), actions]
    return np.asarray((policy * np.nan_to_num(played[:, None] - values)).sum(axis=1))


def summed_advantages(played: Games, grader: Grader, count: Count = lambda _: None) -> Doubles:
    """Each game's sum. It values only the actions that this takes, so it is far quicker than a review.

    :param count: is told of each number of moves that are done
    """
    sums = np.zeros(len(played.games))
    for some in runs_of_games(played.moves, MOVES_AT_ONCE):
        moves = played.moves[some]
        positions = played.positions(moves, grader.seed)
        policy = policy_at(grader.policy, positions.observations, positions.masks)
        wanted = policy > 0
        wanted[np.arange(len(moves)), moves["action"]] = True
        rows = np.flatnonzero(wanted.sum(axis=1) > 1)
        count(len(moves) - len(rows))
        only_differences = Horizon(ties_played_every=0)
        values = grader.values(positions[rows], horizon=only_differences, wanted=wanted[rows], count=count)
        np.add.at(
            sums,
            moves["game"][rows] - played.games.start,
            advantages_of(values.values, policy[rows], moves["action"][rows]),
        )
    return sums


def win_rate_from_advantages(
    spec: Spec, sums: Doubles, unseen: float = UNSEEN_GAME
) -> tuple[float, tuple[float, float]]:
    """A win rate and its 95% interval, from each game's sum of advantages.

    :param unseen: what a kind of game that has not come up may add or cost. It is at least what one that has
        come up did
    """
    tally = Tally(sums)
    low, high = tally.interval(-unseen, unseen)
    low, rate, high = np.clip(spec.fair_share + np.array([low, tally.mean, high]), 0, 1).tolist()
    return rate, (low, high)
