"""Dealing the cards that a view hides, so that the rules could have led to that view.

A game's `deal_hidden` knows what its own rules imply, such as that only a King stops a swap. Under house
rules nothing of the kind is known. So deals are tried, and the rules run on each to see if it gives the view.

This is the first half of the sampler. `walk.py` goes on from such a deal, and weighs it by how the others
played. Stored replays are dealt from here, so no change may alter the order of the random draws.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.compute.primitives import clear, copy
from trevite.common.types import Floats, Integers, Records
from trevite.envs.engine.chance import below, keyed, random_bits
from trevite.envs.engine.game import Game
from trevite.envs.engine.seats import link_seats

FRESH_DEALS = 100  # tried in a row, before one is improved card by card
MAX_CHANGES = 20_000  # to one deal, before it is given up
MAX_STARTS = 8
SWEEPS = 40  # over the cards of a deal that fits, so that it forgets how it was found
ALL_DEALT = -1

Bytes = NDArray[np.uint8]


class DealingWorkspace(NamedTuple):
    """Scratch buffers for the work on one table, since rules cannot allocate."""

    known: Records  # one table, as the view gave it. Its generator makes the search's own choices
    known_bytes: Bytes  # the same memory
    order: Bytes  # the deck on trial
    generators: NDArray[np.uint64]  # a state of the generator for each seat's move, and the last for the deal
    observations: Floats  # (2, size)


# A rule: (table, the seat whose view it holds, the table's bytes, workspace). It tells if it found a deal.
Dealer = Callable[[Any, int, Bytes, DealingWorkspace], bool]


def deal_hidden(game: Game, records: Records, viewers: Integers, generators: NDArray[np.uint64]) -> int:
    """Give hidden cards to tables that `restore` wrote.

    :param viewers: for each table, the seat whose view it holds
    :param generators: for each table, the state of its generator. `numbered_generators` gives the usual ones
    :return: the first table that no deal fits, or `ALL_DEALT`
    """
    known = records[:1].copy()
    workspace = DealingWorkspace(
        known=known.view(np.recarray),
        known_bytes=known.view(np.uint8),
        order=known["deck"][0].copy(),
        generators=np.zeros(known["players"][0] + 1, np.uint64),
        observations=np.zeros((2, game.layout.size(int(known["slots"][0]))), np.float32),
    )
    table_bytes = records.view(np.uint8).reshape(len(records), -1)
    return _dealing_kernel(game)(records, table_bytes, viewers, generators, workspace)


def numbered_generators(seed: int, tables: int) -> NDArray[np.uint64]:
    """States for so many tables. Each depends on the seed and the table's number alone."""
    return np.asarray(keyed(np.full(tables, seed, np.uint64), np.arange(tables)))


@functools.cache
def _dealing_kernel(game: Game) -> Callable[..., int]:
    recount = game.recount
    deal = _dealer_for(game)

    def deal_hidden(
        records: Records, table_bytes: Bytes, viewers: Integers, generators: Any, workspace: DealingWorkspace
    ) -> int:
        for index in range(len(records)):
            table = records[index]
            table.rng = generators[index]
            link_seats(table)
            table.entrants = table.remaining
            recount(table)
            if not table.over and not deal(table, viewers[index], table_bytes[index], workspace):
                return index
        return ALL_DEALT

    return kernel(deal_hidden, f"{game.name}_v{game.version}")


def _dealer_for(game: Game) -> Dealer:
    if game.replaced:
        return _by_retracing(game.retrace) if game.retrace else _by_retrying(game)
    deal_by_the_rules = game.deal_hidden

    @rule
    def deal(table: Any, seat: int, table_bytes: Bytes, workspace: DealingWorkspace) -> bool:
        deal_by_the_rules(table, seat)
        return True

    return deal


@rule
def uniform(table: Any) -> float:
    """A number in [0, 1) from the table's generator."""
    return float(random_bits(table) >> np.uint64(11)) * 2.0**-53


