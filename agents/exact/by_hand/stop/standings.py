"""The *standings*, or lives that a round of Stop can begin with, and the backward induction over them."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from trevite.agents.exact.best_response import CONVERGED
from trevite.agents.exact.by_hand.method import MAX_SWEEPS
from trevite.agents.exact.by_hand.stop.round import MAX_PLAYERS, Round, round_of
from trevite.common.types import Doubles
from trevite.envs.spec import Spec

Lives = tuple[int, ...]  # of the living, from the first to call to the dealer
# (the standing's number, its round, `payoffs_after` it) -> each player's chance to win from that standing
PlayRound = Callable[[int, Round, Doubles], Doubles]


class StopStandings:
    """All those of a table, numbered by the number of players and then by their lives."""

    def __init__(self, players: int, lives: int) -> None:
        self.lives: list[Lives] = [
            standing
            for living in range(2, players + 1)
            for standing in itertools.product(range(1, lives + 1), repeat=living)
        ]
        #: By lives, padded with zeros: the standing's number, or -1.
        self.numbers = np.full((lives + 1,) * players, -1)
        for number, standing in enumerate(self.lives):
            self.numbers[standing + (0,) * (players - len(standing))] = number
        #: In this order a round leads only to earlier standings, or to its own when nobody loses.
        self.order = sorted(range(len(self.lives)), key=lambda number: sum(self.lives[number]))


_standings = functools.cache(StopStandings)


def standings_of(spec: Spec) -> StopStandings:
    return _standings(spec.players, spec.options["lives"])


def round_at(spec: Spec, living: int) -> Round:
    return round_of(living, spec.options["ranks"], spec.options["ties"] == "first_loses")


def payoffs_after(lives: Lives, values: dict[Lives, Doubles]) -> Doubles:
    """Each player's chance to win the game, by the set of this round's losers: (sets, MAX_PLAYERS)."""
    payoffs = np.zeros((1 << len(lives), MAX_PLAYERS))
    for losers in range(1, len(payoffs)):
        lives_left = [held - (losers >> player & 1) for player, held in enumerate(lives)]
        if not any(lives_left):  # then nobody loses
            lives_left = list(lives)
        next_dealer, *others = (player for player, held in enumerate(lives_left) if held)
        next_order = [*others, next_dealer]
        next_standing = tuple(lives_left[player] for player in next_order)
        payoffs[losers, next_order] = values[next_standing] if others else 1
    return payoffs


def backward_induction(spec: Spec, play_round: PlayRound) -> Doubles:
    """Play each standing's round once the values of all that can follow it are known.

    Returns each player's chance to win from the start of a game.
    """
    standings = standings_of(spec)
    rounds = {living: round_at(spec, living) for living in range(2, spec.players + 1)}
    values: dict[Lives, Doubles] = {}
    for number in standings.order:
        lives = standings.lives[number]
        values[lives] = np.full(len(lives), 1 / len(lives))
        # A tie among all the players on their last lives is the one way back to the same standing.
        for _ in range(MAX_SWEEPS if max(lives) == 1 else 1):
            before = values[lives]
            values[lives] = play_round(number, rounds[len(lives)], payoffs_after(lives, values))
            if np.abs(values[lives] - before).max() < CONVERGED:
                break
    return values[standings.lives[-1]]
