"""Cards and the deck. A card is the byte 4 * rank + suit, and 0 is no card."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from trevite.common.compute.jit import rule, signed
from trevite.common.compute.primitives import opaque
from trevite.common.errors import FieldError, brief
from trevite.envs.engine.chance import GOLDEN, below, scaled, scramble
from trevite.envs.engine.table import Table

#: The letters of the suits: denari, coppe, spade and bastoni.
SUITS = "DCSB"
#: The rank of the ace.
ASSO = 1
#: The rank of the knave.
FANTE = 8
#: The rank of the knight.
CAVALLO = 9
#: The rank of the king.
RE = 10
#: The cards in an Italian pack.
PACK = 40
#: The code of no card.
NO_CARD = 0
CODES = {f"{rank}{suit}": 4 * rank + SUITS.index(suit) for rank in range(1, 14) for suit in SUITS}
NAMES = {code: name for name, code in CODES.items()}


def _card_name(name: str) -> str:
    if name.upper() not in CODES:
        raise ValueError(f"{brief(name)} is no card: write the rank, then D, C, S or B, as in '10D'")
    return name.upper()


#: In a Pydantic model, a card by its name, such as "10D".
CardName = Annotated[
    str, Field(json_schema_extra={"pattern": "^(1[0-3]|[1-9])[DCSBdcsb]$"}), AfterValidator(_card_name)
]


@rule
def rank(card: Any) -> Any:
    """The card's rank, from 1."""
    return card >> np.uint8(2)


@rule
def suit(card: Any) -> Any:
    """The card's index in `SUITS`: 0 denari, 1 coppe, 2 spade, 3 bastoni."""
    return card & np.uint8(3)


@rule
def new_deck(table: Table, pack: int) -> None:
    """Fill the deck with packs of `pack` cards in order, so that no game depends on the one before."""
    for first in range(0, table.cards, pack):
        for offset in range(pack):
            table.deck[opaque(first + offset)] = 4 + offset
    shuffle(table)


@rule
def shuffle(table: Table) -> None:
    """Gather the cards. The mixing is left to `draw`, since most of a deck is never seen."""
    table.drawn = 0
    table.stacked = 0


@rule
def _pick(table: Table) -> Any:
    """The position in the deck of the next card to be drawn."""
    top = table.drawn
    return top + below(table, table.cards - top) if top >= table.stacked else np.uint64(top)


@rule
def peek(table: Table) -> Any:
    """The card that `draw` will give next."""
    rng = table.rng
    card = table.deck[_pick(table)]
    table.rng = rng
    return card


@rule
def draw(table: Table) -> Any:
    """Take a card from the deck, by one step of a Fisher-Yates shuffle, and return it."""
    top = table.drawn
    pick = _pick(table)
    card = table.deck[pick]
    table.deck[pick] = table.deck[top]
    table.deck[top] = card
    table.drawn = top + 1
    return card


@rule
def draw_among(table: Table, ranks: int) -> Any:
    """`draw` a card whose rank has its bit set in `ranks`. The deck must hold one."""
    for _ in range(10_000):  # ample for one card in 64, and no endless loop without one
        card = draw(table)
        if ranks >> signed(rank(card)) & 1:
            return card
        table.drawn -= 1
    return draw(table)


@rule
def deal_round(table: Any, hands: Any) -> None:
    """`draw` a card into `hands` for each player, the dealer last. The generator stays in a register."""
    rng = table.rng
    top = np.uint64(table.drawn)
    seat = table.dealer
    cards = table.cards
    stacked = table.stacked
    for _ in range(table.remaining):
        seat = opaque(table.after[seat])
        pick = top
        if top >= stacked:
            rng += GOLDEN
            pick += scaled(scramble(rng), cards - top)
        card = table.deck[pick]
        table.deck[pick] = table.deck[top]
        table.deck[top] = card
        hands[seat] = card
        top += np.uint64(1)
    table.rng = rng
    table.drawn = top


def checked_cards(field: str, names: Sequence[str], table: Table) -> list[int]:
    """The codes of `names`, refused if the table's deck does not hold them all."""
    codes = [CODES[name] for name in names]
    stock = Counter(table.deck[: table.cards].tolist())
    for code, times in Counter(codes).items():
        if code not in stock:
            raise FieldError(field, f"{NAMES[code]} is not in this game's deck")
        if times > stock[code]:
            raise FieldError(field, f"{NAMES[code]} appears {times} times, and the deck has {stock[code]}")
    return codes


def cards_besides(table: Table, codes: Sequence[int]) -> list[int]:
    """The deck in order, less `codes`."""
    return sorted((Counter(table.deck[: table.cards].tolist()) - Counter(codes)).elements())


def stack_deck(table: Table, codes: Sequence[int]) -> None:
    """Put `codes` on top of the deck, first card first. The rest stay random."""
    if codes:  # or a set-up that names no card would change the seed's game
        table.deck[: table.cards] = [*codes, *cards_besides(table, codes)]
    table.stacked = len(codes)


def card_names(codes: Any) -> list[str]:
    """The names of an array of cards."""
    return [NAMES[code] for code in codes.tolist()]
