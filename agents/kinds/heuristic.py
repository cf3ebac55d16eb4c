"""What the baselines of all games share."""

from typing import Any

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.one_game import OneGameAgent
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.spec import Spec


class Random(Agent):
    """Every legal move is as likely as any other, in any game."""

    slots_read, thread_safe = 1, True

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        legal = np.asarray(masks, np.float32)
        count = legal @ np.ones(legal.shape[1], np.float32)  # far quicker than `sum` along short rows
        return np.asarray(legal / np.maximum(count, 1)[:, None], np.float32)


class Heuristic(OneGameAgent):
    """A rule for one game, which is rebuilt from the `Spec` of any other table of that game."""

    slots_read, pads_slots, remembers, thread_safe = 1, False, False, True

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def for_table(self, spec: Spec) -> Agent:
        if spec == self.spec:
            return self
        if spec.game is not self.spec.game:
            raise InputError(f"{self.name} was loaded for {self.spec.game.title}, not {spec.game.title}")
        other = type(self)(spec)
        other.name, other.built_in = self.name, self.built_in
        return other


def certain(actions: Any, masks: Masks) -> Floats:
    """The probabilities that play `actions`, one for each row of `masks`, without fail."""
    return np.eye(masks.shape[1], dtype=np.float32).take(np.asarray(actions, np.intp), axis=0)
