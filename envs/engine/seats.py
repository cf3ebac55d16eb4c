"""Who is still in the game, and what each player is paid on leaving it."""

import numpy as np

from trevite.common.compute.jit import rule, signed
from trevite.common.compute.primitives import opaque
from trevite.common.types import Flags, Floats
from trevite.envs.engine.events import ENDED, NOBODY, OUT, note
from trevite.envs.engine.table import Table


@rule
def next_player(table: Table, seat: int) -> int:
    """The next seat that is still in the game. In a loop, it is quicker than `table.after[seat]`."""
    return opaque(table.after[seat])  # type: ignore[no-any-return]


@rule
def link_seats(table: Table) -> None:
    """Work out `after` and `remaining` from `playing`."""
    following = 0
    while not table.playing[following] and following + 1 < table.players:  # an undealt table is empty
        following += 1
    remaining = 0
    for seat in range(signed(table.players) - 1, -1, -1):
        table.after[seat] = following
        following = seat if table.playing[seat] else following
        remaining += table.playing[seat]
    table.remaining = remaining


@rule
def leave(table: Table, seat: int) -> None:
    """Take a player out for good. The game is over when one is left."""
    note(table, OUT, seat)
    table.playing[seat] = False
    table.leavers |= np.uint64(1) << np.uint64(seat)  # type: ignore[assignment]
    link_seats(table)
    table.over = table.remaining == 1


@rule
def settle(table: Table, prize: float, rewards: Floats, terminated: Flags) -> None:
    """Pay those who just left and, if the game ends here, the rest. The last player gets `prize`."""
    table.over = table.over or table.steps == table.max_steps
    forfeit = prize / (table.entrants - 1)
    for seat in range(table.players):
        if table.leavers >> np.uint64(seat) & np.uint64(1):
            rewards[seat] = -forfeit
            terminated[seat] = True
        elif table.over and table.playing[seat]:
            rewards[seat] = forfeit * (table.entrants - table.remaining) / table.remaining
            terminated[seat] = table.remaining == 1
    table.leavers = 0
    if table.over:
        note(table, ENDED, signed(table.after[0]) if table.remaining == 1 else NOBODY, table.remaining > 1)
