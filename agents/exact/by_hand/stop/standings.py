"""The lives that a round of Stop can begin with, and the backward pass over them."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from trevite.agents.exact.by_hand.method import MAX_SWEEPS, SETTLED, Outcome
from trevite.agents.exact.by_hand.stop.round import POSITIONS, Round, decisions_of, round_of
from trevite.common.types import Doubles
from trevite.envs.spec import Spec

Lives = tuple[int, ...]  # of the living, from the first to call to the dealer
# From a standing's number, its round and the payoffs: the chance of each swap, and each position's value.
PlayRound = Callable[[int, Round, Doubles], tuple[Doubles, Doubles]]


class StandingIndex:
    """In `order`, a round leads only to earlier standings, or to its own when nobody loses."""

    def __init__(self, players: int, lives: int) -> None:
        self.listed: list[Lives] = [
            standing
            for living in range(2, players + 1)
            for standing in itertools.product(range(1, lives + 1), repeat=living)
        ]
        self.index = np.full((lives + 1,) * players, -1)  # by lives, padded with zeros
        for number, standing in enumerate(self.listed):
            self.index[standing + (0,) * (players - len(standing))] = number
        self.order = sorted(range(len(self.listed)), key=lambda number: sum(self.listed[number]))


_standings = functools.cache(StandingIndex)


def standings_of(spec: Spec) -> StandingIndex:
    return _standings(spec.players, spec.options["lives"])


def round_at(spec: Spec, living: int) -> Round:
    return round_of(living, spec.options["ranks"], spec.options["ties"] == "first_loses")


def payoffs_after(lives: Lives, wins: dict[Lives, Doubles]) -> Doubles:
    """Each position's chance to win the game, for each set of losers of this round."""
    payoffs = np.zeros((1 << len(lives), POSITIONS))
    for losers in range(1, len(payoffs)):
        left = [own - (losers >> position & 1) for position, own in enumerate(lives)]
        if not any(left):
            left = list(lives)
        dealer, *others = (position for position, own in enumerate(left) if own)
        order = [*others, dealer]
        payoffs[losers, order] = wins[tuple(left[position] for position in order)] if others else 1
    return payoffs


def play_backward(spec: Spec, play_round: PlayRound, settled: float = SETTLED) -> Outcome:
    """Play each standing's round once the worth of all that can follow it is known."""
    standings = standings_of(spec)
    rounds = {living: round_at(spec, living) for living in range(2, spec.players + 1)}
    strategy = np.zeros((len(standings.listed), len(decisions_of(spec.players, spec.options["ranks"]))))
    wins: dict[Lives, Doubles] = {}
    for number in standings.order:
        lives = standings.listed[number]
        wins[lives] = np.full(len(lives), 1 / len(lives))
        # A tie among all the players on their last lives is the one way back to the same standing.
        for _ in range(MAX_SWEEPS if max(lives) == 1 else 1):
            before = wins[lives]
            swaps, wins[lives] = play_round(number, rounds[len(lives)], payoffs_after(lives, wins))
            strategy[number, : len(swaps)] = swaps
            if np.abs(wins[lives] - before).max() < settled:
                break
    return Outcome(strategy, wins[standings.listed[-1]])
