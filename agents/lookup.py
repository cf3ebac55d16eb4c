"""Numbering things by 64-bit hashes, and the hash of an observation."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.types import Flags, Floats, Integers, Masks
from trevite.envs.engine.chance import keyed, scramble

Keys = NDArray[np.uint64]
MISSING = -1


@functools.lru_cache(maxsize=64)
def multipliers(count: int) -> Keys:
    """Odd numbers without a pattern, to hash a row by a dot product. Stored strategies depend on them."""
    return np.asarray(keyed(np.zeros(count, np.uint64), np.arange(count)) | np.uint64(1))


@rule
def observation_key(bits: NDArray[np.uint32], mask: Masks, weights: Keys) -> Any:
    """The hash of an observation and its mask. Empty slots at the observation's end do not change it.

    :param bits: the observation's floats, viewed as integers
    :param weights: enough `multipliers` for both
    """
    key = np.uint64(0)
    for action in range(np.uint64(len(mask))):
        key += np.uint64(mask[action] != 0) * weights[action]
    feature_weights = weights[len(mask) :]
    for feature in range(np.uint64(len(bits))):
        word = np.uint64(bits[feature])
        key += (word ^ word >> np.uint64(23)) * feature_weights[feature]  # a round number's low bits are zero
    return scramble(key)


@kernel
def _write_keys(bits: NDArray[np.uint32], masks: Masks, weights: Keys, keys: Keys) -> None:
    for row in range(len(keys)):
        keys[row] = observation_key(bits[row], masks[row], weights)


def observation_keys(observations: Floats, masks: Masks) -> Keys:
    """`observation_key` for contiguous observations (n, size) and masks (n, actions)."""
    keys = np.empty(len(masks), np.uint64)
    weights = multipliers(masks.shape[1] + observations.shape[1])
    _write_keys(observations.view(np.uint32), masks, weights, keys)
    return keys


class HashTable(NamedTuple):
    """A table with linear probing and a fixed capacity, for compiled code. It numbers its keys from 0."""

    keys: Keys  # by number
    slots: NDArray[np.int32]  # 1 + a number, or 0 for an empty slot
    size: Integers  # one element: how many keys there are


def empty_hash_table(capacity: int) -> HashTable:
    """For at least `capacity` keys."""
    capacity = 1 << max(capacity - 1, 0).bit_length()
    return HashTable(np.empty(capacity, np.uint64), np.zeros(2 * capacity, np.int32), np.zeros(1, np.int64))


@rule
def number_of(table: HashTable, key: Any, add: bool) -> int:
    """The number of a well-mixed `key`. One that is new gets the next number with `add`, or else MISSING."""
    last_slot = np.uint64(len(table.slots) - 1)
    slot = key & last_slot
    while table.slots[slot]:
        number = signed(table.slots[slot]) - 1
        if table.keys[np.uint64(number)] == key:
            return number
        slot = (slot + np.uint64(1)) & last_slot
    if not add:
        return MISSING
    number = signed(table.size[0])
    table.keys[number] = key
    table.slots[slot] = number + 1
    table.size[0] = number + 1
    return number


class Numbered(NamedTuple):
    """By key that was given."""

    numbers: NDArray[np.int32]
    is_new: Flags  # it came there for the first time


@kernel
def _write_numbers(table: HashTable, keys: Keys, add: bool, numbered: Numbered) -> None:
    for row in range(len(keys)):
        count_before = table.size[0]
        numbered.numbers[row] = number_of(table, keys[row], add)
        numbered.is_new[row] = table.size[0] > count_before


class Index:
    """Numbers keys in the order in which they first come. It is a `HashTable` that grows."""

    def __init__(self, keys: Keys | None = None) -> None:
        self._table = empty_hash_table(1)
        if keys is not None:
            self.add(keys)

    def __len__(self) -> int:
        return int(self._table.size[0])

    @property
    def keys(self) -> Keys:
        """By number."""
        return self._table.keys[: len(self)]

    def add(self, keys: Keys) -> Numbered:
        """Give the new ones among `keys` the next numbers."""
        if len(self) + len(keys) > len(self._table.keys):
            known = self.keys
            self._table = empty_hash_table(len(known) + len(keys))
            self._number(known, add=True)
        return self._number(keys, add=True)

    def find(self, keys: Keys) -> NDArray[np.int32]:
        """Each key's number, or MISSING."""
        return self._number(keys, add=False).numbers

    def _number(self, keys: Keys, add: bool) -> Numbered:
        numbered = Numbered(np.empty(len(keys), np.int32), np.empty(len(keys), np.bool_))
        _write_numbers(self._table, np.require(keys, np.uint64, ["C", "W"]), add, numbered)
        return numbered
