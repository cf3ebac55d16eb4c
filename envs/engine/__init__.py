"""What all games share: tables, cards, chance, seats, and the compiled loops over them.

The names here are those that a new game or a house rule is written with.
"""

from trevite.common.compute.jit import rule, signed
from trevite.common.errors import FieldError
from trevite.envs.engine import lives
from trevite.envs.engine.cards import (
    ASSO,
    CAVALLO,
    FANTE,
    NO_CARD,
    PACK,
    RE,
    SUITS,
    CardName,
    checked_cards,
    deal_round,
    draw,
    new_deck,
    rank,
    shuffle,
    stack_deck,
    suit,
)
from trevite.envs.engine.chance import below, normal
from trevite.envs.engine.events import COMMON, SHUFFLED, Events, card, note
from trevite.envs.engine.game import Game, Observer, Rules, Setup, Situations, View, allowed, own_rules_only
from trevite.envs.engine.layout import Layout, first_slot, observe_standing, one_hot
from trevite.envs.engine.seats import leave, next_player
from trevite.envs.engine.table import Byte, Flag, SeatBytes, Short, Table

__all__ = [
    "ASSO",
    "CAVALLO",
    "COMMON",
    "FANTE",
    "NO_CARD",
    "PACK",
    "RE",
    "SHUFFLED",
    "SUITS",
    "Byte",
    "CardName",
    "Events",
    "FieldError",
    "Flag",
    "Game",
    "Layout",
    "Observer",
    "Rules",
    "SeatBytes",
    "Setup",
    "Short",
    "Situations",
    "Table",
    "View",
    "allowed",
    "below",
    "card",
    "checked_cards",
    "deal_round",
    "draw",
    "first_slot",
    "leave",
    "lives",
    "new_deck",
    "next_player",
    "normal",
    "note",
    "observe_standing",
    "one_hot",
    "own_rules_only",
    "rank",
    "rule",
    "shuffle",
    "signed",
    "stack_deck",
    "suit",
]
