"""What goes into a traversal, and what comes out. The words are those of `graph.py`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.exact.graph import Bytes, Indices
from trevite.agents.lookup import Keys
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.chance.scripted import BEGIN

# In place of the action that leads to a public state.
NO_ACTION = BEGIN - 1  # its record is the position itself
GAME_OVER = BEGIN - 2

# How much of a subgame to traverse.
WHOLE = 0
ONE_DEAL = 1  # every action, and one sampled outcome of chance after each
ONE_LINE = 2  # one sampled line of play


class Decomposition(NamedTuple):
    """Where a game is split into subgames, and which public states are taken for the same."""

    stop_at: int  # where a step stops at a public state: NEVER, AT_SHUFFLE or AT_CHANCE of script.py
    after_every_step: bool = False  # the game has perfect information, so each position is a public state
    by_record: bool = False  # merge equal records alone, and not all that the first mover observes alike


class PublicStates(NamedTuple):
    """The roots of subgames.

    A shuffle comes in the middle of a step, and a step cannot be resumed. So a public state is held as the
    table before that step, with the action and the outcomes of chance that lead from there to the shuffle.
    """

    keys: Keys  # equal for those that are merged
    observation_keys: Keys  # equal for those that the first mover observes alike
    words: Keys  # (states, words): the table's record
    actions: NDArray[np.int32]  # or BEGIN, NO_ACTION or GAME_OVER
    outcome_counts: NDArray[np.int32]  # -1 if the step does not stop
    outcomes: NDArray[np.int32]  # (states, chance nodes)
    players: Bytes  # (states, seats): each seat's number as a player, or `seats` for one who is out

    def take(self, indices: Any) -> "PublicStates":
        """Those at `indices`, which is any NumPy index."""
        return PublicStates._make(field[indices] for field in self)

    @staticmethod
    def join(parts: "list[PublicStates]") -> "PublicStates":
        return PublicStates._make(map(np.concatenate, zip(*parts, strict=True)))

    def players_left(self) -> Bytes:
        """How many are in the game at each."""
        return np.asarray((self.players < self.players.shape[1]).sum(axis=1, dtype=np.uint8))


class Infosets(NamedTuple):
    keys: Keys  # of the observation
    observations: Floats
    masks: Masks
    parents: Indices


class Leaves(NamedTuple):
    probabilities: Doubles
    exits: Indices  # counted from the subgame's first exit
    sequences: Indices  # (leaves, players)


class Totals(NamedTuple):
    """By subgame."""

    infosets: Integers
    exits: Integers
    leaves: Integers
    checksums: Doubles  # equal for subgames with the same observations, probabilities and exits
    positions: Doubles  # after ONE_LINE or ONE_DEAL, Knuth's estimate of how many the whole subgame has


class SubgameBatch(NamedTuple):
    """Some subgames. Each has a run of the information sets, exits and leaves, as long as `totals` says."""

    totals: Totals
    infosets: Infosets
    exits: PublicStates
    next_players: Bytes  # (exits, players)
    leaves: Leaves

    @property
    def subgames(self) -> int:
        return len(self.totals.checksums)

    def first(self, subgames: int) -> "SubgameBatch":
        """So many of them, without the unused ends of the arrays."""
        totals = Totals._make(field[:subgames] for field in self.totals)
        infosets = slice(totals.infosets.sum())
        exits = slice(totals.exits.sum())
        leaves = slice(totals.leaves.sum())
        return SubgameBatch(
            totals,
            Infosets._make(field[infosets] for field in self.infosets),
            self.exits.take(exits),
            self.next_players[exits],
            Leaves._make(field[leaves] for field in self.leaves),
        )
