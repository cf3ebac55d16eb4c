"""A best response as users get it: its win rate, the agent that plays it, and the value of each move."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.exact.best_response import BestResponse, best_response, tabulate
from trevite.agents.exact.building.tables import CheckedGraph
from trevite.agents.exact.by_hand.method import Method
from trevite.agents.exact.methods import (
    response_method,
    why_table_has_no_values,
)
from trevite.agents.kinds.strategy import StrategyAgent, cannot_arise
from trevite.agents.lookup import MISSING
from trevite.agents.protocol import legal_probabilities
from trevite.common.errors import InputError
from trevite.common.progress import doing
from trevite.common.types import Doubles, Floats, Masks
from trevite.envs.spec import Spec
from trevite.envs.views import read_view


@dataclass(frozen=True)
class Exploitability:
    """What `exploit` returns: one player's best response to an agent that plays every other seat.

    :param best_response_win_rate: what the best response wins, with a random first dealer
    :param gain: that, less the fair share. It is 0 against an equilibrium
    :param reply: the best response, as an agent
    :param win_by_position: what it wins from each seat, from the first to act to the dealer
    :param spec: the table
    """

    best_response_win_rate: float
    gain: float
    reply: Agent
    win_by_position: tuple[float, ...]
    spec: Spec
    _action_values: Doubles | None = field(default=None, repr=False, compare=False)  # by row of the reply

    def action_values(self, view: Mapping[str, Any]) -> list[float | None]:
        """The win rate after each action and best play from there, or None for an illegal action.

        :param view: of the seat that is to move
        """
        position = read_view(view, self.spec)
        same_rules = position.spec.rules.of_play() == self.spec.rules.of_play()
        if position.spec.game is not self.spec.game or not same_rules:
            raise InputError(f"these values are for {self.spec}, and the view is of {position.spec}")
        observations, masks = position.observe()
        if not masks.any():
            raise InputError(f"seat {position.view.seat} is not to move")
        values = self.batch_values(observations, masks)[0]
        return [None if np.isnan(value) else value for value in values.tolist()]

    def batch_values(self, observations: Floats, masks: Masks) -> Doubles:
        """`action_values` for many positions: (n, actions), with NaN for illegal actions.

        :param observations: summary observations, (n, size)
        :param masks: (n, actions)
        """
        values = self._values_by_row()
        assert isinstance(self.reply, StrategyAgent)
        rows = self.reply.rows_of(observations, masks)
        if (rows == MISSING).any():
            raise cannot_arise(self.spec, "it has no values")
        return values[rows]

    @functools.cached_property
    def most_regret(self) -> float:
        """The most that one move can cost: the largest gap between two action values of one position."""
        values = self._values_by_row()
        return float((np.nanmax(values, axis=1) - np.nanmin(values, axis=1)).max())

    def _values_by_row(self) -> Doubles:
        if self._action_values is None:
            raise InputError(why_table_has_no_values(self.spec) or f"{self.spec} has no action values")
        return self._action_values


def exploit_seated(agent: Agent, spec: Spec, method: CheckedGraph | Method | None = None) -> Exploitability:
    """`exploit` without its checks, for an agent that is ready for this table."""
    if not spec.game.has_decisions:  # every agent is the same agent
        return Exploitability(spec.fair_share, 0.0, agent, (), spec)
    method = method or response_method(spec)
    whole_table = spec.with_slots(max(spec.slots, spec.players))
    policy = functools.partial(legal_probabilities, agent)
    with doing(f"Finding the best response to {agent.name}"):
        if isinstance(method, CheckedGraph):
            response = best_response(method.graph, tabulate(method.graph, policy, whole_table), spec)
            return _from_action_values(agent, spec, response)
        if method.action_values:
            return _from_action_values(agent, spec, method.action_values(policy, whole_table))
        assert method.best_response
        result = method.best_response(agent, whole_table)
    return _exploitability(agent, spec, {"strategy": result.strategy}, result.win_by_position, None)


def _from_action_values(agent: Agent, spec: Spec, response: BestResponse) -> Exploitability:
    probabilities = np.eye(len(spec.moves), dtype=np.uint8)[response.actions()]
    strategy = {"keys": response.keys, "probabilities": probabilities}
    return _exploitability(agent, spec, strategy, response.win_by_position, response.action_values)


def _exploitability(
    agent: Agent,
    spec: Spec,
    strategy: dict[str, Any],
    win_by_position: Doubles,
    action_values: Doubles | None,
) -> Exploitability:
    """The result of `exploit`, from the best response's strategy and its win rate in each position."""
    win_rate = float(win_by_position.mean())
    return Exploitability(
        best_response_win_rate=win_rate,
        gain=win_rate - spec.fair_share,
        reply=StrategyAgent(f"best response to {agent.name}", spec, strategy),
        win_by_position=tuple(win_by_position.tolist()),
        spec=spec,
        _action_values=action_values,
    )
