"""Turning an agent's probabilities into moves, and checking a batch of moves."""

from typing import Any

import numpy as np

from trevite.common.compute.jit import Constant, kernel, rule, signed
from trevite.common.compute.primitives import opaque
from trevite.common.errors import InputError
from trevite.common.types import Floats, Integers, Masks, Records
from trevite.envs.engine.chance import move_uniform

UNUSABLE = -1
SEAT_BITS = 6  # a row names a seat at a table, as table << SEAT_BITS | seat
SEAT_MASK = (1 << SEAT_BITS) - 1


@rule
def draw_action(probabilities: Floats, mask: Masks, choices: int, uniform: float) -> int:
    """Inverse transform sampling: the legal action at `uniform` in the cumulative sum, or else UNUSABLE."""
    total = np.float64(0)
    negative = False
    for action in range(choices):
        total += probabilities[action] * mask[action]
        negative |= probabilities[action] < 0
    chosen = 0
    reached = np.float64(0)
    for action in range(choices - 1):
        reached += probabilities[action] * mask[action]
        chosen += reached <= total * uniform
    return chosen if 0 < total < np.inf and not negative else UNUSABLE


@kernel
def draw_rows(
    choices: Constant,
    probabilities: Floats,
    masks: Masks,
    records: Records,
    seeds: Any,
    games: Integers,
    rows: Integers,
    actions: Integers,
) -> int:
    """Draw a legal move for each row. Returns the first row whose probabilities are unusable, or -1.

    :param probabilities: (rows, actions), as are the `masks`
    :param seeds: (tables,), as are the numbers of their `games`
    :param rows: the seat and table of each
    :param actions: (tables, movers), where the moves are written
    """
    for row in range(np.uint64(len(rows))):
        table = np.uint64(rows[row] >> SEAT_BITS)
        seat = rows[row] & SEAT_MASK
        possible = 0
        uniform = 0.5  # with one possible move, any number draws it
        for action in range(len(choices)):
            possible += probabilities[row, action] != 0
        if opaque(possible) > 1:
            uniform = move_uniform(seeds[table], games[table], records[table].steps, seat)
        action = draw_action(probabilities[row], masks[row], len(choices), uniform)
        if action == UNUSABLE:
            return signed(row)
        actions[table, seat * (actions.shape[1] > 1)] = action
    return -1


def checked_probabilities(name: str, probabilities: Any, masks: Masks, dtype: type = np.float32) -> Any:
    """What the agent called `name` gave, as a kernel may read it."""
    try:
        checked: Any = np.ascontiguousarray(probabilities, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: {error}") from None
    if checked.shape != masks.shape:
        raise InputError(f"{name}: the agent gave probabilities of shape {checked.shape}, not {masks.shape}")
    return checked


def unusable(name: str, probabilities: Floats, mask: Masks) -> InputError:
    """The error for a row of probabilities from which no action can be drawn."""
    return InputError(
        f"{name}: the agent gave the probabilities {probabilities.tolist()} for the mask {mask.tolist()}: "
        "they must be finite, not negative, and not all on illegal actions"
    )


@kernel
def all_below(actions: Integers, choices: int) -> bool:
    """Whether every action is in the space. This takes a fraction of the time of NumPy's `max`."""
    signs = 0
    for row in range(len(actions)):
        signs |= actions[row] | (choices - 1 - actions[row])
    return signs >= 0


@kernel
def faulty_actions(actions: Integers, masks: Masks, seats: Integers) -> tuple[int, int]:
    """Among flat rows that have a mover, how many actions are outside the space, and how many masked."""
    outside = masked = 0
    for row in range(len(actions)):
        action = np.uint64(actions[row])
        if seats[row] < 0:
            continue
        if action >= np.uint64(masks.shape[1]):
            outside += 1
        else:
            masked += masks[row, action] == 0
    return outside, masked
