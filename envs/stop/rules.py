"""The rules of Stop."""

import numpy as np

from trevite.common.compute.jit import rule
from trevite.common.types import Integers
from trevite.envs.engine.cards import NO_CARD, deal_round, draw, rank, shuffle
from trevite.envs.engine.events import SHUFFLED, note
from trevite.envs.engine.game import allowed
from trevite.envs.engine.lives import count_lives, pay_pot
from trevite.envs.engine.seats import leave, next_player
from trevite.envs.stop.table import (
    CALLED,
    DEALT,
    EXCHANGED,
    KEEP,
    KEPT,
    KING_SHOWN,
    NO_CALL,
    ONE_CALL,
    RUN,
    SHOWN,
    STOCK_KING,
    STOPPED,
    SWAPPED,
    Table,
)


@rule
def deal(table: Table) -> None:
    """Deal a round from the shuffled deck, and give the turn to the first player."""
    note(table, SHUFFLED, table.dealer)
    for cleared in range(len(table.card)):
        table.card[cleared] = table.gave[cleared] = table.passed[cleared] = NO_CARD
        table.call[cleared] = NO_CALL
    clear_tally(table)
    deal_round(table, table.card)
    seat = table.dealer
    for _ in range(table.remaining):
        seat = table.after[seat]
        note(table, DEALT, seat, table.card[seat])
    table.stock = draw(table)
    table.turn = table.after[table.dealer]


@rule
def step(table: Table, actions: Integers) -> None:
    """Play one call, and after the dealer's the showdown."""
    seat = table.turn
    action = allowed(table, seat, actions[0])
    note(table, CALLED, seat, action)
    if action == KEEP:
        record_call(table, seat, KEPT)
    else:
        record_call(table, seat, SWAPPED)
        if seat == table.dealer:
            swap_with_stock(table, seat)
        else:
            seat = swap_with_neighbour(table, seat)
    if seat == table.dealer:
        showdown(table)
    else:
        table.turn = table.after[seat]


@rule
def swap_with_neighbour(table: Table, seat: int) -> int:
    """Swap with the next player. Returns the last seat to have called: that player, if he stops it."""
    neighbour: int = table.after[seat]
    mine = table.card[seat]
    theirs = table.card[neighbour]
    if rank(theirs) == table.king:
        note(table, KING_SHOWN, neighbour, theirs)
        record_call(table, neighbour, STOPPED)
        return neighbour
    note(table, EXCHANGED, seat, mine, theirs)
    note(table, EXCHANGED, neighbour, theirs, mine)
    table.card[seat] = theirs
    table.card[neighbour] = mine
    table.passed[seat] = mine
    table.gave[neighbour] = theirs
    return seat


@rule
def swap_with_stock(table: Table, dealer: int) -> None:
    """The dealer's swap."""
    mine = table.card[dealer]
    top = table.stock
    if rank(top) == table.king:
        note(table, STOCK_KING, dealer, top)
    else:
        note(table, EXCHANGED, dealer, mine, top)
        table.card[dealer] = top
        table.stock = mine
        table.passed[dealer] = mine


@rule
def showdown(table: Table) -> None:
    """Find the losers, make them pay, and deal the next round."""
    seat = first_lowest = table.dealer
    lowest = np.uint8(255)
    tied = 0
    for _ in range(table.remaining):
        seat = next_player(table, seat)
        note(table, SHOWN, seat, table.card[seat])
        shown = rank(table.card[seat])
        if shown < lowest:
            lowest = shown
            first_lowest = seat
            tied = 0
        tied += shown == lowest
    losers = 1 if table.first_loses else tied
    if losers < table.remaining or anyone_would_survive(table):
        lose_lives(table, first_lowest, losers)
    if not table.over:
        table.dealer = table.after[table.dealer]
        shuffle(table)
        deal(table)


@rule
def penalty(table: Table, seat: int) -> int:
    """The lives that it costs `seat` to lose the round."""
    return 1


@rule
def anyone_would_survive(table: Table) -> bool:
    """Whether a round that everyone loses leaves a player in the game. If not, nobody loses it."""
    for seat in range(table.players):
        if table.playing[seat] and table.lives[seat] > penalty(table, seat):
            return True
    return False


@rule
def lose_lives(table: Table, seat: int, losers: int) -> None:
    """The first `losers` players who hold the rank of `seat`, from that seat on, pay the pot."""
    lowest = rank(table.card[seat])
    while losers:
        if rank(table.card[seat]) == lowest:
            losers -= 1
            pay_pot(table, seat, min(penalty(table, seat), table.lives[seat]))
            if not table.lives[seat]:
                leave(table, seat)
        seat = table.after[seat]


@rule
def record_call(table: Table, seat: int, call: int) -> None:
    """Enter `KEPT`, `SWAPPED` or `STOPPED` as the seat's call."""
    table.call[seat] = call
    table.tally[call] += ONE_CALL
    table.tally[NO_CALL] -= ONE_CALL
    table.tally[RUN] = table.tally[RUN] + ONE_CALL if call == SWAPPED else 0


@rule
def clear_tally(table: Table) -> None:
    """Zero the counts of calls that observations show."""
    table.tally[NO_CALL] = np.float32(table.remaining) * ONE_CALL
    table.tally[KEPT] = table.tally[SWAPPED] = table.tally[STOPPED] = table.tally[RUN] = 0


@rule
def recount(table: Table) -> None:
    """Work out the lives in play and those counts again."""
    count_lives(table)
    clear_tally(table)
    for offset in range(table.players):
        seat = (table.dealer + 1 + offset) % table.players
        if table.call[seat] != NO_CALL:
            record_call(table, seat, table.call[seat])
    table.tally[NO_CALL] = max(table.tally[NO_CALL], 0)  # a final position has calls of players now out
