"""The exact best reply to an agent, and the value of each action."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.exact.by_hand.method import Method
from trevite.agents.exact.forest import Forest
from trevite.agents.exact.reach import method_of
from trevite.agents.exact.values import REPLY, TIE, by_position, first_guess, sweep
from trevite.agents.kinds.strategy import StrategyAgent, cannot_arise
from trevite.agents.lookup import MISSING
from trevite.agents.protocol import legal_probabilities
from trevite.common.errors import InputError
from trevite.common.types import Doubles, Floats, Masks
from trevite.envs.spec import Spec
from trevite.envs.views import read_view

ROWS_AT_ONCE = 4096
# The others are taken to make each legal move this often at least, so that every position has its values.
SLIP = 1e-18


@dataclass(frozen=True)
class Exploitability:
    """A best reply, and what it wins."""

    best_response_win_rate: float  # with a random first dealer
    gain: float  # that, less the fair share
    reply: Agent
    win_by_position: tuple[float, ...]  # the first to act comes first, and the dealer last
    spec: Spec
    _values: Doubles | None = field(default=None, repr=False, compare=False)  # by row of the reply

    def action_values(self, view: Mapping[str, Any]) -> list[float | None]:
        """The win rate after each action and best play from there, or None for one that is illegal."""
        position, spec = read_view(view, self.spec), self.spec
        if position.spec.game is not spec.game or position.spec.rules.of_play() != spec.rules.of_play():
            raise InputError(f"these values are for {spec}, and the view is of {position.spec}")
        observations, masks = position.observe()
        if not masks.any():
            raise InputError(f"seat {position.view.seat} is not to move")
        values = self.batch_values(observations, masks)[0]
        return [None if np.isnan(value) else value for value in values.tolist()]

    def batch_values(self, observations: Floats, masks: Masks) -> Doubles:
        """`action_values` for summary observations (n, size) and masks (n, actions). NaN is illegal."""
        values, reply = self._known(), cast(StrategyAgent, self.reply)
        rows = reply.rows_of(*reply._checked(observations, masks))
        if (rows == MISSING).any():
            raise cannot_arise(self.spec, "it has no values")
        return values[rows]

    @functools.cached_property
    def most_regret(self) -> float:
        """The most that one move can cost: its value's distance from the best one's."""
        values = self._known()
        return float((np.nanmax(values, axis=1) - np.nanmin(values, axis=1)).max())

    def _known(self) -> Doubles:
        if self._values is None:
            lacks = "is too large for action values" if self.spec.game.has_decisions else "has no decisions"
            raise InputError(f"{self.spec} {lacks}")
        return self._values


def best_reply(agent: Agent, spec: Spec, method: Forest | Method | None = None) -> Exploitability:
    """To a seated agent that gives one answer for each summary observation."""
    if not spec.game.has_decisions:  # every agent is the same agent
        return Exploitability(spec.fair_share, 0.0, agent, (), spec)
    method, asked, values = method or method_of(spec), spec.with_slots(max(spec.slots, spec.players)), None
    if isinstance(method, Forest):
        wins = first_guess(method, spec.game.last_wins)
        worth, moving = sweep(method, _policy(agent, asked, method), wins, REPLY)
        if moving:
            raise InputError(f"games of {spec} against {agent.name} last too long for the values to settle")
        best = (worth >= functools.reduce(np.fmax, worth.T)[:, None] - TIE).argmax(axis=1)
        strategy = {"keys": method.keys, "probabilities": np.eye(worth.shape[1], dtype=np.uint8)[best]}
        positions, values = by_position(wins), worth
    else:
        assert method.best_reply
        outcome = method.best_reply(agent, asked)
        positions, strategy = outcome.win_by_position, {"strategy": outcome.strategy}
    rate, reply = float(positions.mean()), StrategyAgent(f"best reply to {agent.name}", spec, strategy)
    return Exploitability(rate, rate - spec.fair_share, reply, tuple(positions.tolist()), spec, values)


def _policy(agent: Agent, spec: Spec, forest: Forest) -> Doubles:
    """The agent's probabilities for each row."""
    policy, choices = forest.masks.astype(np.float64), np.flatnonzero(forest.masks.sum(axis=1) > 1)
    for first in range(0, len(choices), ROWS_AT_ONCE):
        rows = choices[first : first + ROWS_AT_ONCE]
        observations, masks = np.zeros((len(rows), spec.size), np.float32), forest.masks[rows]
        observations[:, : forest.codes.shape[1]] = forest.numbers.take(forest.codes[rows])
        policy[rows] = np.maximum(legal_probabilities(agent, observations, masks), SLIP * masks)
    return policy
