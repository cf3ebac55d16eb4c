"""The luck of each turned card: what it does to a player's share of the lives, less what it was expected to.

A share ends as 1 for the winner and 0 for the rest, so a result without its luck keeps its expected value
and loses most of its variance.
"""

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.types import Integers, Records
from trevite.envs.engine.cards import peek
from trevite.envs.giardino_fiorito.rules import allowed
from trevite.envs.giardino_fiorito.table import MOST_STAKE, POT, SIDE, Table


@rule
def surprise(table: Table, side: int) -> float:
    """1 if the next card is on `side`, less the chance that it is."""
    unseen = signed(table.unseen[0]) + table.unseen[1] + table.unseen[POT]
    return float(signed(SIDE[peek(table), table.flower] == side) - table.unseen[side] / unseen)


@kernel
def add_luck(records: Records, actions: Integers, luck: NDArray[np.float64]) -> None:
    for i in range(len(records)):
        table = records[i]
        if table.over:
            continue
        bettor, lives = table.turn, signed(table.lives_in_play)
        side, extra = divmod(allowed(table, bettor, actions[i, 0]), MOST_STAKE)
        stake, to_pot = extra + 1, surprise(table, POT)
        won = stake / lives * (surprise(table, side) - surprise(table, 1 - side))
        luck[i, bettor] += won - to_pot * stake / (lives - stake)
        luck[i, table.after[bettor]] -= won
        dearer = to_pot * (1 / (lives - stake) - 1 / lives)  # lives that leave make the others worth more
        for seat in range(table.players):
            luck[i, seat] += dearer * table.lives[seat]
