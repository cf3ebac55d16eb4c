"""The toy's rules. Each turn has a new shuffle: one card is shown, and the next is guessed."""

from alto_basso.table import GUESSED, HIGHER, Table
from trevite.envs.engine.cards import PACK, draw, new_deck, rank, shuffle
from trevite.envs.engine.compiled import rule
from trevite.envs.engine.events import note
from trevite.envs.engine.lives import hand_out_lives, pay_pot
from trevite.envs.engine.seats import leave
from trevite.envs.engine.table import Integers


@rule
def prepare(table: Table) -> None:
    hand_out_lives(table)
    new_deck(table, PACK)


@rule
def begin(table: Table) -> None:
    table.turn, table.shown = table.after[table.dealer], draw(table)


@rule
def step(table: Table, actions: Integers) -> None:
    seat, card = table.turn, draw(table)
    note(table, GUESSED, seat, actions[0], card)
    if rank(card) <= rank(table.shown) if actions[0] == HIGHER else rank(card) >= rank(table.shown):
        pay_pot(table, seat, 1)
        if not table.lives[seat]:
            leave(table, seat)
    shuffle(table)
    table.turn, table.shown = table.after[seat], draw(table)
