"""What all games share: tables, cards, chance, seats, and the compiled loops over them.

The names here are those that a new game or a house rule is written with.
"""

from trevite.envs.engine import lives
from trevite.envs.engine.cards import ASSO, CardName, checked_cards, draw, rank, shuffle, stack_deck
from trevite.envs.engine.chance import below, normal
from trevite.envs.engine.compiled import rule, signed
from trevite.envs.engine.events import Events, card, note
from trevite.envs.engine.game import Game
from trevite.envs.engine.layout import Layout, first_slot, observe_standing, one_hot
from trevite.envs.engine.seats import leave
from trevite.envs.engine.table import Byte

__all__ = [
    "ASSO",
    "Byte",
    "CardName",
    "Events",
    "Game",
    "Layout",
    "below",
    "card",
    "checked_cards",
    "draw",
    "first_slot",
    "leave",
    "lives",
    "normal",
    "note",
    "observe_standing",
    "one_hot",
    "rank",
    "rule",
    "shuffle",
    "signed",
    "stack_deck",
]
