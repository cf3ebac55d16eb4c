"""Numbering things by 64-bit keys, and the key of an observation."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.types import Floats, Integers, Masks
from trevite.envs.engine.chance import keyed, scramble

Keys = NDArray[np.uint64]
MISSING = -1


@functools.lru_cache(maxsize=64)
def multipliers(count: int) -> Keys:
    """Odd numbers without a pattern, to hash a row by a dot product. Stored strategies depend on them."""
    return np.asarray(keyed(np.zeros(count, np.uint64), np.arange(count)) | np.uint64(1))


@rule
def observation_key(bits: Any, mask: Masks, weights: Keys) -> Any:
    """Of an observation, viewed as uint32, and its mask. Empty slots at its end change nothing."""
    key = np.uint64(0)
    for action in range(np.uint64(len(mask))):
        key += np.uint64(mask[action] != 0) * weights[action]
    rest = weights[len(mask) :]
    for place in range(np.uint64(len(bits))):
        word = np.uint64(bits[place])
        key += (word ^ word >> np.uint64(23)) * rest[place]  # a round number's low bits are all zero
    return scramble(key)


@kernel
def _write_keys(bits: Any, masks: Masks, weights: Keys, keys: Keys) -> None:
    for row in range(len(keys)):
        keys[row] = observation_key(bits[row], masks[row], weights)


def observation_keys(observations: Floats, masks: Masks) -> Keys:
    keys, weights = np.empty(len(masks), np.uint64), multipliers(masks.shape[1] + observations.shape[1])
    _write_keys(observations.view(np.uint32), masks, weights, keys)
    return keys


class Slots(NamedTuple):
    """A hash table of fixed size, for compiled code."""

    keys: Keys  # in the order of their numbers
    slots: NDArray[np.int32]  # 1 + a number, or 0
    used: Integers  # one number: how many keys there are


def empty_slots(room: int) -> Slots:
    room = 1 << room.bit_length()
    return Slots(np.empty(room, np.uint64), np.zeros(2 * room, np.int32), np.zeros(1, np.int64))


@rule
def number_of(table: Slots, key: Any, add: bool) -> int:
    """The number of a well-mixed `key`. One that is new gets the next number with `add`, or else MISSING."""
    wrap = np.uint64(len(table.slots) - 1)
    slot = key & wrap
    while table.slots[slot]:
        number = signed(table.slots[slot]) - 1
        if table.keys[np.uint64(number)] == key:
            return number
        slot = (slot + np.uint64(1)) & wrap
    if not add:
        return MISSING
    number = signed(table.used[0])
    table.keys[number], table.slots[slot], table.used[0] = key, number + 1, number + 1
    return number


@kernel
def _write_numbers(table: Slots, keys: Keys, add: bool, numbers: Any, firsts: Any) -> None:
    for row in range(len(keys)):
        before = table.used[0]
        numbers[row] = number_of(table, keys[row], add)
        firsts[row] = table.used[0] > before


class Index:
    """Numbers keys in the order in which they first come."""

    def __init__(self, keys: Keys | None = None) -> None:
        self._table = empty_slots(0)
        if keys is not None:
            self.add(keys)

    def __len__(self) -> int:
        return int(self._table.used[0])

    @property
    def keys(self) -> Keys:
        return self._table.keys[: len(self)]

    def add(self, keys: Keys) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """Each key's number, and whether it came here for the first time."""
        if len(self) + len(keys) > len(self._table.keys):
            known, self._table = self.keys, empty_slots(len(self) + len(keys))
            self._number(known, True)
        return self._number(keys, True)

    def find(self, keys: Keys) -> NDArray[np.int32]:
        """Each key's number, or MISSING."""
        return self._number(keys, False)[0]

    def _number(self, keys: Keys, add: bool) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.bool_)
        _write_numbers(self._table, np.require(keys, np.uint64, ["C", "W"]), add, numbers, firsts)
        return numbers, firsts
