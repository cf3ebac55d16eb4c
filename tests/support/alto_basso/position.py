"""The toy's positions from outside: set-ups and views."""

import numpy as np

from alto_basso.table import Table
from trevite.envs.engine import lives
from trevite.envs.engine.cards import NAMES, CardName, checked_cards, stack_deck
from trevite.envs.engine.events import Json


class AltoView(lives.LivesView):
    shown: CardName


def set_up(table: Table, setup: lives.LivesSetup) -> None:
    lives.set_up_lives(table, setup)
    lives.seat_the_living(table)


def write_view(table: Table, seat: int) -> Json:
    return {**lives.write_lives(table), "shown": NAMES[table.shown]}


def restore(table: Table, view: AltoView) -> None:
    lives.restore_lives(table, view)
    lives.seat_the_living(table)
    stack_deck(table, checked_cards("shown", [view.shown], table))
    table.shown, table.drawn = table.deck[0], 1


def redraw(table: Table, view: AltoView, rng: np.random.Generator) -> None:
    rng.shuffle(table.deck[1:])
