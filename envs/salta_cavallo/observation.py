"""What a Salta cavallo player observes: enough to forecast the game, since there is nothing to decide."""

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import ASSO, CAVALLO, FANTE, PACK, RE
from trevite.envs.engine.layout import Layout, first_slot, observe_standing, one_if
from trevite.envs.engine.lives import LIVES_UNIT, MOST_LIVES
from trevite.envs.salta_cavallo.table import Table

LAYOUT = Layout("lives")
UNSEEN = LAYOUT.head("unseen", "Unturned cards of rank Asso, Fante, Cavallo and Re, / 4.", size=4)
CARDS_LEFT = LAYOUT.head("cards_left", f"Unturned cards / {PACK}.")
LIVES = LAYOUT.slot(
    "lives", f"Lives / {LIVES_UNIT}. The dead keep their slots.", high=MOST_LIVES / LIVES_UNIT
)
DEALER = LAYOUT.slot("dealer", "1 for the dealer.")
CALLED = LAYOUT.slot("called", "1 for the player who gets the next card.")
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size


@rule
def observe(table: Table, seat: int, features: Floats) -> None:
    """Write what `seat` observes into `features`, which are zeros."""
    observe_standing(table, table.lives[seat], table.lives_in_play, features)
    for index, special in enumerate((ASSO, FANTE, CAVALLO, RE)):
        features[UNSEEN + index] = table.unseen[special] / 4
    features[CARDS_LEFT] = (PACK - table.drawn) / PACK
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        features[start + LIVES] = table.lives[player] * (1 / LIVES_UNIT)
        features[start + DEALER] = one_if(player == table.dealer)
        features[start + CALLED] = one_if(player == table.turn and not table.over)
        player = table.after[player]
