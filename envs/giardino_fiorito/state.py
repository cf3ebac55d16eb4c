"""Giardino fiorito's full state: the bettor's summary, and the card to come."""

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import peek
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import widened
from trevite.envs.giardino_fiorito import observation
from trevite.envs.giardino_fiorito.table import SIDE, Table

LAYOUT = observation.LAYOUT.copy()
COMING = LAYOUT.head("coming", "The next card, one-hot: side 0, side 1, a pot card.", size=3)


@rule
def observe_state(table: Table, seat: int, features: Floats) -> None:
    """Write the features that no player may see."""
    if not table.over:
        features[COMING + SIDE[peek(table), table.flower]] = 1


STATE = Observer(LAYOUT, widened(observation.observe, observation.LAYOUT, LAYOUT, observe_state))
