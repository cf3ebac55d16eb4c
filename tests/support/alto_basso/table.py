"""The toy's table and events."""

from typing import Protocol

from trevite.envs.engine import lives
from trevite.envs.engine.cards import PACK
from trevite.envs.engine.events import Events, card
from trevite.envs.engine.table import Byte

LOWER, HIGHER = range(2)
MOVES = ("lower", "higher")


class Table(lives.LivesTable, Protocol):
    shown: Byte


def configure(table: Table, rules: lives.LivesRules) -> None:
    table.starting_lives, table.cards = rules.lives, PACK


EVENTS = Events(*lives.EVENTS.kinds)
GUESSED = EVENTS.add(
    "guess", "A guess, and the card that came.", seat=int, guess=MOVES.__getitem__, card=card
)
