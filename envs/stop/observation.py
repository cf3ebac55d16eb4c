"""What a Stop player observes. It tells of this round alone, which keeps exact best responses tractable."""

import numpy as np

from trevite.common.compute.jit import rule
from trevite.common.compute.primitives import copy_floats
from trevite.common.types import Floats
from trevite.envs.engine.cards import rank
from trevite.envs.engine.layout import Layout, first_slot, observe_standing, one_hot, one_if
from trevite.envs.engine.lives import LIVES_UNIT, MAX_STARTING_LIVES
from trevite.envs.engine.seats import next_player
from trevite.envs.stop.table import CALLS, CALLS_UNIT, Table

LAYOUT = Layout("lives")
WAITING = LAYOUT.head("waiting", f"Players who have not called yet / {CALLS_UNIT}.", high=10)
KEEPS = LAYOUT.head("keeps", f"Calls of keep in this round / {CALLS_UNIT}.", high=10)
SWAPS = LAYOUT.head("swaps", f"Calls of swap in this round / {CALLS_UNIT}.", high=10)
STOPS = LAYOUT.head("stops", f"Calls of stop in this round / {CALLS_UNIT}.")
RUN = LAYOUT.head("run", f"Swaps since the last other call / {CALLS_UNIT}.", high=10)
GAVE_LESS = LAYOUT.head("gave_less", "1 if the card taken from this player is lower than the one he holds.")
CARD = LAYOUT.head("card", "The rank held, one-hot from 1 to 13.", size=13)
GAVE = LAYOUT.head("gave", "The rank that the previous player took, one-hot from 1 to 12, or zeros.", size=12)
LIVES = LAYOUT.slot("lives", f"Lives / {LIVES_UNIT}.", high=MAX_STARTING_LIVES / LIVES_UNIT)
DEALER = LAYOUT.slot("dealer", "1 for the dealer.")
CALL = LAYOUT.slot("call", "This round's call, one-hot: keep, swap, stop. Zeros before it.", size=3)
HEAD = LAYOUT.head_size
SLOT = LAYOUT.slot_size

PER_LIFE = np.float32(1 / LIVES_UNIT)
# DEALER and CALL as one row, by whether the player deals and by his call. Apart, they cost a tenth more.
FLAGS = np.array([[[deals, *called[1:]] for called in np.eye(len(CALLS))] for deals in (0, 1)], np.float32)


@rule
def observe(table: Table, seat: int, features: Floats) -> None:
    """Write what `seat` observes into `features`, which are zeros."""
    held = rank(table.card[seat])
    gave = rank(table.gave[seat])
    observe_standing(table, table.lives[seat], table.lives_in_play, features)
    features[WAITING], features[KEEPS], features[SWAPS], features[STOPS], features[RUN] = table.tally
    features[GAVE_LESS] = one_if(0 < gave < held)
    one_hot(features, CARD, held)
    one_hot(features, GAVE, gave)
    player = first_slot(table, seat)
    dealer = table.dealer
    for slot in range(min(table.remaining, table.slots)):
        start = np.uint16(HEAD + SLOT * slot)
        copy_floats(features, start + DEALER, FLAGS[np.uint8(player == dealer), table.call[player]])
        features[start + LIVES] = np.float32(table.lives[player]) * PER_LIFE
        player = next_player(table, player)
