"""Agents made of other agents. Each is written once, on the protocol, and so serves every kind."""

import copy
from collections.abc import Sequence
from typing import Self

from trevite.agents.protocol import Policy, refuse_if_bypassed
from trevite.agents.seats import Seats
from trevite.common.types import Integers
from trevite.envs.spec import Spec

# Of each of these, a wrapper has the most that its own class or any of its agents has.
INHERITED = (
    "seat_memory",
    "sees_forced_moves",
    "reads_events",
    "concurrency",
    "searches",
    "needs_events",
    "keeps_state",
    "extrapolated",
)


class Wrapper(Policy):
    """It passes the protocol's calls on to its `agents`, and needs whatever any of them needs."""

    agents: list[Policy]
    needs_events = False
    keeps_state = False

    def _wrap(self, agents: Sequence[Policy]) -> Self:
        for agent in agents:
            refuse_if_bypassed(agent)
        self.agents = list(agents)
        self.thread_safe = all(agent.thread_safe for agent in agents)
        for name in INHERITED:
            setattr(self, name, max(getattr(source, name) for source in (type(self), *agents)))
        return self

    def _around(self, agents: Sequence[Policy]) -> Self:
        """The same wrapper around other agents."""
        return copy.copy(self)._wrap(agents)

    def for_table(self, spec: Spec) -> Self:
        """The same wrapper, with each of its agents fitted to the table `spec`."""
        seated = self._around([agent.for_table(spec) for agent in self.agents])
        seated.spec = spec
        return seated

    def for_views(self) -> Self:
        """After `for_table`, the same wrapper around agents that need only a view."""
        return self._around([agent.for_views() for agent in self.agents])

    def extrapolating(self) -> Self:
        return self._around([agent.extrapolating() for agent in self.agents])

    def start(self, seats: Seats, tables: Integers) -> None:
        for agent in self.agents:
            agent.start(seats, tables)

    def take_over(self, seats: Seats) -> None:
        for agent in self.agents:
            agent.take_over(seats)

    def why_not_exact(self, spec: Spec) -> str | None:
        reasons = (agent.why_not_exact(spec) for agent in self.agents)
        return next(filter(None, reasons), None)
