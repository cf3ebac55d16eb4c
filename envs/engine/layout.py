"""The named layout of an observation: a fixed head, then one slot for each player in the game."""

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from trevite.common.compute.jit import nothing, rule, signed
from trevite.common.compute.primitives import copy_floats
from trevite.common.types import Floats
from trevite.envs.engine.table import Table

MAX_PLAYERS = 64
PLAYERS, FAIR_SHARE, STANDING = range(3)  # every game's head begins with these
PLAYERS_UNIT = 10
ONE = np.float32(1)  # the total where nobody holds anything
ZERO_ONE = np.array([0, 1], np.float32)
_COUNTS = np.arange(MAX_PLAYERS + 1, dtype=np.float32)
PLAYERS_AND_SHARE = np.stack([_COUNTS * np.float32(1 / PLAYERS_UNIT), 1 / _COUNTS.clip(1)], axis=1)

Observe = Callable[[Any, int, Floats], None]  # a rule: (table, seat, a zeroed observation)


@dataclass(frozen=True)
class Feature:
    """A named run of numbers in an observation."""

    name: str
    meaning: str
    offset: int  # in the head, or within a slot
    size: int
    low: float
    high: float


class Layout:
    """The features of an observation, in order: a fixed head, then one slot for each player in the game.

    It begins with the three features that `observe_standing` writes.

    :param holding: what decides who stays in longest, such as "lives"
    """

    def __init__(self, holding: str) -> None:
        self.head_features: list[Feature] = []
        self.slot_features: list[Feature] = []
        self.head_size = 0
        self.slot_size = 0
        self.head("players", f"Players in the game / {PLAYERS_UNIT}.", high=MAX_PLAYERS / PLAYERS_UNIT + 0.1)
        self.head("fair_share", "1 / players in the game.")
        self.head("standing", f"Own {holding} / the average of the players in the game.", high=MAX_PLAYERS)

    def head(self, name: str, meaning: str, size: int = 1, low: float = 0, high: float = 1) -> int:
        """Declare the head's next feature, of `size` numbers from `low` to `high`, and return its offset."""
        self.head_features.append(Feature(name, meaning, self.head_size, size, low, high))
        self.head_size += size
        return self.head_features[-1].offset

    def slot(self, name: str, meaning: str, size: int = 1, low: float = 0, high: float = 1) -> int:
        """Declare the next feature of every slot, and return its offset within a slot."""
        self.slot_features.append(Feature(name, meaning, self.slot_size, size, low, high))
        self.slot_size += size
        return self.slot_features[-1].offset

    def copy(self) -> "Layout":
        """The same features, to declare more after. `widened` spreads an observation over them."""
        return copy.deepcopy(self)

    def size(self, slots: int) -> int:
        """The length of an observation with so many slots."""
        return self.head_size + slots * self.slot_size

    def slots_in(self, size: int) -> int:
        """The reverse of `size`. It is negative if no observation has that length."""
        slots, odd = divmod(size - self.head_size, self.slot_size)
        return -1 if odd else slots

    def columns(self, names: Collection[str], slots: int) -> list[int]:
        """Where the features of these names lie, in the head and in each slot."""
        features = self.head_features + slots * self.slot_features
        by_column = [feature.name for feature in features for _ in range(feature.size)]
        return [column for column, name in enumerate(by_column) if name in names]

    @property
    def names(self) -> list[str]:
        """The features' names: the head's, then a slot's."""
        return [feature.name for feature in self.head_features + self.slot_features]

    def bounds(self, slots: int) -> tuple[Floats, Floats]:
        """The lowest and the highest value of each number in an observation."""
        features = self.head_features + slots * self.slot_features
        low, high = np.array(
            [(feature.low, feature.high) for feature in features for _ in range(feature.size)], np.float32
        ).T
        return low, high

    def describe(self) -> dict[str, list[dict[str, object]]]:
        """The layout as JSON."""
        return {
            "head": [vars(feature).copy() for feature in self.head_features],
            "slot": [vars(feature).copy() for feature in self.slot_features],
        }


@rule
def one_if(flag: bool) -> float:
    """`flag` as a float. A plain conversion compiles to a branch, which chance makes the CPU mispredict."""
    return ZERO_ONE[np.uint8(flag)]  # type: ignore[no-any-return]


@rule
def one_hot(features: Floats, feature: int, number: int) -> None:
    """Mark `number`, counted from 1, in the feature at that offset. For 0, the feature stays zeros."""
    features[feature - 1 + max(signed(number), 1)] = one_if(number > 0)


@rule
def observe_standing(table: Table, held: float, total: float, features: Floats) -> None:
    """Write the features that all games share, from what the seat and the whole table hold."""
    remaining = table.remaining
    copy_floats(features, PLAYERS, PLAYERS_AND_SHARE[remaining])
    features[STANDING] = np.float32(held) * np.float32(remaining) / (np.float32(total) or ONE)


@rule
def first_slot(table: Table, seat: int) -> int:
    """The seat in slot 0: the observer, or the next player if the observer is out."""
    return np.uint8(seat) if table.playing[seat] else table.after[seat]  # type: ignore[return-value]


def widened(observe: Observe, short: Layout, long: Layout, add: Observe = nothing) -> Observe:
    """A rule that spreads what `observe` writes in `short` over a `long` layout. `add` writes the rest."""
    short_head = short.head_size
    short_slot = short.slot_size
    long_head = long.head_size
    long_slot = long.slot_size

    @rule
    def observe_wider(table: Table, seat: int, features: Floats) -> None:
        observe(table, seat, features)
        # From the back, so that no feature is overwritten before it has moved.
        for slot in range(signed(min(table.remaining, table.slots)) - 1, -1, -1):
            for offset in range(short_slot - 1, -1, -1):
                source = short_head + short_slot * slot + offset
                value = features[source]
                features[source] = 0
                features[long_head + long_slot * slot + offset] = value
        add(table, seat, features)

    return observe_wider


def players_in(observations: Floats) -> Floats:
    """How many players are in the game, for each row."""
    return np.rint(observations[:, PLAYERS] * PLAYERS_UNIT)
