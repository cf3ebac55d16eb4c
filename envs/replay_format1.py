"""Replays of format 1 that begin at a view. Their hidden cards came from NumPy's generator."""

from typing import Any

import numpy as np
from numpy.random import Generator

from trevite.envs import giardino_fiorito, manaccia, salta_cavallo, stop
from trevite.envs.engine.cards import PACK, cards_besides, stack_deck
from trevite.envs.engine.game import Game
from trevite.envs.engine.seats import link_seats
from trevite.envs.engine.table import first_table
from trevite.envs.giardino_fiorito.table import SET_ASIDE
from trevite.envs.live import LiveTable
from trevite.envs.manaccia.rules import put_under
from trevite.envs.stop.position import dealt_ranks, round_of
from trevite.envs.stop.table import MOVES
from trevite.envs.views import read_view


@np.errstate(over="ignore")  # the table's generator wraps on purpose
def redrawn(view: object, seed: int) -> LiveTable:
    """A table in the position of `view`, with the hidden cards that format 1 drew from `seed`."""
    position = read_view(view, journal=True)
    rng = np.random.default_rng(seed)
    game = position.spec.game
    table = first_table(position.records)
    table.rng = int(rng.integers(1 << 63))
    link_seats(table)
    table.entrants = table.remaining
    game.recount(table)
    if not table.over and game.table in REDRAW and "deal_hidden" not in game.replaced:
        REDRAW[game.table](game, table, position.view, rng)
    elif not table.over:
        game.deal_hidden(table, position.view.seat)
    return LiveTable(position.spec).resume(position, seed, format=1)


def _stop(game: Game, table: Any, view: Any, rng: Generator) -> None:
    king = int(table.king)
    order = round_of(view)
    known, no_king = dealt_ranks(view, king)
    deck = rng.permutation(cards_besides(table, [])).tolist()
    dealt = {}
    for seat in sorted(order, key=lambda seat: (seat not in known, seat not in no_king)):
        ranks = [known[seat]] if seat in known else range(1, king + (seat not in no_king))
        dealt[seat] = rng.choice([card for card in deck if card // 4 in ranks]).item()
        deck.remove(dealt[seat])
    stack_deck(table, [*(dealt[seat] for seat in order), deck[0]])
    game.begin(table)
    for seat in order:
        if view.calls[seat] in MOVES:
            game.step(table, np.array([MOVES.index(view.calls[seat])]))


def _giardino_fiorito(game: Game, table: Any, view: Any, rng: Generator) -> None:
    hidden = np.r_[:SET_ASIDE, table.drawn : PACK]
    table.deck[hidden] = rng.permutation(table.deck[hidden])


def _salta_cavallo(game: Game, table: Any, view: Any, rng: Generator) -> None:
    rng.shuffle(table.deck[table.drawn :])


def _manaccia(game: Game, table: Any, view: Any, rng: Generator) -> None:
    """Deal what a view of Manaccia hides, the cards and the others' glimpses, as format 1 drew them."""
    rng.shuffle(table.deck[: table.cards])
    table.under[: table.cards] = np.arange(1, table.cards + 1)
    table.pile_first = 0
    table.pile_last = max(0, view.pile - 1)
    table.drawn = view.pile
    for seat, cards in enumerate(view.stacks):
        table.stack[seat] = 0
        if cards:
            put_under(table, seat, table.drawn, table.drawn + cards - 1, cards)
            table.drawn += cards
    if table.speaking:
        return
    if view.slapped and (table.false_slap_penalty or table.remaining == 2):
        match = bool(table.false_slap_penalty)
    else:
        variance = max(float(table.noise[view.seat]) ** 2, 1e-12)
        match = rng.logistic() < np.log(1 / 9) + 2 * sum(view.glimpses) / variance
    fitting = np.flatnonzero((table.deck[: table.cards] // 4 == view.count) == match)
    swapped = [table.pile_last, rng.choice(fitting)]
    table.deck[swapped] = table.deck[swapped[::-1]]
    for seat in np.flatnonzero(table.playing).tolist():
        if seat != view.seat:
            seen = (1 if match else -1) + table.noise[seat] * rng.standard_normal(table.tick + 1)
            table.glimpses[: len(seen), seat] = seen
            table.evidence[seat] = seen.sum()


REDRAW = {
    stop.GAME.table: _stop,
    giardino_fiorito.GAME.table: _giardino_fiorito,
    salta_cavallo.GAME.table: _salta_cavallo,
    manaccia.GAME.table: _manaccia,
}
