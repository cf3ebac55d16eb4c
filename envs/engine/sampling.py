"""Turning an agent's probabilities into moves, and checking a batch of moves."""

from typing import Any

import numpy as np

from trevite.common.errors import InputError
from trevite.common.types import Floats, Integers, Masks
from trevite.envs.engine.chance import move_uniform
from trevite.envs.engine.compiled import kernel

UNUSABLE = -1


@kernel
def _sample(chances: Floats, masks: Masks, seed: Any, keys: Integers, actions: Integers) -> None:
    for row in range(len(actions)):
        total = np.float64(0)
        for action in range(masks.shape[1]):
            chance = chances[row, action]
            total += (chance * masks[row, action]) if chance >= 0 else np.nan
        point = total * move_uniform(seed, keys[row, 0], keys[row, 1], keys[row, 2])
        chosen, reached = 0, np.float64(0)
        for action in range(masks.shape[1] - 1):
            reached += chances[row, action] * masks[row, action]
            chosen += reached <= point
        actions[row] = chosen if 0 < total < np.inf else UNUSABLE


def sample_moves(probabilities: Any, masks: Masks, seed: int, keys: Integers) -> Integers:
    """One legal action a row. Each row of `keys` is (game, step, seat), which fixes its draw."""
    chances = np.ascontiguousarray(probabilities, np.float32)
    if chances.shape != masks.shape:
        raise InputError(f"the agent gave probabilities of shape {chances.shape}, not {masks.shape}")
    actions = np.empty(len(masks), np.int64)
    _sample(chances, masks, np.uint64(seed), keys, actions)
    if len(actions) and actions.min() == UNUSABLE:
        row = actions.argmin()
        raise InputError(
            f"the agent gave the probabilities {chances[row].tolist()} for the mask {masks[row].tolist()}: "
            "they must be finite, not negative, and not all on illegal actions"
        )
    return actions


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


@kernel
def fill_keys(rows: Integers, game_index: Integers, steps: Any, seats: Integers, keys: Integers) -> None:
    """The keys for `sample_moves`, for flat rows of a batch."""
    movers = seats.shape[1]
    for place in range(len(rows)):
        table = rows[place] // movers if movers > 1 else rows[place]
        keys[place, 0] = game_index[table]
        keys[place, 1] = steps[table]
        keys[place, 2] = seats[table, rows[place] - table * movers]
