"""Solved tables, and the agent `solved` that plays them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.exact.best_response import iterate_values
from trevite.agents.exact.building.builder import rules_hash
from trevite.agents.exact.building.tables import CheckedGraph, canonical
from trevite.agents.exact.by_hand.method import Method
from trevite.agents.exact.cache import CacheFile, once_per_table
from trevite.agents.exact.equilibrium import equilibrium
from trevite.agents.exact.graph import SubgameGraph, initial_values, win_by_position
from trevite.agents.exact.methods import (
    equilibrium_method,
    refuse_unless_solvable,
    registered_solver,
    solver_for_equilibrium,
)
from trevite.agents.exact.refusals import NotExact
from trevite.agents.exact.responses import exploit_seated
from trevite.agents.kinds.strategy import StrategyAgent
from trevite.agents.stored.tensor_file import Tensors
from trevite.common.errors import InputError
from trevite.common.progress import counting, doing
from trevite.common.types import Doubles, Flags, Floats, Masks
from trevite.envs.spec import Spec

NAME = "solved-v0"
STRATEGY_TENSORS = ("keys", "probabilities", "strategy")  # a stored solution's other tensors are its figures


@dataclass(frozen=True)
class Solution:
    """What `solve` returns.

    :param win_by_position: what each seat wins, from the first to act to the dealer
    :param gain: what an exact best response to `agent` wins above the fair share. It is 0 for an equilibrium
    :param facts: further figures by name, such as `cards_per_game` in a game without decisions
    :param agent: the agent `solved`, which plays the solution
    """

    win_by_position: tuple[float, ...]
    gain: float
    facts: Mapping[str, float]
    agent: Agent


class Solved(StrategyAgent):
    """The agent `solved`. At a position that no game reaches, it asks the game's own solver if it has one."""

    def __init__(self, spec: Spec, solution: Tensors) -> None:
        super().__init__(NAME, spec, {name: solution[name] for name in STRATEGY_TENSORS if name in solution})

    def for_table(self, spec: Spec) -> Agent:
        is_own_table = self.covers(spec) and spec.players == self.computed_for.players
        return self if is_own_table else _shared_agent(spec)

    def knows(self, observations: Floats, masks: Masks) -> Flags:
        return super().knows(observations, masks) | bool(registered_solver(self.computed_for))

    def _decide_unlisted(self, observations: Floats, masks: Masks) -> Floats:
        if not registered_solver(self.computed_for):
            return super()._decide_unlisted(observations, masks)
        solution = _own_solvers_solution(canonical(self.computed_for))
        return Solved(self.computed_for, solution).probabilities(observations, masks)


def solve(spec: Spec) -> Solution:
    """An equilibrium of the table or, with more than two players, a strategy close to one.

    It is cached on disk. A table that is too large raises `InputError`: see `can_solve`.
    """
    try:
        refuse_unless_solvable(spec)
        solution_of = _own_solvers_solution if solver_for_equilibrium(spec) else _general_solution
        tensors = solution_of(canonical(spec))
    except NotExact as refusal:
        advice = "use the agent pretrained or expert, and measure it with `trevite eval`"
        raise InputError(f"{refusal}; {advice}") from None
    facts = {name: float(value) for name, value in tensors.items() if not value.ndim}
    gain = facts.pop("gain")
    return Solution(tuple(tensors["win_by_position"].tolist()), gain, facts, Solved(spec, tensors))


def solved_agent(spec: Spec) -> Agent:
    """The agent `solved` at this table."""
    return solve(spec).agent


_shared_agent = functools.lru_cache(maxsize=16)(solved_agent)  # a bot meets the same tables again


@once_per_table(size=16)
def _general_solution(spec: Spec) -> Tensors:
    file = CacheFile("solution", spec, rules_hash(spec))
    stored = file.read()
    return stored.tensors if stored else _solve_and_store(spec, equilibrium_method(spec), file)


@once_per_table(size=16)
def _own_solvers_solution(spec: Spec) -> Tensors:
    file = CacheFile("solution", spec, None)
    stored = file.read()
    solver = registered_solver(spec)
    assert solver
    return stored.tensors if stored else _solve_and_store(spec, solver, file)


def _solve_and_store(spec: Spec, method: CheckedGraph | Method, file: CacheFile) -> Tensors:
    """The strategy and its figures. The gain is measured, by an exact best response."""
    with doing(f"Solving {spec}"):
        if isinstance(method, CheckedGraph):
            solution = _solve_graph(spec, method.graph)
        else:
            result = method.solve(spec)
            solution = {name: np.array(value) for name, value in result.facts.items()}
            solution |= {"strategy": result.strategy, "win_by_position": result.win_by_position}
        solution["gain"] = np.array(exploit_seated(Solved(spec, solution), spec, method).gain)
    file.write({}, solution)
    return solution


def _solve_graph(spec: Spec, graph: SubgameGraph) -> Tensors:
    values = initial_values(graph, spec.game.last_wins)
    with counting(f"Solving {spec}", len(graph.shapes), True, "subgames") as count:
        policy = equilibrium(graph, values, count)
    has_choice = graph.masks.sum(axis=1) > 1
    solution: Tensors = {
        "keys": graph.keys[has_choice],
        "probabilities": policy[has_choice].astype(np.float32),
        "win_by_position": win_by_position(values),
    }
    if not spec.game.has_decisions and np.diff(graph.first_infoset).max() == 1:
        solution["cards_per_game"] = np.array(_expected_steps(graph, policy))  # each step turns a card
    return solution


def _expected_steps(graph: SubgameGraph, policy: Doubles) -> float:
    """Of a game whose subgames are single steps: the value of a reward of 1 a step, kept by player 0."""
    always_player_0 = graph._replace(next_players=np.zeros_like(graph.next_players))
    steps = np.zeros((len(graph.shapes), graph.players + 1))
    iterate_values(always_player_0, policy, steps, reward_per_decision=1)
    return float(win_by_position(steps)[0])
