"""Any agent at a level from 1 to 5, where 5 is the agent as it is.

In Manaccia a weaker agent slaps later, and elsewhere it sometimes moves at random. Both change only the
probabilities of the step in hand, so a level needs no memory, and is the same in a batch as in a bot.
"""

import os
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from trevite.agents.protocol import Policy, as_played, legal_probabilities
from trevite.agents.seats import Seats
from trevite.agents.wrappers import Wrapper
from trevite.common.errors import InputError
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.manaccia import has_slaps
from trevite.envs.manaccia.observation import LAST_TICK, TICK, TICKS_UNIT
from trevite.envs.manaccia.table import SLAP, WAIT
from trevite.envs.spec import Spec

FULL = 5

# By level, the share of moves that are drawn at random among the legal ones.
MISTAKES = {1: 0.8, 2: 0.6, 3: 0.4, 4: 0.2, FULL: 0.0}

# By level and step of a window, the chance that a slap which the agent wants does land. From there on, and
# on a window's last step, it always does. Level 2 is tuned to be even with a person who takes half a second.
READINESS = {
    1: (0.0, 0.0, 0.15, 0.4, 0.7),
    2: (0.0, 0.1, 0.3, 0.55, 0.85),
    3: (0.1, 0.25, 0.5, 0.75, 0.9),
    4: (0.3, 0.5, 0.75, 0.9),
    FULL: (),
}


def split_level(name: str) -> tuple[str, int | None]:
    """`expert@3` as `("expert", 3)`. A file or folder may have such an ending in its own name."""
    named = re.fullmatch(r"(.+)@(\d{1,9})\s*", name)
    return (named[1], int(named[2])) if named and not os.path.lexists(name) else (name, None)


class Level(Wrapper):
    """`agent` at a level below 5."""

    def __init__(self, agent: Policy, level: int, spec: Spec | None) -> None:
        self.level, self.spec = level, spec
        self._take([agent])

    def _take(self, agents: Sequence[Policy]) -> Self:
        self.agent = agent = agents[0]
        self.name = f"{agent.name}@{self.level}"
        self.observes, self.slots_read = agent.observes, agent.slots_read
        return super()._take(agents)

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Floats:
        own = as_played(self.agent, self.agent.answer(seats, rows, observations, masks), masks)
        return self._weakened(own, observations, masks)

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        observations, masks = np.asarray(observations), np.asarray(masks)
        own = legal_probabilities(self.agent, observations, masks, memory)
        return self._weakened(own, observations, masks)

    def _weakened(self, own: Doubles, observations: Floats, masks: Masks) -> Floats:
        if self.spec is None:
            raise InputError(f"a level depends on the game: load {self.name} with game=...")
        if has_slaps(self.spec.game):
            ticks = np.rint(observations[:, TICK] * TICKS_UNIT).astype(np.intp)
            ready = np.take((*READINESS[self.level], 1.0), ticks, mode="clip")
            held_back = own[:, SLAP] * (1 - np.where(observations[:, LAST_TICK] > 0, 1, ready))
            own[:, WAIT] += held_back
            own[:, SLAP] -= held_back
        else:
            at_random = masks / masks.sum(axis=1, keepdims=True)
            own = (1 - MISTAKES[self.level]) * own + MISTAKES[self.level] * at_random
        return own.astype(np.float32)

    @property
    def full(self) -> Any:
        return self.agent
