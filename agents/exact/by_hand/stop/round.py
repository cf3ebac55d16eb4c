"""Every way that one round of Stop can go. Players are numbered from the first to call to the dealer.

Nobody calls twice in a round, so a player's realisation plan is just the policy. The chance of a leaf is that
of its cards times one probability for each player, and counterfactual values take one pass over the leaves.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel
from trevite.common.types import Doubles, Integers
from trevite.envs.stop.table import CALLS, KEEP, KEPT, STOPPED, SWAP, SWAPPED

MAX_PLAYERS = 4
SUITS = 4
# The first information sets are dummies. Number `player` stands for "that player had no call", and keeps.
FIRST_REAL = MAX_PLAYERS
DUMMY_POLICY = np.tile([1.0, 0.0], (FIRST_REAL, 1))

Calls = tuple[int, ...]


def calls_code(calls: Any) -> Any:
    """One number for the calls so far, which run along the first axis."""
    return sum(call * len(CALLS) ** player for player, call in enumerate(calls))


def _call_histories(players: int, calls: Calls = ()) -> Iterator[Calls]:
    """The calls that a player can have heard when the turn comes."""
    if len(calls) < players:
        yield calls
        for next_calls in (KEPT,), (SWAPPED,), (SWAPPED, STOPPED):
            yield from _call_histories(players, calls + next_calls)


class Infoset(NamedTuple):
    calls: Calls  # heard so far
    held: int  # a rank
    gave: int  # the rank that the previous player took, or 0


class RoundInfosets:
    """The information sets of a round. A smaller round's are the first of a larger one's."""

    def __init__(self, players: int, ranks: int) -> None:
        self.real = [
            Infoset(calls, held, gave)
            for calls in sorted(_call_histories(players), key=len)
            for gave in (range(1, ranks) if calls[-1:] == (SWAPPED,) else [0])
            for held in range(1, ranks + 1)
        ]
        #: By information set, the dummies included: whose it is.
        self.players = np.array([*range(FIRST_REAL), *(len(infoset.calls) for infoset in self.real)])
        #: By `calls_code`, rank held and rank given: the information set's number, or -1.
        self.numbers = np.full((len(CALLS) ** players, ranks + 1, ranks + 1), -1)
        for number, infoset in enumerate(self.real, FIRST_REAL):
            self.numbers[calls_code(infoset.calls), infoset.held, infoset.gave] = number

    def __len__(self) -> int:
        return len(self.players)


infosets_of = functools.cache(RoundInfosets)


class RoundLeaves(NamedTuple):
    probabilities: Doubles  # (leaves,): of the cards
    sequences: NDArray[Any]  # (leaves, MAX_PLAYERS): 2 * information set + action
    losers: NDArray[Any]  # (leaves,): a bit for each player who holds the lowest card


class _Deals(NamedTuple):
    """All the deals on which the calls so far can be made."""

    probabilities: Doubles
    cards: Integers  # (deals, players): the ranks held now
    sequences: Integers  # (deals, MAX_PLAYERS)

    def where(self, chosen: NDArray[np.bool_]) -> "_Deals":
        return _Deals(self.probabilities[chosen], self.cards[chosen], self.sequences[chosen])

    def after(self, player: int, sequences: Integers) -> "_Deals":
        changed = self.sequences.copy()
        changed[:, player] = sequences
        return self._replace(sequences=changed)


class Round:
    """A round in sequence form."""

    def __init__(self, players: int, ranks: int, first_loses: bool) -> None:
        self.players = players
        self.infosets = infosets_of(players, ranks)
        self._king = ranks
        self._first_loses = first_loses

        cards = np.array(list(itertools.product(range(1, ranks + 1), repeat=players)))
        probabilities = np.ones(len(cards))
        for player in range(players):
            probabilities *= self._chance_to_draw(cards[:, player : player + 1], cards[:, :player])
        no_calls = np.tile(2 * np.arange(MAX_PLAYERS), (len(cards), 1))
        parts = list(self._leaves_after((), _Deals(probabilities, cards, no_calls)))
        self.leaves = RoundLeaves(
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.sequences for part in parts]).astype(np.uint16),
            np.concatenate([part.losers for part in parts]).astype(np.uint8),
        )

    def counterfactual_values(self, swaps: Doubles, payoffs: Doubles) -> Doubles:
        """Those of each action, if the others swap with the probabilities `swaps`: (infosets, 2).

        :param swaps: (infosets,)
        :param payoffs: (sets of losers, MAX_PLAYERS)
        """
        return self._add_up(self._with_dummies(np.stack([1 - swaps, swaps], axis=1)[FIRST_REAL:]), payoffs)

    def values_and_reach(self, policy: Doubles, payoffs: Doubles) -> tuple[Doubles, Doubles]:
        """The counterfactual values and reach, if the others play `policy` (real infosets, 2)."""
        plans = self._with_dummies(policy)
        return self._add_up(plans, payoffs), self._add_up(plans, np.ones_like(payoffs))

    def _with_dummies(self, policy: Doubles) -> Doubles:
        return np.concatenate([DUMMY_POLICY, policy])

    def _add_up(self, plans: Doubles, payoffs: Doubles) -> Doubles:
        values = np.zeros_like(plans)
        _add_leaves(self.leaves, plans.ravel(), payoffs, values.ravel())
        return values

    def sum_by_player(self, by_infoset: Doubles) -> Doubles:
        return np.bincount(self.infosets.players, by_infoset)[: self.players].astype(np.float64)

    def _chance_to_draw(self, rank: Any, dealt: Integers) -> Any:
        return (SUITS - (dealt == rank).sum(axis=1)) / (SUITS * self._king - dealt.shape[1])

    def _leaves_after(self, calls: Calls, deals: _Deals) -> Iterator[RoundLeaves]:
        """Play on from `calls` in every way, on all deals at once."""
        player = len(calls)
        if player == self.players:
            yield RoundLeaves(deals.probabilities, deals.sequences, self._losers(deals.cards))
            return
        gave = deals.cards[:, player - 1] if calls[-1:] == (SWAPPED,) else 0
        infosets = self.infosets.numbers[calls_code(calls), deals.cards[:, player], gave]
        yield from self._leaves_after((*calls, KEPT), deals.after(player, 2 * infosets + KEEP))

        swapping = deals.after(player, 2 * infosets + SWAP)
        if player == self.players - 1:
            yield self._swap_with_stock(swapping)
            return
        meets_king = deals.cards[:, player + 1] == self._king
        yield from self._leaves_after((*calls, SWAPPED, STOPPED), swapping.where(meets_king))
        swapped = swapping.where(~meets_king)
        swapped.cards[:, [player, player + 1]] = swapped.cards[:, [player + 1, player]]
        yield from self._leaves_after((*calls, SWAPPED), swapped)

    def _swap_with_stock(self, deals: _Deals) -> RoundLeaves:
        """The dealer's swap. The stock's cards that give the same losers are one leaf."""
        by_losers = np.zeros((len(deals.cards), 1 << self.players))
        shown = deals.cards.copy()
        for rank in range(1, self._king + 1):
            shown[:, -1] = deals.cards[:, -1] if rank == self._king else rank
            probabilities = deals.probabilities * self._chance_to_draw(rank, deals.cards)
            by_losers[np.arange(len(shown)), self._losers(shown)] += probabilities
        rows, losers = by_losers.nonzero()
        return RoundLeaves(by_losers[rows, losers], deals.sequences[rows], losers)

    def _losers(self, cards: Integers) -> Any:
        if self._first_loses:
            return 1 << cards.argmin(axis=1)
        return (cards == cards.min(axis=1, keepdims=True)) @ (1 << np.arange(self.players))


round_of = functools.lru_cache(maxsize=8)(Round)


@kernel
def _add_leaves(leaves: RoundLeaves, plans: Doubles, payoffs: Doubles, values: Doubles) -> None:
    """As in counterfactual.py, written out for four. `solved-v0` depends on the order of these products."""
    for leaf in range(len(leaves.probabilities)):
        first = leaves.sequences[leaf, 0]
        second = leaves.sequences[leaf, 1]
        third = leaves.sequences[leaf, 2]
        fourth = leaves.sequences[leaf, 3]
        early_reach = leaves.probabilities[leaf] * plans[first] * plans[second]
        late_reach = leaves.probabilities[leaf] * plans[third] * plans[fourth]
        payoff = payoffs[leaves.losers[leaf]]
        values[first] += late_reach * plans[second] * payoff[0]
        values[second] += late_reach * plans[first] * payoff[1]
        values[third] += early_reach * plans[fourth] * payoff[2]
        values[fourth] += early_reach * plans[third] * payoff[3]
