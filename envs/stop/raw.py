"""Stop's raw observation: the round in hand, and the showdown since the player's last call."""

from typing import Any

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import rank
from trevite.envs.engine.events import SHUFFLED
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import first_slot, widened
from trevite.envs.stop import observation
from trevite.envs.stop.table import CALLED, MAX_SEATS, SHOWN

LAYOUT = observation.LAYOUT.copy()
SHOWDOWN = LAYOUT.head("showdown", "1 if there has been a showdown since this player's last call.")
SHOWED = LAYOUT.slot("showed", "The rank shown in it, one-hot from 1 to 13.", size=13)
HAD_CALLED = LAYOUT.slot(
    "had_called", "The call before it, one-hot: keep, swap. Zeros if it was already observed.", size=2
)
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size

# The news, each by seat: 1 + the call of the round in hand, the same at the showdown, and the rank shown.
CALLS, LAST_CALLS, RANKS = (part * MAX_SEATS for part in range(3))


@rule
def witness(news: Any, kind: int, seat: int, value: int, _: int) -> None:
    """Note one public event in a seat's news."""
    if kind == CALLED:
        news[CALLS + seat] = 1 + value
    elif kind == SHOWN:
        news[RANKS + seat] = rank(value)
        news[LAST_CALLS + seat] = news[CALLS + seat]
    elif kind == SHUFFLED:
        for other in range(MAX_SEATS):
            news[CALLS + other] = 0


@rule
def observe_raw(table: Any, seat: int, features: Floats) -> None:
    """Write the features that come from the seat's news."""
    news = table.news[seat]
    player = first_slot(table, seat)
    features[SHOWDOWN] = news[RANKS + player] > 0
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        if news[RANKS + player]:
            features[start + SHOWED - 1 + news[RANKS + player]] = 1
        if news[LAST_CALLS + player]:
            features[start + HAD_CALLED - 1 + news[LAST_CALLS + player]] = 1
        player = table.after[player]


_observe = widened(observation.observe, observation.LAYOUT, LAYOUT, observe_raw)
RAW = Observer(LAYOUT, _observe, witness=witness, news=3 * MAX_SEATS)
