"""Agents made of other agents. Each is written once, on the protocol, and so serves every kind."""

import copy
from collections.abc import Sequence
from typing import Self

from trevite.agents.protocol import Policy, refuse_if_bypassed
from trevite.agents.seats import Seats
from trevite.common.types import Integers
from trevite.envs.spec import Spec

NEEDS = "seat_memory", "sees_forced_moves", "reads_events", "concurrency", "needs_events", "keeps_state"


class Wrapper(Policy):
    """It needs whatever its own class or any of its `agents` needs."""

    needs_events = keeps_state = False

    def _take(self, agents: Sequence[Policy]) -> Self:
        for agent in agents:
            refuse_if_bypassed(agent)
        self.agents, self.thread_safe = list(agents), all(agent.thread_safe for agent in agents)
        for need in NEEDS:
            setattr(self, need, max(getattr(each, need) for each in (type(self), *agents)))
        return self

    def for_table(self, spec: Spec) -> Self:
        seated = copy.copy(self)._take([agent.for_table(spec) for agent in self.agents])
        seated.spec = spec
        return seated

    def for_views(self) -> Self:
        return copy.copy(self)._take([agent.for_views() for agent in self.agents])

    def start(self, seats: Seats, tables: Integers) -> None:
        for agent in self.agents:
            agent.start(seats, tables)

    def take_over(self, seats: Seats) -> None:
        for agent in self.agents:
            agent.take_over(seats)

    def members(self, seats: Seats, rows: Integers) -> Integers | None:
        return self.agents[0].members(seats, rows)

    def why_not_exact(self, spec: Spec) -> str | None:
        return next(filter(None, (agent.why_not_exact(spec) for agent in self.agents)), None)
