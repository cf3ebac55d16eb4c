"""Stop's full state: what the mover observes, every hand, and the top of the stock."""

from trevite.common.types import Floats
from trevite.envs.engine.cards import rank
from trevite.envs.engine.compiled import rule
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import first_slot, widen
from trevite.envs.stop import observation
from trevite.envs.stop.observation import HEAD as SUMMARY_HEAD
from trevite.envs.stop.observation import SLOT as SUMMARY_SLOT
from trevite.envs.stop.observation import observe as summarise
from trevite.envs.stop.table import Table

LAYOUT = observation.LAYOUT.copy()
STOCK = LAYOUT.head("stock", "The rank on top of the stock / the King's.")
HOLDS = LAYOUT.slot("holds", "The rank held / the King's.")
KING = LAYOUT.slot("king", "1 for a player who holds a King.")
LOWEST = LAYOUT.slot("lowest", "1 for a player who holds the lowest rank at the table.")
HEAD, SLOT = LAYOUT.head_size, LAYOUT.slot_size


@rule
def observe(table: Table, seat: int, out: Floats) -> None:
    summarise(table, seat, out)
    widen(table, out, SUMMARY_HEAD, SUMMARY_SLOT, HEAD, SLOT)
    out[STOCK] = rank(table.stock) / table.king
    lowest = rank(table.card[first_slot(table, seat)])
    for other in range(table.players):
        if table.playing[other]:
            lowest = min(lowest, rank(table.card[other]))
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        at, held = HEAD + SLOT * slot, rank(table.card[player])
        out[at + HOLDS], out[at + KING], out[at + LOWEST] = (
            held / table.king,
            held == table.king,
            held == lowest,
        )
        player = table.after[player]


STATE = Observer(LAYOUT, observe)
