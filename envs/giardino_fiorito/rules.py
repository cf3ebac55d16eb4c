"""The rules of Giardino fiorito."""

from trevite.common.compute.jit import rule, signed
from trevite.common.types import Integers
from trevite.envs.engine.cards import PACK, draw, new_deck, shuffle
from trevite.envs.engine.events import SHUFFLED, note
from trevite.envs.engine.lives import hand_out_lives, pay_player, pay_pot
from trevite.envs.engine.seats import leave
from trevite.envs.giardino_fiorito.table import (
    BET,
    BLOOMED,
    FLOWERS,
    MOST_STAKE,
    POT,
    POT_CARDS,
    SET_ASIDE,
    SIDE,
    SIDE_CARDS,
    TURNED,
    Table,
)


@rule
def prepare(table: Table) -> None:
    """Hand out the lives, and choose the first flower."""
    hand_out_lives(table)
    new_deck(table, PACK)
    table.flower = 0


@rule
def begin_flower(table: Table) -> None:
    """Start a flower from the shuffled deck."""
    note(table, BLOOMED, table.flower)
    set_aside(table)
    table.reshuffled = False
    for seat in range(table.players):
        table.yet_to_bet[seat] = table.playing[seat]
    table.turn = table.after[table.dealer]


@rule
def set_aside(table: Table) -> None:
    """Take cards out unseen. `table.unseen` counts all that have not been turned, these included."""
    note(table, SHUFFLED, table.dealer)
    for _ in range(SET_ASIDE):
        draw(table)
    table.unseen[0] = table.unseen[1] = SIDE_CARDS
    table.unseen[POT] = POT_CARDS


@rule
def highest_stake(table: Table, seat: int) -> int:
    """The most that the seat may bet."""
    return min(MOST_STAKE, signed(table.lives[seat]), signed(table.lives[table.after[seat]]))


@rule
def allowed(table: Table, seat: int, action: int) -> int:
    """A stake that is too high falls to the highest legal one, on the same side."""
    first_of_side = MOST_STAKE if action >= MOST_STAKE else 0
    return min(action, first_of_side + highest_stake(table, seat) - 1)


@rule
def step(table: Table, actions: Integers) -> None:
    """Play one bet, and move on to the next bettor, shuffle or flower."""
    bettor = table.turn
    side, extra = divmod(allowed(table, bettor, actions[0]), MOST_STAKE)
    bet(table, bettor, side, extra + 1)
    if table.over:
        return
    table.turn = table.after[bettor]
    if table.drawn == PACK or table.reshuffled:
        if everyone_has_bet(table):
            table.dealer = table.after[table.dealer]
            table.flower = (table.flower + 1) % len(FLOWERS)
            shuffle(table)
            begin_flower(table)
        elif table.drawn == PACK:
            table.reshuffled = True
            shuffle(table)
            set_aside(table)


@rule
def bet(table: Table, bettor: int, side: int, stake: int) -> None:
    """Turn a card, take it off `table.unseen`, and settle the bet."""
    opponent = table.after[bettor]
    card = draw(table)
    came = SIDE[card, table.flower]
    note(table, BET, bettor, side, stake)
    note(table, TURNED, bettor, card, came)
    table.unseen[came] -= 1
    table.yet_to_bet[bettor] = False
    payer, receiver = (opponent, bettor) if came == side else (bettor, opponent)
    if came == POT:
        pay_pot(table, bettor, stake)
    else:
        pay_player(table, payer, receiver, stake)
    if not table.lives[payer]:
        table.yet_to_bet[payer] = False
        leave(table, payer)


@rule
def everyone_has_bet(table: Table) -> bool:
    """Whether the flower may end."""
    waiting = 0
    for seat in range(table.players):
        waiting += table.yet_to_bet[seat]
    return waiting == 0
