"""Manaccia's full state: one player's observation, the open card, and all that the others have and do."""

from trevite.common.compute.jit import rule
from trevite.common.types import Floats
from trevite.envs.engine.cards import RE, rank
from trevite.envs.engine.game import Observer
from trevite.envs.engine.layout import first_slot, widened
from trevite.envs.manaccia import observation
from trevite.envs.manaccia.observation import CLIP
from trevite.envs.manaccia.table import Table

DEPTH = 3  # cards on top of each stack
EVIDENCE_UNIT = 4

LAYOUT = observation.LAYOUT.copy()
OPEN = LAYOUT.head("open_card", f"The rank on top of the pile / {RE}.")
MATCH = LAYOUT.head("match", "1 if it matches the count.")
HAS_SLAPPED = LAYOUT.slot("has_slapped", "1 for a player who has slapped in this window.")
BOUND = CLIP / EVIDENCE_UNIT
HAS_SEEN = LAYOUT.slot("has_seen", f"The sum of his glimpses / {EVIDENCE_UNIT}.", low=-BOUND, high=BOUND)
COMING = LAYOUT.slot("coming", f"The ranks of his next {DEPTH} cards / {RE}.", size=DEPTH)
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size


@rule
def observe_state(table: Table, seat: int, features: Floats) -> None:
    """Write the features that no player may see."""
    if table.pile:
        shown = rank(table.deck[table.pile_last])
        features[OPEN] = shown / RE
        features[MATCH] = shown == table.count
    player = first_slot(table, seat)
    for slot in range(min(table.remaining, table.slots)):
        start = HEAD + SLOT * slot
        position = table.top[player]
        features[start + HAS_SLAPPED] = table.slapped[player] > 0
        features[start + HAS_SEEN] = min(max(table.evidence[player] / EVIDENCE_UNIT, -BOUND), BOUND)
        for depth in range(min(DEPTH, table.stack[player])):
            features[start + COMING + depth] = rank(table.deck[position]) / RE
            position = table.under[position]
        player = table.after[player]


STATE = Observer(LAYOUT, widened(observation.observe, observation.LAYOUT, LAYOUT, observe_state))
