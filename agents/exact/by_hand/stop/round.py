"""Every way that one round of Stop can go. Positions run from the first to call to the dealer.

Nobody calls twice in a round, so the chance of an ending is the chance of its cards times one
probability for each position. That makes a best reply a single pass over the endings.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel
from trevite.common.types import Doubles, Integers
from trevite.envs.stop.table import CALLS, KEEP, KEPT, STOPPED, SWAP, SWAPPED

POSITIONS = 4  # in the largest round that is solved
SUITS = 4
# The first decisions are no real ones: `position` stands for "that position had no call", and keeps.
FIRST_REAL = POSITIONS

Calls = tuple[int, ...]


def calls_code(calls: Any) -> Any:
    """One number for the calls so far, given along the first axis."""
    return sum(call * len(CALLS) ** position for position, call in enumerate(calls))


def _histories(players: int, calls: Calls = ()) -> Iterator[Calls]:
    """The calls that a player can have heard when his turn comes."""
    if len(calls) < players:
        yield calls
        for more in ((KEPT,), (SWAPPED,), (SWAPPED, STOPPED)):
            yield from _histories(players, calls + more)


class Decisions:
    """The information states of a round: the calls heard, the rank held, and the rank given away or 0."""

    def __init__(self, players: int, ranks: int) -> None:
        self.listed = [
            (calls, held, gave)
            for calls in sorted(_histories(players), key=len)
            for gave in (range(1, ranks) if calls[-1:] == (SWAPPED,) else [0])
            for held in range(1, ranks + 1)
        ]
        self.position = np.array([*range(FIRST_REAL), *(len(calls) for calls, _, _ in self.listed)])
        self.index = np.full((len(CALLS) ** players, ranks + 1, ranks + 1), -1)
        for place, (calls, held, gave) in enumerate(self.listed, FIRST_REAL):
            self.index[calls_code(calls), held, gave] = place

    def __len__(self) -> int:
        return len(self.position)


decisions_of = functools.cache(Decisions)


class Round:
    """The endings of a round: for each, its chance, every position's move, and who holds the lowest card."""

    def __init__(self, players: int, ranks: int, first_loses: bool) -> None:
        self.players, self._king, self._first_loses = players, ranks, first_loses
        self.decisions = decisions_of(players, ranks)
        cards = np.array(list(itertools.product(range(1, ranks + 1), repeat=players)))
        chance = np.ones(len(cards))
        for position in range(players):
            chance *= self._chance_to_draw(cards[:, position : position + 1], cards[:, :position])
        no_calls = np.tile(2 * np.arange(POSITIONS), (len(cards), 1))
        endings = self._play((), cards, np.zeros(len(cards), np.int64), no_calls, chance)
        self.chance, moves, losers = map(np.concatenate, zip(*endings, strict=True))
        self.moves = moves.astype(np.uint16)  # 2 * decision + action
        self.losers = losers.astype(np.uint8)  # a bit for each position

    def worth(self, swaps: Doubles, payoffs: Doubles) -> Doubles:
        """What each move adds to its player's payoff, if the others swap with the probabilities `swaps`.

        `payoffs` is by set of losers, then position. The result is by decision, then action.
        """
        played = np.stack([1 - swaps, swaps], axis=1)
        played[:FIRST_REAL] = 1, 0
        worth = np.zeros_like(played)
        _add_worth(self.chance, self.moves, self.losers, played.ravel(), payoffs, worth.ravel())
        return worth

    def by_position(self, by_decision: Doubles) -> Doubles:
        return np.bincount(self.decisions.position, by_decision)[: self.players].astype(np.float64)

    def _chance_to_draw(self, rank: Any, dealt: Integers) -> Any:
        return (SUITS - (dealt == rank).sum(axis=1)) / (SUITS * self._king - dealt.shape[1])

    def _play(
        self, calls: Calls, cards: Integers, gave: Integers, moves: Integers, chance: Doubles
    ) -> Iterator[tuple[Any, Any, Any]]:
        position = len(calls)
        if position == self.players:
            yield chance, moves, self._showdown(cards)
            return
        decision = self.decisions.index[calls_code(calls), cards[:, position], gave]
        keeping, swapping, nothing = moves.copy(), moves.copy(), np.zeros_like(gave)
        keeping[:, position], swapping[:, position] = 2 * decision + KEEP, 2 * decision + SWAP
        yield from self._play((*calls, KEPT), cards, nothing, keeping, chance)
        if position == self.players - 1:
            yield self._swap_with_stock(cards, swapping, chance)
            return
        king = cards[:, position + 1] == self._king
        yield from self._play(
            (*calls, SWAPPED, STOPPED), cards[king], nothing[king], swapping[king], chance[king]
        )
        swapped = cards[~king]
        swapped[:, [position, position + 1]] = swapped[:, [position + 1, position]]
        yield from self._play(
            (*calls, SWAPPED), swapped, swapped[:, position], swapping[~king], chance[~king]
        )

    def _swap_with_stock(self, cards: Integers, moves: Integers, chance: Doubles) -> tuple[Any, Any, Any]:
        by_losers, drawn = np.zeros((len(cards), 1 << self.players)), cards.copy()
        for rank in range(1, self._king + 1):
            drawn[:, -1] = cards[:, -1] if rank == self._king else rank
            by_losers[np.arange(len(cards)), self._showdown(drawn)] += chance * self._chance_to_draw(
                rank, cards
            )
        deals, losers = by_losers.nonzero()
        return by_losers[deals, losers], moves[deals], losers

    def _showdown(self, cards: Integers) -> Any:
        if self._first_loses:
            return 1 << cards.argmin(axis=1)
        return (cards == cards.min(axis=1, keepdims=True)) @ (1 << np.arange(self.players))


round_of = functools.lru_cache(maxsize=8)(Round)


@kernel
def _add_worth(
    chance: Doubles,
    moves: NDArray[np.uint16],
    losers: NDArray[np.uint8],
    played: Doubles,
    payoffs: Doubles,
    worth: Doubles,
) -> None:
    for ending in range(len(chance)):
        a, b, c, d = moves[ending, 0], moves[ending, 1], moves[ending, 2], moves[ending, 3]
        early, late = chance[ending] * played[a] * played[b], chance[ending] * played[c] * played[d]
        payoff = payoffs[losers[ending]]
        worth[a] += late * played[b] * payoff[0]
        worth[b] += late * played[a] * payoff[1]
        worth[c] += early * played[d] * payoff[2]
        worth[d] += early * played[c] * payoff[3]
