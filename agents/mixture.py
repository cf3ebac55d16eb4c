"""A population as one agent."""

import copy
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Self

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.loading import open_agent
from trevite.agents.protocol import legal_probabilities
from trevite.agents.seats import Seats, split_rows
from trevite.agents.wrappers import Wrapper
from trevite.common.errors import InputError, brief
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.engine.sampling import checked_probabilities
from trevite.envs.registry import part
from trevite.envs.spec import Spec


class Mixture(Wrapper, Agent):
    """Draws one of its agents for each seat of each game, which then plays that seat to the end.

    :param agents: a weight for each agent or name, or a list of equally likely ones
    :param together: draw once for each game, for all the seats that this mixture has in it
    :param allow_code: permit the names `py:` and `sb3:`
    """

    slots_read = 0  # each member is shown what it reads
    keeps_state = True  # the member that was drawn

    def __init__(
        self, agents: Mapping[Any, float] | Iterable[Any], *, together: bool = False, allow_code: bool = False
    ) -> None:
        if isinstance(agents, str) or not isinstance(agents, Iterable):
            raise InputError(
                f"a Mixture takes a weight for each agent, or a list of agents, not {brief(agents)}"
            )
        pairs = list(agents.items()) if isinstance(agents, Mapping) else [(agent, 1) for agent in agents]
        for agent, weight in pairs:
            if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
                raise InputError(
                    f"the weight of {brief(agent)} must be a number from 0 up, not {brief(weight)}"
                )
        members = [open_agent(agent, allow_code) for agent, weight in pairs if weight]
        if not members:
            raise InputError("a Mixture needs an agent with a weight above 0")
        weights = np.array([weight for _, weight in pairs if weight], np.float64)
        self._positions = np.flatnonzero([weight for _, weight in pairs])
        self.weights, self.together = weights / weights.sum(), together
        self._take(members).spec = next((agent.spec for agent in members if agent.spec), None)
        shares = (f"{agent.name} {share:.0%}" for agent, share in zip(members, self.weights, strict=True))
        self.name = f"mixture of {', '.join(shares) if len(weights) < 5 else len(weights)}"

    def _drawn(self, seats: Seats) -> Floats:
        return seats.floats(f"member {seats.stream(self)}", 1)[..., 0]

    def start(self, seats: Seats, tables: Integers) -> None:
        self._draw(seats, tables)
        super().start(seats, tables)

    def take_over(self, seats: Seats) -> None:
        self._draw(seats, np.arange(len(seats.tables.records)))
        super().take_over(seats)

    def members(self, seats: Seats, rows: Integers) -> Integers:
        return self._positions[self._drawn(seats)[split_rows(rows)].astype(np.int64)]

    def _draw(self, seats: Seats, tables: Integers) -> None:
        points = seats.uniforms(seats.stream(self), tables)[:, : 1 if self.together else None]
        self._drawn(seats)[tables] = self.weights.cumsum()[:-1].searchsorted(points, side="right")

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Doubles:
        drawn, probabilities = self._drawn(seats)[split_rows(rows)], masks.astype(np.float64)
        for number, agent in enumerate(self.agents):
            own = drawn == number
            if self.sees_forced_moves and not agent.sees_forced_moves:
                own &= masks.sum(axis=1) > 1
            if len(asked := rows[own]):
                seen = seats.observe(agent.observes, agent.slots_read, asked)
                given = agent.answer(seats, asked, *seen)
                probabilities[own] = checked_probabilities(agent.name, given, seen[1], np.float64)
        return probabilities

    @property
    def full(self) -> Self:
        return copy.copy(self)._take([agent.full for agent in self.agents])

    @property
    def identity(self) -> str:
        return repr(
            [(agent.identity, float(share)) for agent, share in zip(self.agents, self.weights, strict=True)]
        )

    def why_not_exact(self, spec: Spec) -> str | None:
        method = part(spec.game, "solver")
        if len(self.agents) > 1 and spec.game.has_decisions and not (method and method.one_move(spec)):
            return (
                f"{self.name} keeps one member for a whole game, so its earlier moves tell of its later ones"
            )
        return super().why_not_exact(spec)

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        """The members' average, which is the mixture itself only where a seat moves once in a game."""
        if self.spec is None or self.why_not_exact(self.spec):
            raise InputError(
                f"{self.name} draws a member for each game: seat it, or use move with its memory"
            )
        each = [legal_probabilities(agent, observations, masks) for agent in self.agents]
        average: Floats = np.tensordot(self.weights, each, 1)
        return average
