"""The agent that gives hints. It sits in the person's seat with a memory of its own, and is never obeyed."""

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.play.seating import CALLER, Asked, Seating
from trevite.common.errors import InputError
from trevite.common.types import Doubles
from trevite.envs.drawing.scene import Prompt
from trevite.envs.drawing.stage import Stage
from trevite.serve.faults import blaming

NO_MOVE = "No hint: its reply named no legal move."


class Adviser:
    """Asks `agent` what it would do in `seat`, at the table that `stage` follows."""

    def __init__(self, agent: Agent, stage: Stage, seat: int) -> None:
        self.name = agent.name
        self._stage = stage
        self._seat = seat
        line_up = [0 if other == seat else CALLER for other in range(stage.spec.players)]
        self._seating = Seating(stage.live, [agent], lambda *_: [line_up], self._watch)
        self._has_begun = False
        self._fault = ""
        self._latest: Asked | None = None  # None where the move was forced

    def hint(self, prompt: Prompt) -> str:
        """Call it once for each prompt. An adviser that fails costs the hints, and not the game."""
        if self._fault:
            return self._fault
        try:
            with blaming(self.name):
                hint = self._stage.hint(prompt, self._advise)
        except InputError as error:
            self._fault = f"No more hints: {error}"
            return self._fault
        # A language model that names no move is given a random one, which is nobody's advice.
        return NO_MOVE if self._latest and count_invalid(self._latest) else hint

    def _advise(self) -> tuple[int, Doubles]:
        """The agent's move as the table now stands, and its probability of each action."""
        live = self._stage.live
        if not self._has_begun and live.history:  # a seating notices only a game with no step yet
            self._seating.begin(np.zeros(1, np.int64))
        self._has_begun = True
        self._latest = None
        actions = self._seating.choose()[0]
        _, mask = live.observe(self._seat)
        weights = mask.astype(np.float64)
        if self._latest is not None:
            weights *= self._latest.probabilities[0]
        return int(actions[self._seat % len(actions)]), weights / weights.sum()

    def _watch(self, asked: Asked) -> None:
        if len(asked.rows):
            self._latest = asked


def count_invalid(asked: Asked) -> int:
    """How many of these decisions came from a reply that named no legal move."""
    return sum(bool(note.get("invalid")) for note in asked.notes.values())
