"""Giardino fiorito's flowers, table and events."""

from typing import Annotated, Literal, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

from trevite.envs.engine import lives
from trevite.envs.engine.cards import CODES, PACK, SUITS
from trevite.envs.engine.events import Events, card
from trevite.envs.engine.table import Byte, Flag, SeatBytes

Flower = Literal["margherite", "rose", "girasoli", "begonie"]
FLOWERS: tuple[str, ...] = get_args(Flower)
SIDE_NAMES = (
    ("sotto", "sopra"),
    ("dispari", "pari"),
    ("spastoni", "copporo"),
    ("cinque con l'asso", "cinque col re"),
)
POT = 2  # the "side" of the two cards that nobody can name
SET_ASIDE = 5
MOST_STAKE = 3
SIDE_CARDS = 19
POT_CARDS = 2
MOVES = tuple(f"side {side}, stake {stake}" for side in range(2) for stake in range(1, MOST_STAKE + 1))


def _sides(code: int) -> tuple[int, ...]:
    """For each flower, the side that the card is on."""
    rank = code // 4
    suit = SUITS[code % 4]
    if code in (CODES["1B"], CODES["10D"]):
        return (POT,) * len(FLOWERS)
    return rank > 5, rank % 2 == 0, suit in "CD", rank in (4, 5, 6, 9, 10)


SIDE = np.array([_sides(code) for code in range(4 + PACK)], np.uint8)  # by card, then flower


class Table(lives.LivesTable, Protocol):
    """A game of Giardino fiorito in progress."""

    flower: Byte
    reshuffled: Flag  # the flower's 35 cards ran out before everyone had bet
    unseen: Annotated[NDArray[np.uint8], np.uint8, 3]  # on side 0, on side 1, and pot cards
    yet_to_bet: SeatBytes


def name_move(table: Table, action: int) -> str:
    """An action as a player would say it in this flower, such as "sopra 2"."""
    return f"{SIDE_NAMES[table.flower][action // MOST_STAKE]} {action % MOST_STAKE + 1}"


EVENTS = Events(*lives.EVENTS.kinds)
BLOOMED = EVENTS.add("flower", "A flower begins.", flower=FLOWERS.__getitem__)
BET = EVENTS.add("bet", "A player bets against the next living one.", seat=int, side=int, stake=int)
TURNED = EVENTS.add(
    "card",
    "The card is turned. `side` is null for the two pot cards.",
    seat=int,
    card=card,
    side=(0, 1, None).__getitem__,
)
