"""A game as trees.

A *cut* is a position that all players know. From each a tree of hidden histories runs to the next cuts, its
*exits*. Seats are numbered afresh at each cut, as *places*: those in the game, from the first to move on.
A *sequence* is a place's last move in the tree: the place itself before any, and after one
`players + decision * actions + action`. An *ending* is an exit with a sequence for each place.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.lookup import Keys
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.chance.scripted import BEGIN

Numbers = NDArray[np.int32]
Bytes = NDArray[np.uint8]

STAY, ENDED = BEGIN - 1, BEGIN - 2  # in place of a root's action: it is a position already, or a result
ACTION, DEPTH, OUTCOMES = range(3)  # the columns of a root's script
# How much of a tree to grow: all, one outcome of each step, or one line of play.
WHOLE, ONE_DEAL, ONE_LINE = range(3)


class TooLarge(Exception):
    """A tree, or a whole forest, is too deep or too wide to hold."""


class Cuts(NamedTuple):
    """Where a game is cut, and which cuts are taken for the same."""

    at: int  # as for a script
    everywhere: bool = False  # every position is a cut
    by_record: bool = False  # merge equal records alone, and not all that the mover observes alike


class Roots(NamedTuple):
    """Cuts, each as a record and the part of a step that leads there."""

    keys: Keys
    words: Keys
    scripts: Numbers
    places: Bytes  # by seat; `players` for one who is out

    def take(self, rows: Any) -> "Roots":
        return Roots(*(each[rows] for each in self))

    @staticmethod
    def join(parts: "list[Roots]") -> "Roots":
        return Roots(*map(np.concatenate, zip(*parts, strict=True)))


class Decisions(NamedTuple):
    """What a place knows when it is to move. Within a tree, each comes after its parent's."""

    keys: Keys  # of the observation
    observations: Floats
    masks: Masks
    parents: Numbers  # the same place's sequence before it


class Endings(NamedTuple):
    chances: Doubles
    exits: Numbers  # in `Trees`, the row; in a shape, counted from the tree's first
    sequences: Numbers  # by place


class Trees(NamedTuple):
    """Some trees, each with its own run of rows in the other arrays."""

    ends: Integers  # by tree: where its decisions, exits and endings end
    marks: Doubles  # equal for trees in which all is observed alike, and has the same chances and exits
    sizes: Doubles  # the positions that the whole tree has, as estimated from ONE_LINE or ONE_DEAL
    decisions: Decisions
    exits: Roots
    onward: Bytes  # by exit and place: the place at that exit
    endings: Endings
