"""The rules of Manaccia."""

from trevite.common.compute.jit import rule, signed
from trevite.common.types import Integers
from trevite.envs.engine.cards import draw, new_deck, rank
from trevite.envs.engine.chance import below, normal
from trevite.envs.engine.events import SHUFFLED, note
from trevite.envs.engine.seats import leave
from trevite.envs.manaccia.table import (
    FALSE_SLAP,
    SAID,
    SAY_ONE,
    SEEN,
    SLAP,
    SLAPPED,
    SLOWEST,
    TAKEN,
    TURNED,
    WAIT,
    WRONG_NUMBER,
    Table,
)


@rule
def prepare(table: Table) -> None:
    """Fill the deck, and empty the stacks."""
    new_deck(table, 4 * table.ranks)
    table.pile = table.count = 0
    for seat in range(table.players):
        table.stack[seat] = 0
    for index in range(table.cards):
        table.shown[index] = 0
    for index in range(len(table.seen)):
        table.seen[index] = 0


@rule
def deal(table: Table) -> None:
    """Deal the stacks, and start the first card."""
    note(table, SHUFFLED, table.dealer)
    table.in_play = table.cards - table.cards % table.players
    seat = table.dealer
    for position in range(table.in_play):
        seat = table.after[seat]
        draw(table)
        put_under(table, seat, position, position, 1)
    next_card(table, table.after[table.dealer])


@rule
def put_under(table: Table, seat: int, first: int, last: int, cards: int) -> None:
    """Put a chain of cards under the seat's stack."""
    if table.stack[seat]:
        table.under[table.bottom[seat]] = first
    else:
        table.top[seat] = first
    table.bottom[seat] = last
    table.stack[seat] += cards


@rule
def next_card(table: Table, turner: int) -> None:
    """Start `turner`'s card: its speaking step, or its window."""
    table.turner = turner
    table.tick = 0
    table.speaking = table.spoken_count
    for seat in range(table.players):
        table.slapped[seat] = table.evidence[seat] = 0
    if not table.speaking:
        turn_card(table)
        glimpse(table)


@rule
def turn_card(table: Table) -> None:
    """Move the turner's top card to the pile, and count on."""
    position = table.top[table.turner]
    table.top[table.turner] = table.under[position]
    table.stack[table.turner] -= 1
    if table.pile:
        table.under[table.pile_last] = position
    else:
        table.pile_first = position
    table.pile_last = position
    table.pile += 1
    table.count = 1 if table.count == table.ranks else table.count + 1
    note(table, TURNED, table.turner, table.count)


@rule
def is_match(table: Table) -> bool:
    """Whether the open card is one to slap."""
    return bool(rank(table.deck[table.pile_last]) == table.count)


@rule
def glimpse(table: Table) -> None:
    """Give every player this step's glimpse."""
    truth = 1.0 if is_match(table) else -1.0
    for seat in range(table.players):
        if table.playing[seat]:  # also after a slap, so that sealed moves leave no trace in the draws
            table.glimpses[table.tick, seat] = truth + float(table.noise[seat]) * normal(table)
            table.evidence[seat] += table.glimpses[table.tick, seat]


@rule
def allowed(table: Table, seat: int, action: int) -> int:
    """A speaker who gives no number says 1. Any other masked action is a wait."""
    if table.speaking:
        return max(action, SAY_ONE) if seat == table.turner else WAIT
    return SLAP if action == SLAP and not table.slapped[seat] else WAIT


@rule
def step(table: Table, actions: Integers) -> None:
    """Play one joint action, and close the window if that settles it."""
    if table.speaking:
        say(table, allowed(table, table.turner, actions[table.turner]) - SAY_ONE + 1)
        return
    hands = 0
    for seat in range(table.players):
        if table.playing[seat]:
            if allowed(table, seat, actions[seat]) == SLAP:
                table.slapped[seat] = table.tick + 1
            hands += table.slapped[seat] > 0
    last_step = table.tick + 1 == table.ticks
    match = is_match(table)
    if match and (last_step or hands + 1 >= table.remaining):
        slowest = table.tick + 1 if hands == table.remaining else 0
        take_pile(table, by_lot(table, slowest), SLOWEST)
    elif not match and hands > 0 and table.false_slap_penalty:
        take_pile(table, by_lot(table, table.tick + 1), FALSE_SLAP)
    elif last_step:
        pass_card(table)
    else:
        table.tick += 1
        glimpse(table)


@rule
def say(table: Table, number: int) -> None:
    """The turner says `number`, and turns the card."""
    note(table, SAID, table.turner, number)
    table.speaking = False
    turn_card(table)
    if number == table.count:
        glimpse(table)
    else:
        take_pile(table, signed(table.turner), WRONG_NUMBER)


@rule
def by_lot(table: Table, slapped: int) -> int:
    """One of the players whose entry in `table.slapped` is `slapped`."""
    chosen = tied = 0
    for seat in range(table.players):
        if table.playing[seat] and table.slapped[seat] == slapped:
            tied += 1
            chosen = signed(seat) if below(table, tied) == 0 else chosen
    return chosen


@rule
def close_window(table: Table) -> None:
    """Show the card and the slaps to all."""
    card = table.deck[table.pile_last]
    note(table, SEEN, table.turner, card, is_match(table))
    if not table.shown[table.pile_last]:
        table.shown[table.pile_last] = rank(card)
        table.seen[0] += 1
        table.seen[rank(card)] += 1
    for seat in range(table.players):
        if table.slapped[seat]:
            note(table, SLAPPED, seat, table.slapped[seat] - 1)


@rule
def take_pile(table: Table, taker: int, reason: int) -> None:
    """Give `taker` the pile, let those with no cards leave, and start the next card."""
    close_window(table)
    note(table, TAKEN, taker, table.pile, reason)
    put_under(table, taker, table.pile_first, table.pile_last, table.pile)
    table.pile = table.count = 0
    for seat in range(table.players):
        if table.playing[seat] and not table.stack[seat]:
            leave(table, seat)
    if not table.over:
        next_card(table, taker if reason == SLOWEST else signed(table.after[taker]))


@rule
def pass_card(table: Table) -> None:
    """Settle a window in which nobody takes the pile."""
    close_window(table)
    turner = table.turner
    if table.pile == table.in_play:  # only with `stay_in`
        for seat in range(table.players):
            if table.playing[seat] and seat != turner:
                leave(table, seat)
    elif not table.stack[turner] and not table.stay_in:
        leave(table, turner)
    if not table.over:
        turner = table.after[turner]
        while not table.stack[turner]:
            turner = table.after[turner]
        next_card(table, turner)


@rule
def recount(table: Table) -> None:
    """Work out the cards in play again."""
    table.in_play = table.pile
    for seat in range(table.players):
        table.in_play += table.stack[seat]
