"""Manaccia's options, table and events."""

import math
from typing import Annotated, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StrictBool

from trevite.common.errors import FieldError
from trevite.common.types import Floats
from trevite.common.validation import Real, Whole, must_be
from trevite.envs.engine import table as engine
from trevite.envs.engine.cards import PACK, RE, SUITS
from trevite.envs.engine.events import COMMON, Events, card
from trevite.envs.engine.game import Rules
from trevite.envs.engine.table import SEATS, Byte, Flag, SeatBytes, SeatShorts, Short

WAIT, SLAP, SAY_ONE = range(3)  # actions; SAY_ONE + k says k + 1
MAX_DECKS = 16
MAX_TICKS = 32
MAX_NOISE = 100
MAX_CARDS = MAX_DECKS * PACK
FIRST_SLAP_MS = 300  # a slap on step t comes FIRST_SLAP_MS + TICK_MS * t after the card
TICK_MS = 60
REASONS = ("slowest", "false_slap", "wrong_number")
SLOWEST, FALSE_SLAP, WRONG_NUMBER = range(3)

Noise = Annotated[Real, Field(ge=0, le=MAX_NOISE)]
Noises = Annotated[Noise | tuple[Noise, ...], must_be(f"from 0 to {MAX_NOISE}, or a list of such")]


class ManacciaRules(Rules):
    """The options of Manaccia."""

    decks: Annotated[Whole, Field(ge=1, le=MAX_DECKS)] | None = Field(
        None, description="Packs of 4 suits. Default: one for each 8 players, and at least 2."
    )
    ticks: Whole = Field(6, ge=1, le=MAX_TICKS, description="The most steps in a card's window.")
    noise: Noises = Field(
        1.0, description="The standard deviation of a glimpse: one number, or one for each seat."
    )
    false_slap_penalty: StrictBool = Field(
        True, description="The first to slap without a match takes the pile."
    )
    stay_in: StrictBool = Field(
        False, description="A player with no cards slaps on until another takes a pile."
    )
    spoken_count: StrictBool = Field(False, description="Each card's player must first say the count.")
    ranks: Whole = Field(
        RE, ge=2, le=RE, description="The highest rank in a pack, after which the count begins again."
    )

    @property
    def cards(self) -> int:
        """In the whole deck, once `at_table` has filled in `decks`."""
        return len(SUITS) * self.ranks * (self.decks or 0)

    def at_table(self, players: int) -> Self:
        rules = self.model_copy(update={"decks": self.decks or max(2, math.ceil(players / 8))})
        if rules.cards < players:
            raise FieldError(("rules", "decks"), f"{rules.cards} cards are too few for {players} players")
        if isinstance(self.noise, tuple) and len(self.noise) != players:
            raise FieldError(("rules", "noise"), f"has {len(self.noise)} entries for {players} seats")
        return rules


class Table(engine.Table, Protocol):
    """A game of Manaccia in progress.

    The stacks and the pile are linked lists of positions in `deck`. Each names its first and its last, and
    `under` gives the one after any other.
    """

    ranks: Byte
    ticks: Byte
    false_slap_penalty: Flag
    stay_in: Flag
    spoken_count: Flag
    in_play: Short  # cards in the stacks and the pile
    pile: Short
    pile_first: Short
    pile_last: Short
    turner: Byte
    count: Byte
    tick: Byte
    speaking: Flag
    stack: SeatShorts
    top: SeatShorts
    bottom: SeatShorts
    slapped: SeatBytes  # 1 + the step of the seat's slap in this window, or 0
    noise: Annotated[Floats, np.float32, SEATS]
    evidence: Annotated[Floats, np.float32, SEATS]  # the sum of this window's glimpses
    glimpses: Annotated[Floats, np.float32, MAX_TICKS, SEATS]
    deck: Annotated[NDArray[np.uint8], np.uint8, MAX_CARDS]
    under: Annotated[NDArray[np.uint16], np.uint16, MAX_CARDS]
    shown: Annotated[NDArray[np.uint8], np.uint8, MAX_CARDS]  # by position: the rank once seen by all, or 0
    seen: Annotated[NDArray[np.uint16], np.uint16, 1 + RE]  # how many cards those are: in all, then by rank


def configure(table: Table, rules: ManacciaRules) -> None:
    """Write the options into a blank table."""
    table.cards = rules.cards
    table.ranks = rules.ranks
    table.ticks = rules.ticks
    table.false_slap_penalty = rules.false_slap_penalty
    table.stay_in = rules.stay_in
    table.spoken_count = rules.spoken_count
    table.noise[: table.players] = rules.noise


def moves(rules: ManacciaRules) -> tuple[str, ...]:
    """The name of each action."""
    return ("wait", "slap", *(f"say {number}" for number in range(1, rules.ranks + 1) if rules.spoken_count))


EVENTS = Events(*COMMON.kinds)
SAID = EVENTS.add("say", "A player says a number, under `spoken_count`.", seat=int, number=int)
TURNED = EVENTS.add("turn", "A player turns a card, which nobody can make out yet.", seat=int, count=int)
SEEN = EVENTS.add("card", "The window closes, and all see the card.", seat=int, card=card, match=bool)
SLAPPED = EVENTS.add("slap", "A slap in the window just closed, and its step from 0.", seat=int, step=int)
TAKEN = EVENTS.add(
    "take",
    "A player takes the pile. `reason` is `slowest`, `false_slap` or `wrong_number`.",
    seat=int,
    cards=int,
    reason=REASONS.__getitem__,
)
