"""Salta cavallo's raw observation: the last card turned, and no unseen count."""

from typing import Any

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import RE, rank
from trevite.envs.engine.events import SHUFFLED
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import Layout, widened
from trevite.envs.salta_cavallo import observation
from trevite.envs.salta_cavallo.observation import SLOT, UNSEEN
from trevite.envs.salta_cavallo.table import TURNED

LAYOUT = Layout("lives")
LAST = LAYOUT.head("last_card", "The rank last turned, one-hot from 1 to 10. Zeros after a shuffle.", size=RE)
LAYOUT.slot_features = observation.LAYOUT.slot_features
LAYOUT.slot_size = SLOT
HEAD = LAYOUT.head_size


@rule
def witness(news: Any, kind: int, seat: int, card: int, _: int) -> None:
    """Note one public event in a seat's news."""
    if kind == TURNED:
        news[0] = rank(card)
    elif kind == SHUFFLED:
        news[0] = 0


@rule
def observe_raw(table: Any, seat: int, features: Floats) -> None:
    """Write the features that come from the seat's news."""
    for column in range(UNSEEN, HEAD):
        features[column] = column == LAST - 1 + table.news[seat, 0]


_observe = widened(observation.observe, observation.LAYOUT, LAYOUT, observe_raw)
RAW = Observer(LAYOUT, _observe, witness=witness)
