"""The agent that gives hints. It sits in the person's seat with a memory of its own, and is never obeyed."""

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.play.seating import CALLER, Asked, Seating
from trevite.common.errors import InputError
from trevite.common.types import Doubles
from trevite.envs.drawing.scene import Prompt
from trevite.envs.drawing.stage import Stage


class Adviser:
    def __init__(self, agent: Agent, stage: Stage, seat: int) -> None:
        self.name, self._stage, self._seat = agent.name, stage, seat
        line_up = [0 if each == seat else CALLER for each in range(stage.spec.players)]
        self._seating = Seating(stage.live, [agent], lambda *_: [line_up], self._hear)
        self._begun, self._fault = False, ""

    def hint(self, prompt: Prompt) -> str:
        """Ask once for each prompt. An adviser that fails costs the hints, and not the game."""
        try:
            return self._fault or self._stage.hint(prompt, self._advise)
        except InputError as error:
            self._fault = f"No more hints: {error}"
            return self._fault

    def _advise(self) -> tuple[int, Doubles]:
        if not self._begun and self._stage.live.history:  # a seating notices only a game with no step yet
            self._seating.begin(np.zeros(1, np.int64))
        self._begun, self._weights = True, self._stage.live.observe(self._seat)[1].astype(np.float64)
        actions = self._seating.choose()[0]
        return int(actions[self._seat % len(actions)]), self._weights / self._weights.sum()

    def _hear(self, asked: Asked) -> None:
        self._weights *= asked.probabilities[0]
