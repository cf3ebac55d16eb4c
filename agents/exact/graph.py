"""A whole game as a graph of subgames, each in sequence form (von Stengel, 1996).

- A *subgame* runs from one public state to the next ones. The end of the game is a subgame with no moves.
- Within a subgame, *players* are numbered from 0, starting with the first to move and leaving out the seats
  that are out of the game. So one subgame serves every rotation of the table.
- An *exit* is one way to leave a subgame: the next subgame, and the number that each player has there.
- An *information set* is all that the player to move has seen and done since the subgame began.
- A *sequence* is a player's own moves so far, named by the last of them. Number `player` is that player's
  empty sequence, and number `players + infoset * actions + action` ends with that action.
- A *leaf* is an exit with a sequence for each player. It stands for all the deals that end so, and holds the
  sum of their probabilities. That is all that the sequence form needs.
- A *row* is one distinct observation with its mask. Policies are arrays of shape (rows, actions), since an
  agent can tell only observations apart. Several information sets may share a row.

Many subgames differ only in their observations and in where their exits lead. They have one *shape*, and
share the arrays of their information sets and leaves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.lookup import Keys
from trevite.common.compute.jit import rule
from trevite.common.types import Doubles, Floats, Masks

Indices = NDArray[np.uint32]  # unsigned, so that compiled code need not look out for negative ones
Bytes = NDArray[np.uint8]


class SubgameGraph(NamedTuple):
    """Flat arrays, which kernels can take and a file can hold.

    An array named `first_...` holds offsets, as in a CSR matrix: item `i` owns the entries from `first[i]`
    up to `first[i + 1]`. The first subgames are the starts of a game, one for each dealer.
    """

    # By subgame.
    shapes: Indices
    players_left: Bytes  # how many are still in the game
    first_exit: Indices
    first_infoset: Indices
    # The order of work: strongly connected components, each after all those that it leads to.
    order: Indices
    first_of_component: Indices  # offsets into `order`
    # By exit.
    next_subgames: Indices
    next_players: Bytes  # (exits, players): each player's number there, or `players` for one who is out
    # By information set.
    rows: Indices
    # By shape.
    first_parent: Indices
    first_leaf: Indices
    # By information set of a shape.
    parents: Indices  # the same player's sequence that leads to it
    # By leaf of a shape.
    leaf_probabilities: Doubles  # chance's part of the reach
    leaf_exits: Indices  # counted from the subgame's first exit
    leaf_sequences: Indices  # (leaves, players)
    # By row.
    keys: Keys  # the hash of the observation, by which a stored strategy finds its move
    masks: Masks  # (rows, actions)
    feature_codes: NDArray[np.unsignedinteger[Any]]  # (rows, features): indices into `feature_values`
    feature_values: Floats  # the few distinct numbers that occur in observations

    @property
    def players(self) -> int:
        """How many there are when a game begins."""
        return int(self.next_players.shape[1])

    def observations(self, rows: Any) -> Floats:
        """Those of `rows`, which is any NumPy index: (rows, features)."""
        return np.asarray(self.feature_values.take(self.feature_codes[rows]))


class Tree(NamedTuple):
    """One subgame's part of the graph. Every information set comes after the one that holds its parent."""

    parents: Indices  # (infosets,)
    rows: Indices  # (infosets,): where each finds its line of `masks`, and of a policy
    masks: Masks
    leaf_probabilities: Doubles  # (leaves,)
    leaf_exits: Indices  # (leaves,)
    leaf_sequences: Indices  # (leaves, players)


@rule
def tree_of(graph: SubgameGraph, subgame: int) -> Tree:
    """Views of the graph's arrays, with nothing copied."""
    shape = graph.shapes[subgame]
    first_leaf = graph.first_leaf[shape]
    last_leaf = graph.first_leaf[shape + 1]
    return Tree(
        graph.parents[graph.first_parent[shape] : graph.first_parent[shape + 1]],
        graph.rows[graph.first_infoset[subgame] : graph.first_infoset[subgame + 1]],
        graph.masks,
        graph.leaf_probabilities[first_leaf:last_leaf],
        graph.leaf_exits[first_leaf:last_leaf],
        graph.leaf_sequences[first_leaf:last_leaf],
    )


def uniform_policy(masks: Masks) -> Doubles:
    """Every legal action as likely: (rows, actions)."""
    return np.asarray(masks / masks.sum(axis=1, keepdims=True))


def initial_values(graph: SubgameGraph, last_wins: bool) -> Doubles:
    """Each player's chance to win if the game ended at each subgame: (subgames, players + 1).

    That is right where the game does end, and a first guess elsewhere. The last column is for players who
    are out, so that `next_players` can index the array as it is.

    :param last_wins: or else the last player left is the loser
    """
    players_left = graph.players_left[:, None]
    shares = (np.arange(graph.players + 1) < players_left) / players_left.clip(1)
    return np.asarray(shares if last_wins else 1 - shares)


def win_by_position(values: Doubles) -> Doubles:
    """The values at the start of a game, from the seat after the first dealer to the dealer: (players,)."""
    players = values.shape[1] - 1
    return np.asarray(values[:players, :players].mean(axis=0))
