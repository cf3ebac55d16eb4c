"""Salta cavallo's full state: the summary, and the card to come."""

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import RE, peek, rank
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import widened
from trevite.envs.salta_cavallo import observation
from trevite.envs.salta_cavallo.table import Table

LAYOUT = observation.LAYOUT.copy()
COMING = LAYOUT.head("coming", "The rank of the next card, one-hot from 1 to 10.", size=RE)


@rule
def observe_state(table: Table, seat: int, features: Floats) -> None:
    """Write the features that no player may see."""
    if not table.over:
        features[COMING - 1 + rank(peek(table))] = 1


STATE = Observer(LAYOUT, widened(observation.observe, observation.LAYOUT, LAYOUT, observe_state))
