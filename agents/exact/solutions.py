"""Solved tables, and the agent `solved` that plays them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace

from trevite.agents.base import Agent
from trevite.agents.exact.cache import read_solution, write_solution
from trevite.agents.exact.exploitability import exploit
from trevite.agents.exact.method import Outcome, StrategyAgent
from trevite.agents.exact.reach import method_of, why_not_solvable
from trevite.common.errors import InputError
from trevite.envs.spec import Spec

NAME = "solved-v0"


@dataclass(frozen=True)
class Solution:
    win_by_position: tuple[float, ...]  # the first to act comes first, and the dealer last
    gain: float  # what an exact best reply to `agent` wins above the fair share
    facts: Mapping[str, float]  # further figures that the game's method gives
    agent: Agent


class Solved(StrategyAgent):
    def __init__(self, outcome: Outcome, spec: Spec) -> None:
        super().__init__(NAME, method_of(spec), outcome.strategy, spec)

    def for_table(self, spec: Spec) -> Agent:
        return self if self.covers(spec) else solved_agent(spec)


def solve(spec: Spec) -> Solution:
    """The equilibrium of a table or, with more than two players, a strategy near one. Cached on disk."""
    if reason := why_not_solvable(spec):
        raise InputError(f"{reason}; use the agent pretrained or expert, and measure it with `trevite eval`")
    outcome = _outcome(spec)
    facts = dict(outcome.facts)
    gain = facts.pop("gain")
    return Solution(tuple(outcome.win_by_position.tolist()), gain, facts, Solved(outcome, spec))


def solved_agent(spec: Spec) -> Agent:
    """The agent `solved` at this table."""
    return solve(spec).agent


@functools.lru_cache(maxsize=16)
def _outcome(spec: Spec) -> Outcome:
    outcome = read_solution(spec)
    if outcome is None:
        outcome = method_of(spec).solve(spec)
        gain = exploit(Solved(outcome, spec), spec).gain
        outcome = replace(outcome, facts={**outcome.facts, "gain": gain})
        write_solution(spec, outcome)
    return outcome
