"""Turning an agent's probabilities into moves, and checking a batch of moves."""

from typing import Any

import numpy as np

from trevite.common.errors import InputError
from trevite.common.types import Flags, Floats, Integers, Masks, Records
from trevite.envs.engine.chance import move_uniform
from trevite.envs.engine.compiled import kernel, rule

UNUSABLE = -1
SEAT_BITS = 6  # a row names a seat at a table, as table << SEAT_BITS | seat
SEAT_MASK = (1 << SEAT_BITS) - 1
EXPONENT = np.uint32(0x7F800000)  # of a float32; all ones in NaN and infinity


@rule
def _draw(probabilities: Floats, mask: Masks, uniform: float) -> int:
    total = np.float64(0)
    for action in range(len(mask)):
        total += (probabilities[action] * mask[action]) if probabilities[action] >= 0 else np.nan
    chosen, reached = 0, np.float64(0)
    for action in range(len(mask) - 1):
        reached += probabilities[action] * mask[action]
        chosen += reached <= total * uniform
    return chosen if 0 < total < np.inf else UNUSABLE


@kernel
def _sample(probabilities: Floats, masks: Masks, seed: Any, keys: Integers, actions: Integers) -> int:
    for row in range(len(actions)):
        uniform = move_uniform(seed, keys[row, 0], keys[row, 1], keys[row, 2])
        actions[row] = _draw(probabilities[row], masks[row], uniform)
        if actions[row] == UNUSABLE:
            return row
    return -1


@kernel
def _sample_rows(
    probabilities: Floats,
    masks: Masks,
    records: Records,
    seeds: Any,
    games: Integers,
    rows: Integers,
    actions: Integers,
) -> int:
    for row in range(len(rows)):
        table, seat = np.uint64(rows[row] >> SEAT_BITS), rows[row] & SEAT_MASK
        uniform = move_uniform(seeds[table], games[table], records[table].steps, seat)
        action = actions[table, seat * (actions.shape[1] > 1)] = _draw(
            probabilities[row], masks[row], uniform
        )
        if action == UNUSABLE:
            return row
    return -1


def sample_rows(probabilities: Any, masks: Masks, *where: Any) -> None:
    """Draw a legal move for each row, into the (tables, movers) actions. `where` is as in `_sample_rows`."""
    _checked(_sample_rows, probabilities, masks, where)


def sample_moves(probabilities: Any, masks: Masks, seed: int, keys: Integers) -> Integers:
    """The same moves away from the tables. Each row of `keys` is (game, step, seat), which fixes its draw."""
    actions = np.empty(len(masks), np.int64)
    _checked(_sample, probabilities, masks, (np.uint64(seed), keys, actions))
    return actions


def _checked(sample: Any, probabilities: Any, masks: Masks, where: tuple[Any, ...]) -> None:
    given = np.ascontiguousarray(probabilities, np.float32)
    if given.shape != masks.shape:
        raise InputError(f"the agent gave probabilities of shape {given.shape}, not {masks.shape}")
    if (row := sample(given, masks, *where)) >= 0:
        raise InputError(
            f"the agent gave the probabilities {given[row].tolist()} for the mask {masks[row].tolist()}: "
            "they must be finite, not negative, and not all on illegal actions"
        )


@kernel
def newly_dealt(records: Records, chosen: Flags, tables: Integers) -> int:
    """List the `chosen` tables whose game has had no step yet, and count them."""
    found = 0
    for table in range(len(records)):
        tables[found] = table
        found += chosen[table] & (records[table].steps == 0) & (not records[table].over)
    return found


@kernel
def _highest_exponent(bits: Any) -> Any:
    highest = np.uint32(0)
    for place in range(len(bits)):
        highest = max(highest, np.uint32(bits[place] & EXPONENT))
    return highest


def all_finite(values: Floats) -> bool:
    """For a contiguous array. It takes a fraction of the time of NumPy's test, and no memory."""
    return bool(_highest_exponent(values.reshape(-1).view(np.uint32)) != EXPONENT)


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
