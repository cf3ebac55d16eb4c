"""A guess at each player's chance to win, from the lives alone."""

import numpy as np

from trevite.common.compute.jit import rule
from trevite.envs.engine.lives import MOST_LIVES
from trevite.envs.stop.table import Table

# By lives. A house rule may keep a player in the game who has none.
STRENGTH = np.arange(MOST_LIVES + 1).clip(0.5) ** 1.5


@rule
def prospects(table: Table, seat: int) -> float:
    """The seat's share of lives to the power of 1.5."""
    total = 0.0
    for player in range(table.players):
        total += STRENGTH[min(table.lives[player], MOST_LIVES)] * table.playing[player]
    return float(STRENGTH[min(table.lives[seat], MOST_LIVES)] / total)
