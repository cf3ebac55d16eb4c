"""A control variate: what each turned card does to a player's share of the lives, less the expected effect.

A share ends as 1 for the winner and 0 for the rest, so a result less these terms keeps its expected value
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
def add_luck(records: Records, actions: Integers, totals: NDArray[np.float64]) -> None:
    """Add the terms for the coming (tables, 1) `actions` to the (tables, players) `totals`."""
    for index in range(len(records)):
        table = records[index]
        if table.over:
            continue
        bettor = table.turn
        lives = signed(table.lives_in_play)
        side, extra = divmod(allowed(table, bettor, actions[index, 0]), MOST_STAKE)
        stake = extra + 1
        to_pot = surprise(table, POT)
        won = stake / lives * (surprise(table, side) - surprise(table, 1 - side))
        totals[index, bettor] += won - to_pot * stake / (lives - stake)
        totals[index, table.after[bettor]] -= won
        share_gain = to_pot * (1 / (lives - stake) - 1 / lives)  # lives that leave raise the others' shares
        for seat in range(table.players):
            totals[index, seat] += share_gain * table.lives[seat]
