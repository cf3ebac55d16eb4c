"""An equilibrium of the whole game, by backward induction over its subgames.

Each subgame is solved with the values of the subgames after it as its payoffs. Where subgames lead back to
one another, as after a tie, they are solved again until their values converge (Shapley, 1953).
"""

import itertools

import numpy as np

from trevite.agents.exact.best_response import has_converged, iterate_values
from trevite.agents.exact.cfr import solve_by_cfr
from trevite.agents.exact.counterfactual import workspace_for
from trevite.agents.exact.graph import SubgameGraph, uniform_policy
from trevite.agents.exact.sequence_form import solve_by_lp
from trevite.agents.exact.subgame import Subgame, normalised
from trevite.common.progress import Count
from trevite.common.types import Doubles

MAX_SWEEPS = 1000
PAYOFF_DECIMALS = 5  # CFR cannot tell payoffs apart that agree this far, so they get the same policy

CfrSolutions = dict[tuple[int, bytes], Doubles]  # by shape and rounded payoffs


def equilibrium(graph: SubgameGraph, values: Doubles, count: Count) -> Doubles:
    """An equilibrium policy (rows, actions), or with more than two players one that is close to it.

    :param values: (subgames, players + 1), from `initial_values`. They become those of the policy
    :param count: is told of each number of subgames solved
    """
    policy = uniform_policy(graph.masks)
    if np.diff(graph.first_infoset).max() <= 1:  # perfect information: each mover takes the best action
        iterate_values(graph, policy, values, improve_policy=True, max_sweeps=MAX_SWEEPS)
        return policy
    work = workspace_for(graph)
    best_work = workspace_for(graph)
    cfr_solutions: CfrSolutions = {}
    for first, last in itertools.pairwise(graph.first_of_component.tolist()):
        component = [Subgame(graph, number, work, best_work) for number in graph.order[first:last].tolist()]
        if len(component[0].next_subgames):  # or else the game is over there
            _solve_component(component, values, policy, cfr_solutions)
        count(len(component))
    return policy


def _solve_component(
    component: list[Subgame], values: Doubles, policy: Doubles, cfr_solutions: CfrSolutions
) -> None:
    """Update `values` and `policy` for subgames that all lead to one another."""
    has_cycle = len(component) > 1 or component[0].number in component[0].next_subgames
    change = 1.0
    for _ in range(MAX_SWEEPS):
        previous_change = change
        change = 0.0
        for subgame in component:
            subgame.set_payoffs(values)
            solution = _solve_subgame(subgame, cfr_solutions)
            _write_rows(subgame, solution, policy)
            new_values = subgame.assess(solution).values
            change = max(change, np.abs(new_values - values[subgame.number, :-1]).max())
            values[subgame.number, :-1] = new_values
        if not has_cycle or has_converged(change, previous_change):
            return


def _solve_subgame(subgame: Subgame, cfr_solutions: CfrSolutions) -> Doubles:
    if subgame.players_left == 2:
        return solve_by_lp(subgame)
    key = (subgame.shape, subgame.payoffs.round(PAYOFF_DECIMALS).tobytes())
    if key not in cfr_solutions:
        cfr_solutions[key] = solve_by_cfr(subgame)
    return cfr_solutions[key]


def _write_rows(subgame: Subgame, solution: Doubles, policy: Doubles) -> None:
    """Copy `solution` into `policy`. Information sets that share a row are averaged by their reach."""
    reach = subgame.assess(solution, trembling=True).reach + 1e-300
    policy[subgame.rows] = 0
    np.add.at(policy, subgame.rows, solution * reach[:, None])
    policy[subgame.rows] = normalised(policy[subgame.rows], solution)
