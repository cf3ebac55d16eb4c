"""Any agent at a level from 1 to 5, where 5 is the agent as it is.

A weaker agent sometimes moves at random or, in a game against the clock, is slower. Both change only the
probabilities of the step in hand, so a level needs no memory, and is the same in a batch as in a bot.
"""

import functools
import os
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from trevite.agents.protocol import (
    CompiledPolicy,
    Policy,
    PolicyKernel,
    as_played,
    compiled_policy,
    legal_probabilities,
)
from trevite.agents.reflexes import reflexes_of
from trevite.agents.seats import Seats
from trevite.agents.wrappers import Wrapper
from trevite.common.compute.jit import kernel
from trevite.common.errors import InputError
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.spec import Spec

FULL = 5

# By level, the share of moves that are drawn at random among the legal ones.
RANDOM_MOVES = {1: 0.8, 2: 0.6, 3: 0.4, 4: 0.2, FULL: 0.0}


def split_level(name: str) -> tuple[str, int | None]:
    """`expert@3` as `("expert", 3)`. A file or folder may have such an ending in its own name."""
    match = re.fullmatch(r"(.+)@(\d{1,9})\s*", name)
    if match is None or os.path.lexists(name):
        return name, None
    return match[1], int(match[2])


class Level(Wrapper):
    """`agent` at a level below 5."""

    def __init__(self, agent: Policy, level: int, spec: Spec | None) -> None:
        self.level = level
        self.spec = spec
        self._wrap([agent])

    def _wrap(self, agents: Sequence[Policy]) -> Self:
        [self.agent] = agents
        self.name = f"{self.agent.name}@{self.level}"
        self.observes = self.agent.observes
        self.slots_read = self.agent.slots_read
        return super()._wrap(agents)

    @property
    def full(self) -> Any:
        return self.agent

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Floats:
        answer = self.agent.answer(seats, rows, observations, masks)
        return self._weakened(as_played(self.agent, answer, masks), observations, masks)

    def acting_members(self, seats: Seats, rows: Integers) -> Integers | None:
        return self.agent.acting_members(seats, rows)

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        observations = np.asarray(observations)
        masks = np.asarray(masks)
        return self._weakened(
            legal_probabilities(self.agent, observations, masks, memory), observations, masks
        )

    def compiled(self, max_rows: int) -> CompiledPolicy | None:
        policy = compiled_policy(self.agent, max_rows)
        if policy is None or self.spec is None or reflexes_of(self.spec.game):
            return None
        return CompiledPolicy(
            _with_random_moves(policy.kernel), (policy.parameters, RANDOM_MOVES[self.level])
        )

    def _weakened(self, probabilities: Doubles, observations: Floats, masks: Masks) -> Floats:
        if self.spec is None:
            raise InputError(f"a level depends on the game: load {self.name} with game=...")
        if reflexes := reflexes_of(self.spec.game):
            reflexes.slow_down(probabilities, observations, self.level)
        else:
            share = RANDOM_MOVES[self.level]
            uniform = masks / masks.sum(axis=1, keepdims=True)
            probabilities = (1 - share) * probabilities + share * uniform
        return probabilities.astype(np.float32)


@functools.cache
def _with_random_moves(policy: PolicyKernel) -> PolicyKernel:
    """`Level._weakened` after a policy's kernel, with the same roundings, for compiled code to call."""

    def with_random_moves(
        parameters: tuple[Any, float], observations: Floats, masks: Masks, probabilities: Floats
    ) -> None:
        policy_parameters, share = parameters
        policy(policy_parameters, observations, masks, probabilities)
        for row in range(len(masks)):
            total = 0.0
            legal_count = 0
            for action in range(masks.shape[1]):
                total += np.float64(probabilities[row, action]) * masks[row, action]
                legal_count += masks[row, action]
            for action in range(masks.shape[1]):
                played = np.float64(probabilities[row, action]) * masks[row, action] / total
                probabilities[row, action] = (1 - share) * played + share * (masks[row, action] / legal_count)

    return kernel(with_random_moves)
