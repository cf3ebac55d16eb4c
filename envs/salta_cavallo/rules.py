"""The rules of Salta cavallo. The dead keep their seats, so nobody leaves before the end."""

from trevite.common.compute.jit import rule, signed
from trevite.common.types import Integers
from trevite.envs.engine.cards import ASSO, CAVALLO, FANTE, PACK, RE, draw, rank, shuffle
from trevite.envs.engine.events import SHUFFLED, note
from trevite.envs.engine.lives import pay_player, pay_pot
from trevite.envs.engine.seats import leave
from trevite.envs.salta_cavallo.table import TURNED, Table


@rule
def next_living(table: Table, seat: int) -> int:
    """The seat that is called after `seat`. It has no lives only if nobody has."""
    called: int = table.after[seat]
    for _ in range(table.players):
        if table.lives[called]:
            break
        called = table.after[called]
    return called


@rule
def begin_deal(table: Table) -> None:
    """Start a deal from the shuffled deck."""
    note(table, SHUFFLED, table.dealer)
    for card_rank in range(ASSO, RE + 1):
        table.unseen[card_rank] = 4
    table.turn = next_living(table, table.dealer)


@rule
def step(table: Table, actions: Integers) -> None:
    """Turn one card, and then end the game, pass the deal or call the next player."""
    seat = table.turn
    turn_card(table, seat)
    called = next_living(table, seat)
    if table.lives[called] == table.lives_in_play:
        for other in range(table.players):
            if other != called or not table.lives[called]:  # a house rule may take the last lives together
                leave(table, other)
    elif table.drawn == PACK:
        table.dealer = next_living(table, table.dealer)
        shuffle(table)
        begin_deal(table)
    else:
        table.turn = called


@rule
def turn_card(table: Table, seat: int) -> None:
    """Draw the seat's card, and move the life that it costs."""
    card = draw(table)
    note(table, TURNED, seat, card)
    table.unseen[rank(card)] -= 1
    if rank(card) == ASSO:
        pay_pot(table, seat, 1)
    elif rank(card) >= FANTE:
        players = signed(table.players)
        onward = 1 if rank(card) == RE else 2 if rank(card) == CAVALLO else players - 1
        receiver = (signed(seat) + onward) % players
        if receiver != seat:
            pay_player(table, seat, receiver, 1)
