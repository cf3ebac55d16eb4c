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
ZERO_ONE = np.array([0, 1], np.float32)
_COUNTS = np.arange(MAX_PLAYERS + 1, dtype=np.float32)
PLAYERS_AND_SHARE = np.stack([_COUNTS * np.float32(1 / PLAYERS_UNIT), 1 / _COUNTS.clip(1)], axis=1)

Observe = Callable[[Any, int, Floats], None]  # a rule: (table, seat, a zeroed observation)


@dataclass(frozen=True)
class Feature:
    name: str
    meaning: str
    offset: int  # in the head, or within a slot
    size: int
    low: float
    high: float


class Layout:
    """Declares the features in order. Each declaration returns the feature's offset."""

    def __init__(self, holding: str) -> None:
        """`holding` is what decides who stays in longest, such as "lives"."""
        self.head_features: list[Feature] = []
        self.slot_features: list[Feature] = []
        self.head_size = self.slot_size = 0
        self.head("players", f"Players in the game / {PLAYERS_UNIT}.", high=MAX_PLAYERS / PLAYERS_UNIT + 0.1)
        self.head("fair_share", "1 / players in the game.")
        self.head("standing", f"Own {holding} / the average of the players in the game.", high=MAX_PLAYERS)

    def head(self, name: str, meaning: str, size: int = 1, low: float = 0, high: float = 1) -> int:
        self.head_features.append(Feature(name, meaning, self.head_size, size, low, high))
        self.head_size += size
        return self.head_features[-1].offset

    def slot(self, name: str, meaning: str, size: int = 1, low: float = 0, high: float = 1) -> int:
        self.slot_features.append(Feature(name, meaning, self.slot_size, size, low, high))
        self.slot_size += size
        return self.slot_features[-1].offset

    def copy(self) -> "Layout":
        """The same features, to declare more after. `widened` makes room for those."""
        return copy.deepcopy(self)

    def size(self, slots: int) -> int:
        return self.head_size + slots * self.slot_size

    def slots_in(self, size: int) -> int:
        """The reverse of `size`. It is negative if no observation has that length."""
        slots, odd = divmod(size - self.head_size, self.slot_size)
        return -1 if odd else slots

    def columns(self, names: Collection[str], slots: int) -> list[int]:
        """Where the features of these names lie, in the head and in each slot."""
        features = self.head_features + slots * self.slot_features
        every = [feature.name for feature in features for _ in range(feature.size)]
        return [column for column, name in enumerate(every) if name in names]

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.head_features + self.slot_features]

    def bounds(self, slots: int) -> tuple[Floats, Floats]:
        features = self.head_features + slots * self.slot_features
        low, high = np.array([(f.low, f.high) for f in features for _ in range(f.size)], np.float32).T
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
def one_hot(out: Floats, feature: int, number: int) -> None:
    """Mark `number`, counted from 1, in the feature at that offset. For 0, the feature stays zeros."""
    out[feature - 1 + max(signed(number), 1)] = one_if(number > 0)


@rule
def observe_standing(table: Table, own: float, total: float, out: Floats) -> None:
    """Write the features that all games share, from what the seat and the whole table hold."""
    remaining = table.remaining
    copy_floats(out, PLAYERS, PLAYERS_AND_SHARE[remaining])
    out[STANDING] = np.float32(own) * np.float32(remaining) / np.float32(total)


@rule
def first_slot(table: Table, seat: int) -> int:
    """The seat in slot 0: the observer, or the next player if the observer is out."""
    return np.uint8(seat) if table.playing[seat] else table.after[seat]  # type: ignore[return-value]


def widened(observe: Observe, short: Layout, long: Layout, add: Observe = nothing) -> Observe:
    """A rule that spreads what `observe` writes in `short` over a `long` layout. `add` writes the rest."""
    head, slot, long_head, long_slot = short.head_size, short.slot_size, long.head_size, long.slot_size

    @rule
    def observe_wider(table: Table, seat: int, out: Floats) -> None:
        observe(table, seat, out)
        for number in range(signed(min(table.remaining, table.slots)) - 1, -1, -1):
            for feature in range(slot - 1, -1, -1):
                value, out[head + slot * number + feature] = out[head + slot * number + feature], 0
                out[long_head + long_slot * number + feature] = value
        add(table, seat, out)

    return observe_wider


def players_in(observations: Floats) -> Floats:
    """How many players are in the game, for each row."""
    return np.rint(observations[:, PLAYERS] * PLAYERS_UNIT)
