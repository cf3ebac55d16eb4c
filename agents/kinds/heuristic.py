"""What the baselines of all games share."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from trevite.agents.base import Agent
from trevite.agents.kinds.one_game import OneGameAgent
from trevite.agents.protocol import CompiledPolicy
from trevite.common.compute.jit import kernel
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.spec import Spec

NO_OBSERVATIONS = np.zeros((0, 0), np.float32)


@kernel
def _uniform(_: None, observations: Floats, masks: Masks, probabilities: Floats) -> None:
    for row in range(len(masks)):
        legal_count = 0
        for action in range(masks.shape[1]):
            legal_count += masks[row, action]
        for action in range(masks.shape[1]):
            probabilities[row, action] = np.float32(masks[row, action]) / np.float32(max(legal_count, 1))


class Random(Agent):
    """Every legal move is as likely as any other, in any game."""

    slots_read = 1
    thread_safe = True

    def compiled(self, max_rows: int) -> CompiledPolicy:
        return CompiledPolicy(_uniform, None)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        masks = np.ascontiguousarray(masks, np.int8)
        if masks.ndim != 2:
            raise InputError(f"{self.name} takes masks of shape (n, actions), not {masks.shape}")
        return self.compiled(len(masks)).probabilities(NO_OBSERVATIONS, masks)


class Heuristic(OneGameAgent):
    """A rule of thumb for one game. A subclass writes `decide`, and is rebuilt for any other table.

    :param spec: the table, which it keeps as `spec`
    """

    slots_read = 1
    thread_safe = True
    pads_slots = False
    remembers = False

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @abstractmethod
    def decide(self, observations: Floats, masks: Masks) -> Floats:
        """The probability of each action (n, actions), for observations and masks that fit the game."""

    def for_table(self, spec: Spec) -> Agent:
        """The same rule for the table `spec`, which must be of the same game."""
        if spec == self.spec:
            return self
        if spec.game is not self.spec.game:
            raise InputError(f"{self.name} was loaded for {self.spec.game.title}, not {spec.game.title}")
        rebuilt = type(self)(spec)
        rebuilt.name = self.name
        rebuilt.built_in = self.built_in
        return rebuilt


def certain(actions: ArrayLike, masks: Masks) -> Floats:
    """The probabilities that play `actions`, one for each row of `masks`, without fail."""
    return np.eye(masks.shape[1], dtype=np.float32).take(np.asarray(actions, np.intp), axis=0)
