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
    next_in_game = 0
    while not table.playing[next_in_game] and next_in_game + 1 < table.players:  # a table may be empty
        next_in_game += 1
    remaining = 0
    for seat in range(signed(table.players) - 1, -1, -1):
        table.after[seat] = next_in_game
        next_in_game = seat if table.playing[seat] else next_in_game
        remaining += table.playing[seat]
    table.remaining = remaining


@rule
def leave(table: Table, seat: int) -> None:
    """Take a player out for good. The game is over when one is left.

    If that one leaves too within the same step, all who left in the step share the last place.
    """
    if not table.playing[seat]:
        return
    note(table, OUT, seat)
    table.playing[seat] = False
    table.leavers |= np.uint64(1) << np.uint64(seat)  # type: ignore[assignment]
    link_seats(table)
    table.over = table.remaining <= 1


@rule
def _has_just_left(table: Table, seat: int) -> bool:
    return bool(table.leavers >> np.uint64(seat) & np.uint64(1))


@rule
def settle(table: Table, prize: float, rewards: Floats, terminated: Flags) -> None:
    """Pay those who just left and, if the game ends here, the rest.

    Each player who leaves forfeits `prize / (entrants - 1)`, and those who last longest share what the
    others forfeited. So a game's rewards sum to 0, and a player who is last alone gets `prize`.
    """
    table.over = table.over or table.steps >= table.max_steps
    forfeit = prize / (table.entrants - 1)
    nobody_is_left = table.remaining == 0
    finalists = signed(table.remaining)
    if nobody_is_left:
        for seat in range(table.players):
            finalists += _has_just_left(table, opaque(seat))
    for seat in range(table.players):
        left = _has_just_left(table, seat)
        if left and not nobody_is_left:
            rewards[seat] = -forfeit
            terminated[seat] = True
        elif left or (table.over and table.playing[seat]):
            rewards[seat] = forfeit * (signed(table.entrants) - finalists) / finalists
            terminated[seat] = table.remaining <= 1
    table.leavers = 0
    if table.over:
        last = signed(table.after[0]) if table.remaining == 1 else NOBODY
        note(table, ENDED, last, table.remaining > 1)
