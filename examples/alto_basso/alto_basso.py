"""Alto o basso, a whole game in one file. Each turn one card is shown, and the next is guessed."""

from typing import Protocol

from trevite import envs
from trevite.agents.baselines import Heuristic, certain
from trevite.envs import engine
from trevite.envs.engine import draw, lives, rank, rule

LOWER, HIGHER = range(2)
MOVES = ("lower", "higher")

EVENTS = engine.Events(*lives.EVENTS.kinds)
GUESSED = EVENTS.add("guess", "A guess, and its card.", seat=int, guess=MOVES.__getitem__, card=engine.card)

LAYOUT = engine.Layout("lives")
SHOWN = LAYOUT.head("shown", "The rank shown, one-hot from 1 to 10.", size=10)
LIVES = LAYOUT.slot("lives", "Lives / 3.", high=lives.MOST_LIVES / 3)
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size


class Table(lives.LivesTable, Protocol):
    """The state of one game: the engine's fields, the lives, and the card shown."""

    shown: engine.Byte


@rule
def begin(table):
    """Show the first card to the player after the dealer."""
    table.turn = table.after[table.dealer]
    table.shown = draw(table)


@rule
def step(table, actions):
    """Turn a card. A wrong guess costs a life, and an equal rank makes either guess wrong."""
    seat = table.turn
    card = draw(table)
    engine.note(table, GUESSED, seat, actions[0], card)
    is_right = rank(card) > rank(table.shown) if actions[0] == HIGHER else rank(card) < rank(table.shown)
    if not is_right:
        lives.pay_pot(table, seat, 1)
        if not table.lives[seat]:
            engine.leave(table, seat)
    engine.shuffle(table)
    table.turn = table.after[seat]
    table.shown = draw(table)


@rule
def observe(table, seat, features):
    """Write what `seat` sees into `features`, as LAYOUT declares it."""
    engine.observe_standing(table, table.lives[seat], table.lives_in_play, features)
    engine.one_hot(features, SHOWN, rank(table.shown))
    player = engine.first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        features[HEAD + SLOT * slot + LIVES] = table.lives[player] / 3
        player = table.after[player]


class View(lives.LivesView):
    """What a seat knows, as JSON."""

    shown: engine.CardName


def write_view(table, seat):
    return {**lives.write_lives(table), "shown": engine.card(table.shown)}


def restore(table, view):
    """Set up a table that gives `view`: the reverse of `write_view`."""
    lives.restore_lives(table, view)
    lives.seat_the_living(table)
    engine.stack_deck(table, engine.checked_cards("shown", [view.shown], table))
    table.shown = table.deck[0]
    table.drawn = 1


class Casual(Heuristic):
    """Says higher on a low card, and lower on any other."""

    highest = 2  # the highest rank on which it says higher

    def decide(self, observations, masks):
        return certain(observations[:, SHOWN : SHOWN + self.highest].any(axis=1), masks)


class Expert(Casual):
    highest = 5


GAME = lives.LivesGame(
    name="alto_basso",
    summary="Say whether the next card is higher or lower than the one shown. A wrong guess costs a life.",
    most_players=8,
    table=Table,
    view=View,
    layout=LAYOUT,
    events=EVENTS,
    moves=lambda rules: MOVES,
    begin=begin,
    step=step,
    observe=observe,
    write_view=write_view,
    restore=restore,
)
alto_basso_v0 = envs.register(GAME, baselines={"casual-v0": Casual, "expert-v0": Expert})
