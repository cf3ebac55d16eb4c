"""An outside game with private cards, written as the manual allows: its `deal_hidden` plays no move.

Each player gets a card, and stands or doubles in turn. The lowest card loses a life, or two if it doubled. A
double that holds the highest card makes all the others lose one too.

In a game of `WITH_DICE` starting lives, each deal shuffles, sets a card aside, and gives every player a
hidden die. Its highest face spares the lowest card, unless a card that is turned at the showdown is a King.
With `WITH_SECRETS` starting lives, the dice are rolled once for the whole game.
"""

from typing import Literal, Protocol

from trevite import agents, envs
from trevite.envs import engine
from trevite.envs.engine import below, draw, lives, rank, rule

CALLS = (None, "stand", "double")
DOUBLED = 2
WITH_DICE = 4
WITH_SECRETS = 5
FACES = 3
LAYOUT = engine.Layout("lives")
CARD = LAYOUT.head("card", "The rank held.", high=10)
DIE = LAYOUT.head("die", "The die held, from 0.", high=FACES - 1)
LIVES = LAYOUT.slot("lives", "Lives.", high=9)
CALL = LAYOUT.slot("call", "0 before it, 1 for stand and 2 for double.", high=2)
DEALER = LAYOUT.slot("dealer", "1 for the dealer.")
HEAD, SLOT = LAYOUT.head_size, LAYOUT.slot_size


class Table(lives.LivesTable, Protocol):
    card: engine.SeatBytes
    call: engine.SeatBytes
    die: engine.SeatBytes


class View(lives.LivesView):
    card: engine.CardName
    calls: list[Literal["stand", "double"] | None]
    die: int = 0


@rule
def set_aside(table):
    draw(table)


@rule
def roll(table):
    return below(table, FACES if table.starting_lives in (WITH_DICE, WITH_SECRETS) else 1)


@rule
def begin(table):
    deal(table, True)


@rule
def deal(table, is_first):
    if table.starting_lives == WITH_DICE:
        engine.shuffle(table)
        set_aside(table)
    for seat in range(table.players):
        if is_first or table.starting_lives != WITH_SECRETS:
            table.die[seat] = roll(table)
        table.card[seat] = draw(table)
        table.call[seat] = 0
    table.turn = table.after[table.dealer]


@rule
def step(table, actions):
    table.call[table.turn] = 1 + actions[0]
    if table.turn != table.dealer:
        table.turn = table.after[table.turn]
        return
    lowest = highest = table.dealer
    for seat in range(table.players):
        if table.playing[seat]:
            lowest = seat if table.card[seat] < table.card[lowest] else lowest
            highest = seat if table.card[seat] > table.card[highest] else highest
    is_spared = False
    if table.starting_lives == WITH_DICE:
        set_aside(table)
        is_spared = rank(draw(table)) != engine.RE and table.die[lowest] == FACES - 1
    for seat in range(table.players):
        if table.playing[seat] and seat != highest and not is_spared:
            lost = (seat == lowest) * table.call[seat] + (table.call[highest] == DOUBLED)
            lives.pay_pot(table, seat, min(lost, table.lives[seat]))
            if not table.lives[seat]:
                engine.leave(table, seat)
    table.dealer = table.after[table.dealer]
    engine.shuffle(table)
    deal(table, False)


@rule
def observe(table, seat, out):
    engine.observe_standing(table, table.lives[seat], table.lives_in_play, out)
    out[CARD] = rank(table.card[seat])
    out[DIE] = table.die[seat]
    player = engine.first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        out[HEAD + SLOT * slot + LIVES] = table.lives[player]
        out[HEAD + SLOT * slot + CALL] = table.call[player]
        out[HEAD + SLOT * slot + DEALER] = player == table.dealer
        player = table.after[player]


def write_view(table, seat):
    calls = [CALLS[call] for call in table.call[: table.players]]
    hand = {"card": engine.card(table.card[seat]), "die": int(table.die[seat])}
    return {**lives.write_lives(table), **hand, "calls": calls}


def restore(table, view):
    lives.restore_lives(table, view)
    lives.seat_the_living(table)
    engine.stack_deck(table, engine.checked_cards("card", [view.card], table))
    table.card[view.seat] = table.deck[0]
    table.die[view.seat] = view.die
    table.drawn = 1
    table.call[: view.players] = [CALLS.index(call) for call in view.calls]


@rule
def deal_hidden(table, seat):
    if table.starting_lives == WITH_DICE:
        set_aside(table)
    for other in range(table.players):
        if other != seat:
            table.die[other] = roll(table)
            table.card[other] = draw(table)


class DoublesHighCards(agents.Agent):
    slots_read = 0

    def probabilities(self, observations, masks):
        return (observations[:, [CARD]] >= 8) == [False, True]


class DoublesHighDice(agents.Agent):
    slots_read = 0

    def probabilities(self, observations, masks):
        return (observations[:, [DIE]] == FACES - 1) == [False, True]


def register():
    envs.register(
        lives.LivesGame(
            name="doubles",
            most_players=12,
            table=Table,
            view=View,
            layout=LAYOUT,
            moves=lambda rules: CALLS[1:],
            begin=begin,
            step=step,
            observe=observe,
            write_view=write_view,
            restore=restore,
            deal_hidden=deal_hidden,
        )
    )
