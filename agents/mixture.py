"""A population as one agent."""

import copy
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from trevite.agents.base import Agent, legal_probabilities
from trevite.agents.token import Token, foreign
from trevite.common.errors import InputError, brief
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.engine.chance import keyed
from trevite.envs.registry import part
from trevite.envs.spec import Spec
from trevite.envs.views import Position

DRAWS = np.uint64(0x3C6EF372FE94F82B)  # sets the draw of members apart from the cards'


class Mixture(Agent):
    """Draws one of its agents for each seat of each game, which then plays that seat to the end.

    :param agents: a weight for each agent or name, or a list of equally likely ones
    :param together: draw once for each game, for all the seats that this mixture has in it
    :param allow_code: permit the names `py:` and `sb3:`
    """

    keeps_token = True

    def __init__(
        self, agents: Mapping[Any, float] | Iterable[Any], *, together: bool = False, allow_code: bool = False
    ) -> None:
        from trevite.agents.loading import open_agent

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
        self.agents = [open_agent(agent, allow_code) for agent, weight in pairs if weight]
        if not self.agents:
            raise InputError("a Mixture needs an agent with a weight above 0")
        weights = np.array([weight for _, weight in pairs if weight], np.float64)
        self.weights: Doubles = weights / weights.sum()
        self.together = together
        self.spec = next((agent.spec for agent in self.agents if agent.spec), None)
        shares = (f"{agent.name} {share:.0%}" for agent, share in zip(self.agents, self.weights, strict=True))
        self.name = f"mixture of {', '.join(shares) if len(weights) < 5 else len(weights)}"
        # Mixtures within mixtures must not draw with the same numbers.
        self._depth: int = 1 + max(agent._depth if isinstance(agent, Mixture) else 0 for agent in self.agents)

    @property
    def needs_events(self) -> bool:
        return any(agent.needs_events for agent in self.agents)

    def for_table(self, spec: Spec) -> "Mixture":
        seated = copy.copy(self)
        seated.agents, seated.spec = [agent.for_table(spec) for agent in self.agents], spec
        return seated

    def draw(self, seeds: Any, games: Integers, seats: Integers) -> Integers:
        """The member for each of these seats. The seed, the game and the seat alone decide it."""
        key = keyed(seeds ^ DRAWS, games)
        bits = keyed(key, (0 * seats if self.together else seats) + 64 * self._depth)
        return self._at((bits >> np.uint64(11)) * 2.0**-53)

    def _at(self, points: Any) -> Integers:
        return np.asarray(self.weights.cumsum()[:-1].searchsorted(points, side="right"), np.int64)

    def why_not_exact(self, spec: Spec) -> str | None:
        method = part(spec.game, "solver")
        if len(self.agents) > 1 and spec.game.has_decisions and not (method and method.one_move(spec)):
            return (
                f"{self.name} keeps one member for a whole game, so its earlier moves tell of its later ones"
            )
        return next(filter(None, (agent.why_not_exact(spec) for agent in self.agents)), None)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """The members' average, which is the mixture itself only where a seat moves once in a game."""
        if self.spec is None or self.why_not_exact(self.spec):
            raise InputError(
                f"{self.name} draws a member for each game: seat it, or use move with its memory"
            )
        each = [legal_probabilities(agent, observations, masks) for agent in self.agents]
        average: Floats = np.tensordot(self.weights, each, 1)
        return average

    def answer_at(self, position: Position, token: Token, rng: np.random.Generator) -> tuple[Doubles, Token]:
        member, *within = token.drawn or [int(self._at(rng.random()))]
        if not 0 <= member < len(self.agents):
            raise foreign()
        probabilities, after = self.agents[member].answer_at(
            position, token.model_copy(update={"drawn": within}), rng
        )
        after = after or Token()
        return probabilities, after.model_copy(update={"drawn": [member, *after.drawn]})
