"""An agent that waits for a table, and so answers the views of any game."""

import copy
from collections.abc import Callable
from typing import Self

from trevite.agents.base import Agent
from trevite.agents.protocol import TableTooLarge
from trevite.envs.spec import Spec


class AnyTable(Agent):
    """:param make: gives the agent for a table"""

    advice_without_probabilities = "an observation does not say its game, so load it with game=..."

    def __init__(self, name: str, make: Callable[[Spec], Agent]) -> None:
        self.name = name
        self._make = make
        self._may_extrapolate = False

    def extrapolating(self) -> Self:
        agent = copy.copy(self)
        agent._may_extrapolate = True
        return agent

    def for_table(self, spec: Spec) -> Agent:
        try:
            return self._make(spec).for_table(spec)
        except TableTooLarge as error:
            if not self._may_extrapolate:
                raise
            largest = Spec.of(spec.game.id, error.max_players, spec.changed_rules)
        return self._make(largest).extrapolating().for_table(spec)