def _by_retrying(game: Game) -> Dealer:
    """The game's own deal, again and again until it changes neither the turn nor what the seat observes."""
    deal_by_the_rules = game.deal_hidden
    observe = game.observe

    @rule
    def deal(table: Any, seat: int, table_bytes: Bytes, workspace: DealingWorkspace) -> bool:
        copy(table_bytes, workspace.known_bytes)
        known = workspace.known[0]
        observations = workspace.observations
        for _ in range(MAX_CHANGES):
            deal_by_the_rules(table, seat)
            clear(observations.flat)
            observe(known, seat, observations[0])
            observe(table, seat, observations[1])
            fits = table.turn == known.turn and not table.over
            for feature in range(observations.shape[1]):
                fits &= observations[0, feature] == observations[1, feature]
            if fits:
                return True
            known.rng = table.rng
            copy(workspace.known_bytes, table_bytes)
        return False

    return deal


@rule
def _change_or_undo(workspace: DealingWorkspace, of_cards: bool, first: int, second: int, bits: Any) -> None:
    """Exchange two cards of the trial deck, or flip `bits` in the generator `second`."""
    if of_cards:
        card = workspace.order[first]
        workspace.order[first] = workspace.order[second]
        workspace.order[second] = card
    else:
        workspace.generators[second] ^= bits


def _by_retracing(retrace: Callable[[Any, Any, int, Any], float]) -> Dealer:
    """Rejection sampling. Where deals that fit are too rare for that, a deal is improved card by card."""

    @rule
    def misfit_of(
        table: Any, seat: int, table_bytes: Bytes, workspace: DealingWorkspace, stacked: int
    ) -> float:
        """Play the round on the trial deck, of which the first `stacked` cards are fixed."""
        copy(workspace.known_bytes, table_bytes)
        copy(workspace.order, table.deck)
        table.drawn = 0
        table.stacked = stacked
        table.rng = workspace.generators[-1]
        misfit = retrace(table, workspace.known[0], seat, workspace.generators)
        table.stacked = 0
        table.rng = random_bits(workspace.known[0])
        return misfit

    @rule
    def improve(table: Any, seat: int, table_bytes: Bytes, workspace: DealingWorkspace, dealt: int) -> bool:
        """Each sweep offers another card for each of the `dealt` positions, and other chance for one move."""
        known = workspace.known[0]
        misfit = misfit_of(table, seat, table_bytes, workspace, known.cards)
        sweeps = 0
        for change in range(MAX_CHANGES + SWEEPS * (dealt + 1)):
            position = change % (dealt + 1)
            of_cards = position < dealt
            other = below(known, known.cards if of_cards else len(workspace.generators))
            bits = random_bits(known)
            _change_or_undo(workspace, of_cards, position, other, bits)
            new = misfit_of(table, seat, table_bytes, workspace, known.cards)
            if new <= misfit or (new < 1 and uniform(known) * (1 - misfit) < 1 - new):
                misfit = new
            else:
                _change_or_undo(workspace, of_cards, position, other, bits)
            sweeps += position == dealt and misfit < 1
            if sweeps == SWEEPS:
                break
        return bool(misfit_of(table, seat, table_bytes, workspace, known.cards) < 1)

    @rule
    def deal(table: Any, seat: int, table_bytes: Bytes, workspace: DealingWorkspace) -> bool:
        copy(table_bytes, workspace.known_bytes)
        known = workspace.known[0]
        copy(known.deck, workspace.order)
        dealt = 0
        for _ in range(MAX_STARTS):
            for _ in range(FRESH_DEALS):
                for mover in range(len(workspace.generators)):
                    workspace.generators[mover] = random_bits(known)
                if misfit_of(table, seat, table_bytes, workspace, 0) <= uniform(known):
                    return True
                dealt = max(dealt, signed(table.drawn))
            copy(table.deck, workspace.order)
            if improve(table, seat, table_bytes, workspace, dealt):
                return True
        return False

    return deal
