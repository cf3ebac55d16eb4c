"""Stop's full state: what the mover observes, every hand, and the top of the stock."""

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import rank
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import first_slot, widened
from trevite.envs.stop import observation
from trevite.envs.stop.table import Table

LAYOUT = observation.LAYOUT.copy()
STOCK = LAYOUT.head("stock", "The rank on top of the stock / the King's.")
HOLDS = LAYOUT.slot("holds", "The rank held / the King's.")
KING = LAYOUT.slot("king", "1 for a player who holds a King.")
LOWEST = LAYOUT.slot("lowest", "1 for a player who holds the lowest rank at the table.")
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size


@rule
def observe_state(table: Table, seat: int, features: Floats) -> None:
    """Write the features that no player may see."""
    features[STOCK] = rank(table.stock) / table.king
    lowest = rank(table.card[first_slot(table, seat)])
    for other in range(table.players):
        if table.playing[other]:
            lowest = min(lowest, rank(table.card[other]))
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        held = rank(table.card[player])
        features[start + HOLDS] = held / table.king
        features[start + KING] = held == table.king
        features[start + LOWEST] = held == lowest
        player = table.after[player]


STATE = Observer(LAYOUT, widened(observation.observe, observation.LAYOUT, LAYOUT, observe_state))
