"""Dealing the cards that a view hides.

A game's `deal_hidden` knows what its own rules imply, such as that only a King stops a swap. Under house
rules nothing of the kind is known. So deals are tried, and the rules run on each to see if it gives the view.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.jit import rule, signed
from trevite.common.compute.primitives import clear, copy
from trevite.common.types import Floats, Records
from trevite.envs.engine.chance import below, random_bits
from trevite.envs.engine.game import Game

FRESH_DEALS = 100  # tried in a row, before one is improved card by card
MAX_CHANGES = 20_000  # to one deal, before it is given up
MAX_STARTS = 8
SWEEPS = 40  # over the cards of a deal that fits, so that it forgets how it was found

Dealer = Callable[[Any, int, Any, Any], bool]  # (table, seat, its bytes, a `Search`): whether it found a deal


class Search(NamedTuple):
    """Room for the work on one table, since rules cannot allocate."""

    known: Records  # the table as the view gave it. Its generator makes the search's own choices
    known_bytes: Any
    order: Any  # of the deck
    luck: Any  # a state of the generator for each seat's move, and the last for the deal
    seen: Floats  # two observations

    @staticmethod
    def over(records: Records, observed: int) -> "Search":
        known = records[:1].copy()
        luck = np.zeros(known["players"][0] + 1, np.uint64)
        seen = np.zeros((2, observed), np.float32)
        return Search(known.view(np.recarray), known.view(np.uint8), known["deck"][0].copy(), luck, seen)


@rule
def uniform(table: Any) -> float:
    return float(random_bits(table) >> np.uint64(11)) * 2.0**-53


@rule
def change_or_undo(search: Search, of_cards: bool, place: int, other: int, bits: Any) -> None:
    if of_cards:
        search.order[place], search.order[other] = search.order[other], search.order[place]
    else:
        search.luck[other] ^= bits


def dealer_for(game: Game) -> Dealer:
    if game.replaced:
        return _searching(game.retrace) if game.retrace else _retrying(game)
    deal_hidden = game.deal_hidden

    @rule
    def deal(table: Any, seat: int, own_bytes: Any, search: Search) -> bool:
        deal_hidden(table, seat)
        return True

    return deal


def _retrying(game: Game) -> Dealer:
    """The game's own deal, again and again until it changes neither the turn nor what the seat observes."""
    deal_hidden, observe = game.deal_hidden, game.observe

    @rule
    def deal(table: Any, seat: int, own_bytes: Any, search: Search) -> bool:
        copy(own_bytes, search.known_bytes)
        known, seen = search.known[0], search.seen
        for _ in range(MAX_CHANGES):
            deal_hidden(table, seat)
            clear(seen.flat)
            observe(known, seat, seen[0])
            observe(table, seat, seen[1])
            alike = table.turn == known.turn and not table.over
            for place in range(seen.shape[1]):
                alike &= seen[0, place] == seen[1, place]
            if alike:
                return True
            known.rng = table.rng
            copy(search.known_bytes, own_bytes)
        return False

    return deal


def _searching(retrace: Callable[[Any, Any, int, Any], float]) -> Dealer:
    """Rejection sampling. Where deals that fit are too rare for that, Metropolis's method over the deck."""

    @rule
    def misfit_of(table: Any, seat: int, own_bytes: Any, search: Search, stacked: int) -> float:
        copy(search.known_bytes, own_bytes)
        copy(search.order, table.deck)
        table.drawn, table.stacked, table.rng = 0, stacked, search.luck[-1]
        misfit = retrace(table, search.known[0], seat, search.luck)
        table.stacked, table.rng = 0, random_bits(search.known[0])
        return misfit

    @rule
    def improve(table: Any, seat: int, own_bytes: Any, search: Search, dealt: int) -> bool:
        """Each sweep offers another card for each of the `dealt` places, and other luck for one move."""
        known = search.known[0]
        misfit, sweeps = misfit_of(table, seat, own_bytes, search, known.cards), 0
        for change in range(MAX_CHANGES + SWEEPS * (dealt + 1)):
            place = change % (dealt + 1)
            other = below(known, known.cards if place < dealt else len(search.luck))
            bits = random_bits(known)
            change_or_undo(search, place < dealt, place, other, bits)
            new = misfit_of(table, seat, own_bytes, search, known.cards)
            if new <= misfit or (new < 1 and uniform(known) * (1 - misfit) < 1 - new):
                misfit = new
            else:
                change_or_undo(search, place < dealt, place, other, bits)
            sweeps += place == dealt and misfit < 1
            if sweeps == SWEEPS:
                break
        return bool(misfit_of(table, seat, own_bytes, search, known.cards) < 1)

    @rule
    def deal(table: Any, seat: int, own_bytes: Any, search: Search) -> bool:
        copy(own_bytes, search.known_bytes)
        known, dealt = search.known[0], 0
        copy(known.deck, search.order)
        for _ in range(MAX_STARTS):
            for _ in range(FRESH_DEALS):
                for place in range(len(search.luck)):
                    search.luck[place] = random_bits(known)
                if misfit_of(table, seat, own_bytes, search, 0) <= uniform(known):
                    return True
                dealt = max(dealt, signed(table.drawn))
            copy(table.deck, search.order)
            if improve(table, seat, own_bytes, search, dealt):
                return True
        return False

    return deal
