"""The best response to a policy, by value iteration over the graph of subgames.

One pass gives the best response of every player at once: `values[subgame, player]` is that player's chance to
win if that player alone plays as well as possible from there, while all the others follow the policy.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trevite.agents.exact.counterfactual import (
    SubgameWorkspace,
    add_leaves,
    back_up,
    sequence_of,
    set_realisation_plans,
    workspace_for,
)
from trevite.agents.exact.graph import SubgameGraph, Tree, initial_values, tree_of, win_by_position
from trevite.agents.exact.refusals import NotExact
from trevite.agents.lookup import Keys
from trevite.common.compute.jit import Constant, constant, kernel, rule
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.spec import Spec

CONVERGED = 1e-14  # a value that depends on itself is iterated until it changes by less than this,
ROUNDING = 1e-12  # or by less than this and no less than in the sweep before
MAX_SWEEPS = 10_000
TIE = 1e-13  # actions closer than this are equal, and the first is taken, whatever the rounding
ROWS_AT_ONCE = 4096  # for which a policy is asked
# The others are taken to play each legal action at least this often, so that every position has a value.
# It is far below the solvers' tremble, since here it must not move a figure that is called exact.
TREMBLE = 1e-18

PolicyFunction = Callable[[Floats, Masks], Doubles]  # observations and masks -> probabilities


class BestResponse(NamedTuple):
    """What a player can win against a policy, with a row for each observation that can occur."""

    keys: Keys  # (rows,): the hashes of the observations
    action_values: Doubles  # (rows, actions): the chance to win, with best play later on. NaN is illegal
    win_by_position: Doubles  # (players,): from the first to act to the dealer

    def actions(self) -> Integers:
        """The best action in each row."""
        highest = functools.reduce(np.fmax, self.action_values.T)  # far quicker than along a short axis
        return np.asarray((self.action_values >= highest[:, None] - TIE).argmax(axis=1))


def with_trembles(policy: Doubles, masks: Masks) -> Doubles:
    """`policy`, in which no legal action is impossible."""
    return np.asarray(np.maximum(policy, TREMBLE * masks))


def tabulate(graph: SubgameGraph, policy: PolicyFunction, spec: Spec) -> Doubles:
    """Ask `policy` once about each row that offers a choice, with the slots of `spec`: (rows, actions)."""
    probabilities = graph.masks.astype(np.float64)
    with_a_choice = np.flatnonzero(graph.masks.sum(axis=1) > 1)
    features = graph.feature_codes.shape[1]
    for first in range(0, len(with_a_choice), ROWS_AT_ONCE):
        rows = with_a_choice[first : first + ROWS_AT_ONCE]
        observations = np.zeros((len(rows), spec.size), np.float32)
        observations[:, :features] = graph.observations(rows)
        masks = graph.masks[rows]
        probabilities[rows] = with_trembles(policy(observations, masks), masks)
    return probabilities


def best_response(graph: SubgameGraph, policy: Doubles, spec: Spec) -> BestResponse:
    """The best response to `policy` (rows, actions), which every other seat plays."""
    values = initial_values(graph, spec.game.last_wins)
    action_values, converged = iterate_values(graph, policy, values)
    if not converged:
        raise NotExact(f"games of {spec} against this agent last too long for the values to converge")
    return BestResponse(graph.keys, action_values, win_by_position(values))


class _IterationOptions(NamedTuple):
    improve_policy: bool
    reward_per_decision: float
    max_sweeps: int


def iterate_values(
    graph: SubgameGraph,
    policy: Doubles,
    values: Doubles,
    *,
    improve_policy: bool = False,
    reward_per_decision: float = 0,
    max_sweeps: int = MAX_SWEEPS,
) -> tuple[Doubles, bool]:
    """Gauss-Seidel value iteration, from the end of the game backward, one component at a time.

    Returns the action values (rows, actions), and whether all components converged.

    :param policy: (rows, actions)
    :param values: (subgames, players + 1), from `initial_values`. They are updated in place
    :param improve_policy: write each best action into `policy`, so that everyone plays it. Where each subgame
        is a single move, that is backward induction, and `policy` becomes an equilibrium
    :param reward_per_decision: added to every player's value for each information set of a subgame
    """
    action_values = np.empty(policy.shape)
    options = _IterationOptions(improve_policy, float(reward_per_decision), max_sweeps)
    work = workspace_for(graph)
    converged = _iterate_values(graph, policy, options, values, action_values, work, constant(graph.players))
    return action_values, converged


@kernel
def _iterate_values(
    graph: SubgameGraph,
    policy: Doubles,
    options: _IterationOptions,
    values: Doubles,
    action_values: Doubles,
    work: SubgameWorkspace,
    players: Constant,
) -> bool:
    """The sweeps of `iterate_values`. A component without a cycle needs only one."""
    all_converged = True
    for component in range(len(graph.first_of_component) - 1):
        subgames = graph.order[graph.first_of_component[component] : graph.first_of_component[component + 1]]
        has_cycle = len(subgames) > 1
        converged = False
        change = 1.0
        for _ in range(options.max_sweeps):
            previous_change = change
            change = 0.0
            for subgame in subgames:
                if graph.first_exit[subgame] == graph.first_exit[subgame + 1]:  # the game is over
                    continue
                has_cycle |= _set_payoffs(graph, subgame, values, work.payoffs, players)
                tree = tree_of(graph, subgame)
                _respond(tree, policy, options.improve_policy, action_values, work, players)
                for player in range(len(players)):
                    value = work.values[player] + options.reward_per_decision * len(tree.rows)
                    change = max(change, abs(value - values[subgame, player]))
                    values[subgame, player] = value
            converged = not has_cycle or has_converged(change, previous_change)
            if converged:
                break
        all_converged &= converged
    return all_converged


@rule
def has_converged(change: float, previous_change: float) -> bool:
    """Whether to stop, given the largest changes of a value in the last two sweeps."""
    return change < CONVERGED or previous_change <= change < ROUNDING


@rule
def _set_payoffs(
    graph: SubgameGraph, subgame: int, values: Doubles, payoffs: Doubles, players: Constant
) -> bool:
    """Take each exit's payoffs from the subgame that it leads to. Returns whether one leads back here."""
    first_exit = np.uint64(graph.first_exit[subgame])
    leads_back = False
    for exit in range(first_exit, np.uint64(graph.first_exit[subgame + 1])):
        next_subgame = graph.next_subgames[exit]
        leads_back |= next_subgame == subgame
        for player in range(len(players)):
            payoffs[exit - first_exit, player] = values[next_subgame, graph.next_players[exit, player]]
    return leads_back


@rule
def _respond(
    tree: Tree,
    policy: Doubles,
    improve_policy: bool,
    action_values: Doubles,
    work: SubgameWorkspace,
    players: Constant,
) -> None:
    """Best-respond in one subgame. With `improve_policy`, a second pass values the new policy for all."""
    for number in range(2 if improve_policy else 1):
        responding = number == 0
        set_realisation_plans(tree, policy, work, players)
        add_leaves(tree, work, players)
        back_up(tree, policy, responding, work, players)
        if not responding:
            break
        for infoset in range(len(tree.rows)):
            row = tree.rows[infoset]
            best_action = 0
            best_value = -1.0
            for action in range(tree.masks.shape[1]):
                value = np.nan
                if tree.masks[row, action]:
                    sequence = sequence_of(tree, infoset, action, players)
                    value = work.values[sequence] / max(work.reach[sequence], 1e-300)
                    if value > best_value + TIE:
                        best_action = action
                        best_value = value
                action_values[row, action] = value
            if improve_policy:
                for action in range(tree.masks.shape[1]):
                    policy[row, action] = action == best_action
