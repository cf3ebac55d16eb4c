"""Stop's options, table and events."""

from typing import Annotated, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trevite.common.types import Floats
from trevite.envs.engine import lives
from trevite.envs.engine.events import Events, card
from trevite.envs.engine.table import Byte, Flag, SeatBytes

MAX_SEATS = 39  # a card each, and one for the stock
KEEP, SWAP = range(2)  # actions
MOVES = ("keep", "swap")
NO_CALL, KEPT, SWAPPED, STOPPED = range(4)  # calls
CALLS = (None, "keep", "swap", "stop")
RUN = 4  # swaps since the last other call
CALLS_UNIT = 4
ONE_CALL = np.float32(1 / CALLS_UNIT)  # the tally is kept as it is observed, which is quicker


class StopRules(lives.LivesRules):
    """The options of Stop."""

    ranks: Literal[10, 13] = Field(10, description="13 is the full French pack, with the King at 13.")
    ties: Literal["all_lose", "first_loses"] = Field(
        "all_lose", description="Who loses a life on a tie for lowest: all, or the earliest in the round."
    )

    def at_table(self, players: int) -> Self:
        return self.model_copy(update={"faces": "french"}) if self.ranks == 13 else self


class Table(lives.LivesTable, Protocol):
    """A game of Stop in progress."""

    king: Byte
    first_loses: Flag
    stock: Byte  # its top card
    tally: Annotated[Floats, np.float32, 5]  # seats by call, NO_CALL included, then the RUN; in ONE_CALLs
    card: SeatBytes
    gave: SeatBytes  # the card that the previous player took
    passed: SeatBytes  # the card handed on by the seat's own swap
    call: SeatBytes
    deck: Annotated[NDArray[np.uint8], np.uint8, 52]


def configure(table: Table, rules: StopRules) -> None:
    """Write the options into a blank table."""
    table.starting_lives = rules.lives
    table.king = rules.ranks
    table.cards = 4 * rules.ranks
    table.first_loses = rules.ties == "first_loses"


EVENTS = Events(*lives.EVENTS.kinds)
DEALT = EVENTS.add("deal", "The player is dealt a card.", private=True, seat=int, card=card)
CALLED = EVENTS.add("call", "A player says keep or swap.", seat=int, call=MOVES.__getitem__)
KING_SHOWN = EVENTS.add("stop", "A player shows a King, and stops the swap.", seat=int, card=card)
STOCK_KING = EVENTS.add("stock_king", "The dealer finds a King on the stock.", seat=int, card=card)
EXCHANGED = EVENTS.add("exchange", "The player's card changes.", private=True, seat=int, gave=card, got=card)
SHOWN = EVENTS.add("showdown", "A player shows his card: one event for each.", seat=int, card=card)
