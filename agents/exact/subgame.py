"""One subgame with fixed payoffs, as the equilibrium solvers see it. Policies are (infosets, actions)."""

from typing import NamedTuple

import numpy as np

from trevite.agents.exact.counterfactual import (
    SubgameWorkspace,
    add_leaves,
    back_up,
    set_realisation_plans,
)
from trevite.agents.exact.graph import SubgameGraph, Tree, tree_of, uniform_policy
from trevite.common.compute.jit import Constant, constant, kernel
from trevite.common.types import Doubles

# The others are taken to play each action at least this often, so that answers to mistakes are sensible too.
TREMBLE = 1e-9


class Assessment(NamedTuple):
    """How a policy fares. The arrays by information set are scratch buffers, good until the next one."""

    values: Doubles  # (players,): each one's chance to win
    gain: float  # the most that any one of them could add to that by a best response
    own_reach: Doubles  # (infosets,): the chance that the player's own moves lead there
    counterfactual_reach: Doubles  # (infosets, actions): the chance that chance and the others do
    counterfactual_values: Doubles  # (infosets, actions), if the player follows the policy afterwards
    best_counterfactual_values: Doubles  # (infosets, actions), if the player best-responds afterwards

    @property
    def reach(self) -> Doubles:
        """The chance that play comes to each information set."""
        return np.asarray(self.own_reach * self.counterfactual_reach.max(axis=1))


class Subgame:
    """Subgame `number` of `graph`. Any number of them may share the two workspaces."""

    def __init__(
        self, graph: SubgameGraph, number: int, work: SubgameWorkspace, best_work: SubgameWorkspace
    ) -> None:
        self.number = number
        self.shape = int(graph.shapes[number])
        self.players = graph.players
        self.players_left = int(graph.players_left[number])
        exits = slice(graph.first_exit[number], graph.first_exit[number + 1])
        self.next_subgames = graph.next_subgames[exits]
        self._next_players = graph.next_players[exits]
        self._work = work
        self._best_work = best_work

        tree = tree_of(graph, number)
        self.rows = tree.rows
        # Here each information set has a row of its own.
        self.tree = tree._replace(
            rows=np.arange(len(tree.rows), dtype=np.uint32), masks=tree.masks[tree.rows]
        )
        self.legal = self.tree.masks > 0
        self.uniform = uniform_policy(self.tree.masks)

    @property
    def payoffs(self) -> Doubles:
        """(exits, players)"""
        return self._work.payoffs[: len(self.next_subgames)]

    def set_payoffs(self, values: Doubles) -> None:
        """Take them from the `values` (subgames, players + 1) of the subgames that follow."""
        self.payoffs[:] = values[self.next_subgames[:, None], self._next_players]

    def assess(self, policy: Doubles, trembling: bool = False) -> Assessment:
        """Each player follows `policy`, against others who follow it too, or who also tremble."""
        others = policy.clip(TREMBLE, 1 - TREMBLE) * self.legal if trembling else policy
        work = self._work
        best_work = self._best_work
        _assess(self.tree, others, policy, work, best_work, constant(self.players))
        values = work.values[: self.players].copy()
        return Assessment(
            values=values,
            gain=float((best_work.values[: self.players] - values).max()),
            own_reach=work.plans[self.tree.parents],
            counterfactual_reach=self.by_infoset(work.reach),
            counterfactual_values=self.by_infoset(work.values),
            best_counterfactual_values=self.by_infoset(best_work.values),
        )

    def by_infoset(self, by_sequence: Doubles) -> Doubles:
        """An array over the sequences, less the empty ones, as (infosets, actions)."""
        return by_sequence[self.players : self.players + self.legal.size].reshape(self.legal.shape)


def normalised(weights: Doubles, fallback: Doubles) -> Doubles:
    """Each row of `weights` divided by its sum, or that row of `fallback` where the sum is 0."""
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(weights, totals, out=fallback.copy(), where=totals > 0))


@kernel
def _assess(
    tree: Tree,
    others: Doubles,
    policy: Doubles,
    work: SubgameWorkspace,
    best_work: SubgameWorkspace,
    players: Constant,
) -> None:
    """The counterfactual values against `others`: of `policy` in `work`, and the best in `best_work`."""
    set_realisation_plans(tree, others, work, players)
    add_leaves(tree, work, players)
    for sequence in range(len(players) + policy.size):
        best_work.values[sequence] = work.values[sequence]
        best_work.reach[sequence] = work.reach[sequence]
    back_up(tree, policy, False, work, players)
    back_up(tree, policy, True, best_work, players)
