"""A guess at each player's chance to win, from the lives alone."""

import numpy as np

from trevite.common.compute.jit import rule
from trevite.envs.engine.lives import MAX_STARTING_LIVES
from trevite.envs.stop.table import MAX_SEATS, Table

# The powers are those that best told the winner of 20,000 games among copies of `expert`: 1.9 with 3 players
# left, and 2.5 with 19. A house rule may keep a player in the game who has no life.
POWERS = 1.6 + 0.21 * np.sqrt(np.arange(MAX_SEATS + 1))
MAX_LIVES = 2 * MAX_STARTING_LIVES
STRENGTH = np.arange(MAX_LIVES + 1).clip(0.5) ** POWERS[:, None]  # by players left, then by lives


@rule
def prospects(table: Table, seat: int) -> float:
    """The seat's share of the table's strength, which is a power of each player's lives."""
    strength = STRENGTH[table.remaining]
    total = 0.0
    for player in range(table.players):
        total += strength[min(table.lives[player], MAX_LIVES)] * table.playing[player]
    return float(strength[min(table.lives[seat], MAX_LIVES)] / total)
