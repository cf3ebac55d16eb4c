"""What a player of the toy observes."""

from alto_basso.table import Table
from trevite.envs.engine.cards import rank
from trevite.envs.engine.compiled import rule
from trevite.envs.engine.layout import Layout, first_slot, observe_standing
from trevite.envs.engine.lives import LIVES_UNIT, MOST_LIVES
from trevite.envs.engine.table import Floats

LAYOUT = Layout("lives")
SHOWN = LAYOUT.head("shown", "The rank shown, one-hot from 1 to 10.", size=10)
LIVES = LAYOUT.slot("lives", f"Lives / {LIVES_UNIT}.", high=MOST_LIVES / LIVES_UNIT)
HEAD, SLOT = LAYOUT.head_size, LAYOUT.slot_size


@rule
def observe(table: Table, seat: int, out: Floats) -> None:
    observe_standing(table, table.lives[seat], table.lives_in_play, out)
    out[SHOWN - 1 + rank(table.shown)] = 1
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        out[HEAD + SLOT * slot + LIVES] = table.lives[player] / LIVES_UNIT
        player = table.after[player]
