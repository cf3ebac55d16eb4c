"""Counterfactual values in one subgame, for all players at once (Zinkevich and others, 2007).

With x_j the realisation plan of player j, and p(z) chance's probability of the leaf z, a sequence s of
player i has

    reach(s) = the sum, over the leaves z that follow s, of p(z) * the product of x_j(z) for j other than i
    value(s) = the same sum, with each term times i's payoff at z

where i's own moves after s are weighed by a policy, or are the best ones. `value / reach` is then the
player's chance to win after that move, given what the player knows. `add_leaves` and `back_up` make these two
sums.

`players` is a `Constant`: a tuple whose length is the number of players. Numba knows that length when it
compiles, and unrolls the loops over the players.
"""

from typing import NamedTuple

import numpy as np

from trevite.agents.exact.graph import SubgameGraph, Tree
from trevite.common.compute.jit import Constant, rule
from trevite.common.types import Doubles


class SubgameWorkspace(NamedTuple):
    """Scratch buffers that are large enough for any subgame of a graph."""

    payoffs: Doubles  # (exits, players): the chance to win the game after each exit
    plans: Doubles  # (sequences,): the realisation plans, or the chance that a player makes all those moves
    values: Doubles  # (sequences,): counterfactual values
    reach: Doubles  # (sequences,): counterfactual reach


def workspace_for(graph: SubgameGraph) -> SubgameWorkspace:
    exits = int(np.diff(graph.first_exit).max())
    infosets = int(np.diff(graph.first_parent).max())
    sequences = graph.players + infosets * graph.masks.shape[1]
    return SubgameWorkspace(
        payoffs=np.zeros((exits, graph.players)),
        plans=np.zeros(sequences),
        values=np.zeros(sequences),
        reach=np.zeros(sequences),
    )


@rule
def sequence_of(tree: Tree, infoset: int, action: int, players: Constant) -> np.uint64:
    """The number of the sequence that ends with `action` at `infoset`."""
    return np.uint64(len(players) + infoset * tree.masks.shape[1] + action)


@rule
def set_realisation_plans(tree: Tree, policy: Doubles, work: SubgameWorkspace, players: Constant) -> None:
    """Fill `work.plans` from `policy` (rows, actions), and zero the values and the reach."""
    for player in range(len(players)):
        work.plans[player] = 1
        work.values[player] = 0
        work.reach[player] = 0
    for infoset in range(len(tree.rows)):
        plan_so_far = work.plans[tree.parents[infoset]]
        for action in range(tree.masks.shape[1]):
            sequence = sequence_of(tree, infoset, action, players)
            work.plans[sequence] = plan_so_far * policy[tree.rows[infoset], action]
            work.values[sequence] = 0
            work.reach[sequence] = 0


@rule
def add_leaves(tree: Tree, work: SubgameWorkspace, players: Constant) -> None:
    """Add each leaf to the value and the reach of every player's last sequence on the way to it."""
    for leaf in range(np.uint64(len(tree.leaf_exits))):
        sequences = tree.leaf_sequences[leaf]
        payoffs = work.payoffs[tree.leaf_exits[leaf]]
        for player in range(len(players)):
            reach = tree.leaf_probabilities[leaf]
            for other in range(len(players)):
                if other != player:
                    reach *= work.plans[sequences[other]]
            work.values[sequences[player]] += reach * payoffs[player]
            work.reach[sequences[player]] += reach


@rule
def back_up(tree: Tree, policy: Doubles, best: bool, work: SubgameWorkspace, players: Constant) -> None:
    """Add each information set's value to its parent sequence, from the last information set to the first.

    Afterwards `work.values[player]` is that player's chance to win from the subgame's root.

    :param best: an information set has the value of its best action, or else the mean under `policy`
    """
    for infoset in range(len(tree.rows) - 1, -1, -1):
        row = tree.rows[infoset]
        value = 0.0
        reach = 0.0  # the same for every legal action
        for action in range(tree.masks.shape[1]):
            if tree.masks[row, action]:
                sequence = sequence_of(tree, infoset, action, players)
                reach = work.reach[sequence]
                if best:
                    value = max(value, work.values[sequence])
                else:
                    value += work.values[sequence] * policy[row, action]
        work.values[tree.parents[infoset]] += value
        work.reach[tree.parents[infoset]] += reach
