"""The rules of Stop."""

import numpy as np

from trevite.common.types import Integers
from trevite.envs.engine.cards import NO_CARD, draw, new_deck, rank, shuffle
from trevite.envs.engine.compiled import rule
from trevite.envs.engine.events import SHUFFLED, note
from trevite.envs.engine.layout import one_if
from trevite.envs.engine.lives import count_lives, hand_out_lives, pay_pot
from trevite.envs.engine.primitives import opaque
from trevite.envs.engine.seats import leave
from trevite.envs.stop.table import (
    CALLED,
    DEALT,
    EXCHANGED,
    KEPT,
    KING_SHOWN,
    NO_CALL,
    ONE_CALL,
    RUN,
    SHOWN,
    STOCK_KING,
    STOPPED,
    SWAP,
    SWAPPED,
    Table,
)


@rule
def prepare(table: Table) -> None:
    hand_out_lives(table)
    new_deck(table, table.cards)


@rule
def deal(table: Table) -> None:
    note(table, SHUFFLED, table.dealer)
    for place in range(len(table.card)):
        table.card[place] = table.gave[place] = table.passed[place] = NO_CARD
        table.call[place] = NO_CALL
    clear_tally(table)
    seat = table.dealer
    for _ in range(table.remaining):
        seat = opaque(table.after[seat])
        table.card[seat] = draw(table)
        note(table, DEALT, seat, table.card[seat])
    table.stock = draw(table)
    table.turn = table.after[table.dealer]


@rule
def step(table: Table, actions: Integers) -> None:
    seat, swaps = table.turn, actions[0] == SWAP
    note(table, CALLED, seat, actions[0])
    record_call(table, seat, SWAPPED if swaps else KEPT)
    if seat == table.dealer:
        keep_or_swap_with_stock(table, seat, swaps)
    else:
        seat = keep_or_swap_with_neighbour(table, seat, swaps)
    if seat == table.dealer:
        showdown(table)
    else:
        table.turn = table.after[seat]


@rule
def record_call(table: Table, seat: int, call: int) -> None:
    table.call[seat] = call
    table.tally[call] += ONE_CALL
    table.tally[NO_CALL] -= ONE_CALL
    table.tally[RUN] = (table.tally[RUN] + ONE_CALL) * one_if(call == SWAPPED)


@rule
def clear_tally(table: Table) -> None:
    table.tally[NO_CALL] = np.float32(table.remaining) * ONE_CALL
    table.tally[KEPT] = table.tally[SWAPPED] = table.tally[STOPPED] = table.tally[RUN] = 0


@rule
def keep_or_swap_with_neighbour(table: Table, seat: int, swaps: bool) -> int:
    """Returns the last seat to have called, which is the neighbour if he stops the swap."""
    neighbour = table.after[seat]
    mine, theirs = table.card[seat], table.card[neighbour]
    asked = theirs if swaps else NO_CARD
    if rank(asked) == table.king:
        note(table, KING_SHOWN, neighbour, theirs)
        record_call(table, neighbour, STOPPED)
        return neighbour  # type: ignore[no-any-return]
    if swaps:
        note(table, EXCHANGED, seat, mine, theirs)
        note(table, EXCHANGED, neighbour, theirs, mine)
    # Storing either way needs no branch, which the CPU would often mispredict.
    table.card[seat], table.card[neighbour] = (theirs, mine) if swaps else (mine, theirs)
    table.passed[seat], table.gave[neighbour] = mine if swaps else NO_CARD, asked
    return seat


@rule
def keep_or_swap_with_stock(table: Table, dealer: int, swaps: bool) -> None:
    mine, top = table.card[dealer], table.stock
    takes = swaps & (rank(top) != table.king)
    if takes:
        note(table, EXCHANGED, dealer, mine, top)
    elif swaps:
        note(table, STOCK_KING, dealer, top)
    table.card[dealer], table.stock = (top, mine) if takes else (mine, top)
    table.passed[dealer] = mine if takes else NO_CARD


@rule
def showdown(table: Table) -> None:
    seat = first_lowest = table.dealer
    lowest, tied = np.uint8(255), 0
    for _ in range(table.remaining):
        seat = opaque(table.after[seat])
        note(table, SHOWN, seat, table.card[seat])
        shown = rank(table.card[seat])
        first_lowest = seat if shown < lowest else first_lowest
        tied = 1 if shown < lowest else tied + (shown == lowest)
        lowest = min(shown, lowest)
    losers = 1 if table.first_loses else tied
    # As many losers as lives on the table would put everyone out, and then nobody loses.
    if losers < table.lives_in_play:
        lose_lives(table, first_lowest, losers)
    if not table.over:
        table.dealer = table.after[table.dealer]
        shuffle(table)
        deal(table)


@rule
def lose_lives(table: Table, seat: int, losers: int) -> None:
    """Take a life from the first `losers` players who hold the rank of `seat`, from that seat on."""
    lowest = rank(table.card[seat])
    while losers:
        if rank(table.card[seat]) == lowest:
            losers -= 1
            pay_pot(table, seat, 1)
            if not table.lives[seat]:
                leave(table, seat)
        seat = table.after[seat]


@rule
def recount(table: Table) -> None:
    count_lives(table)
    clear_tally(table)
    for place in range(table.players):
        seat = (table.dealer + 1 + place) % table.players
        if table.call[seat] != NO_CALL:
            record_call(table, seat, table.call[seat])
    table.tally[NO_CALL] = max(table.tally[NO_CALL], 0)  # a final position has calls of players now out
