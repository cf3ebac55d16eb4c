"""Manaccia's raw observation: the window in hand, the last card shown, and who took the pile."""

from typing import Any

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import RE, rank
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import MAX_PLAYERS, first_slot, one_if, widened
from trevite.envs.manaccia import observation
from trevite.envs.manaccia.table import SEEN, SLAPPED, TAKEN

LAYOUT = observation.LAYOUT.copy()
SHOWN = LAYOUT.head("shown", "1 if a card has been shown since this player's last decision.")
MISSED = LAYOUT.head("missed", "1 if several have, which takes a wrong number. The last is observed.")
MATCHED = LAYOUT.head("matched", "1 if that card was a match.")
LAST_CARD = LAYOUT.head("last_card", "Its rank, one-hot from 1 to 10.", size=RE)
SHOWED = LAYOUT.slot("showed", "1 for the player who had turned it.")
HAD_SLAPPED = LAYOUT.slot("had_slapped", "1 for a player who slapped it.")
TOOK = LAYOUT.slot("took", "1 for the player who then took the pile.")
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size

SEVERAL, RANK, MATCH, TURNER, TAKER, SLAPS = range(6)  # the news: a seat is 1 + itself; slaps are by seat


@rule
def witness(news: Any, kind: int, seat: int, card: int, match: int) -> None:
    """Note one public event in a seat's news."""
    if kind == SEEN:
        news[SEVERAL] = news[RANK] > 0
        news[RANK] = rank(card)
        news[MATCH] = match
        news[TURNER] = 1 + seat
        for index in range(TAKER, len(news)):
            news[index] = 0
    elif kind == SLAPPED:
        news[SLAPS + seat] = 1
    elif kind == TAKEN:
        news[TAKER] = 1 + seat


@rule
def observe_raw(table: Any, seat: int, features: Floats) -> None:
    """Write the features that come from the seat's news."""
    news = table.news[seat]
    player = first_slot(table, seat)
    if not news[RANK]:
        return
    features[SHOWN] = features[LAST_CARD - 1 + news[RANK]] = 1
    features[MISSED] = news[SEVERAL]
    features[MATCHED] = news[MATCH]
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        features[start + SHOWED] = one_if(news[TURNER] == 1 + player)
        features[start + TOOK] = one_if(news[TAKER] == 1 + player)
        features[start + HAD_SLAPPED] = news[SLAPS + player]
        player = table.after[player]


_observe = widened(observation.observe, observation.LAYOUT, LAYOUT, observe_raw)
RAW = Observer(LAYOUT, _observe, witness=witness, news=SLAPS + MAX_PLAYERS)
