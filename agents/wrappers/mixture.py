"""A population as one agent."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from trevite.agents.protocol import Policy, shaped
from trevite.agents.seats import Seats, places
from trevite.agents.wrappers import Wrapper
from trevite.common.types import Doubles, Floats, Integers, Masks


class Population(Wrapper):
    """Draws one of its `agents` for each seat of each game, or `together` for all its seats in a game."""

    slots_read = 0  # each member is shown what it reads

    def __init__(self, agents: Sequence[Policy], weights: Doubles, together: bool) -> None:
        self._take(agents)
        self.weights, self.together = weights / weights.sum(), together
        self.spec = next((agent.spec for agent in agents if agent.spec), None)
        shares = (f"{agent.name} {share:.0%}" for agent, share in zip(agents, self.weights, strict=True))
        self.name = f"mixture of {', '.join(shares) if len(weights) < 5 else len(weights)}"

    def _take(self, agents: Sequence[Policy]) -> Self:
        super()._take(agents).keeps_state = True  # the member that was drawn
        return self

    def _drawn(self, seats: Seats) -> Floats:
        return seats.floats(f"member {seats.stream(self)}", 1)[..., 0]

    def start(self, seats: Seats, tables: Integers) -> None:
        points = seats.uniforms(seats.stream(self), tables)[:, : 1 if self.together else None]
        self._drawn(seats)[tables] = self.weights.cumsum()[:-1].searchsorted(points, side="right")
        super().start(seats, tables)

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Doubles:
        drawn, probabilities = self._drawn(seats)[places(rows)], masks.astype(np.float64)
        for number, agent in enumerate(self.agents):
            own = drawn == number
            if self.sees_forced_moves and not agent.sees_forced_moves:
                own &= masks.sum(axis=1) > 1
            if len(asked := rows[own]):
                seen = seats.observe(agent.observes, agent.slots_read, asked)
                probabilities[own] = shaped(agent, agent.answer(seats, asked, *seen), seen[1])
        return probabilities

    @property
    def full(self) -> Self:
        return copy.copy(self)._take([agent.full for agent in self.agents])

    @property
    def identity(self) -> str:
        return repr(
            [(agent.identity, float(share)) for agent, share in zip(self.agents, self.weights, strict=True)]
        )
