"""Compiled work that stops now and then to ask a policy about many positions at once.

Such work is a kernel `advance(state, questions)`. It reads the probabilities for the rows that it wrote last
time, goes on as far as it can, writes new rows, and returns their number. So the work is written once, and
serves a compiled policy, a network and a user's Python alike.
"""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.primitives import clear
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.engine.game import Game
from trevite.envs.engine.sampling import checked_probabilities
from trevite.envs.spec import Spec

DONE = -1  # what `advance` returns in place of a number of rows
UNUSABLE = -2  # the policy's probabilities were no distribution over the legal actions


class Questions(NamedTuple):
    """A row for each position that the policy is asked about."""

    slots: int  # of the observations
    observations: Floats  # (rows, size)
    masks: Masks  # (rows, actions)
    probabilities: Floats  # (rows, actions): the answers

    @staticmethod
    def blank(spec: Spec, rows: int) -> "Questions":
        actions = len(spec.moves)
        return Questions(
            slots=spec.slots,
            observations=np.empty((rows, spec.size), np.float32),
            masks=np.empty((rows, actions), np.int8),
            probabilities=np.empty((rows, actions), np.float32),
        )


Advance = Callable[[Any, Questions], int]


class Meter:
    """A total that several threads may add to."""

    _lock = threading.Lock()

    def __init__(self) -> None:
        self.total = 0

    def add(self, amount: int) -> None:
        with self._lock:
            self.total += amount


@dataclass(frozen=True)
class MemorylessPolicy:
    """How the other seats play: one distribution over the actions for each summary observation.

    :param spec: the table, with as many slots as the policy reads
    :param probabilities: from observations (n, size) and masks (n, actions) to probabilities (n, actions)
    :param compiled: given the most rows, its kernel and that kernel's parameters, or None if it has none
    :param decisions: counts the rows that it has answered, which measures work the same way on any machine
    """

    name: str
    spec: Spec
    probabilities: Callable[[Floats, Masks], Floats]
    compiled: Callable[[int], tuple[Any, Any] | None]
    thread_safe: bool
    decisions: Meter = field(default_factory=Meter)

    def answer_until_done(self, advance: Advance, state: Any, max_rows: int) -> None:
        """Call `advance` and the policy in turn. A compiled policy never comes back to Python."""
        questions = Questions.blank(self.spec, max_rows)
        if compiled := self.compiled(max_rows):
            policy_kernel, parameters = compiled
            answered = _compiled_loop(advance, policy_kernel)(state, questions, parameters)
        else:
            answered = self._python_loop(advance, state, questions)
        if answered == UNUSABLE:
            raise InputError(f"{self.name} gave probabilities that are negative, not finite, or all illegal")
        self.decisions.add(answered)

    def _python_loop(self, advance: Advance, state: Any, questions: Questions) -> int:
        """It returns how many rows it answered, or `UNUSABLE`."""
        answered = 0
        while (rows := advance(state, questions)) >= 0:
            if rows:
                masks = questions.masks[:rows].copy()  # a user's agent may write to them
                answers = self.probabilities(questions.observations[:rows], masks)
                questions.probabilities[:rows] = checked_probabilities(self.name, answers, masks)
            answered += rows
        return answered if rows == DONE else rows


@functools.cache
def _compiled_loop(advance: Advance, policy_kernel: Any) -> Callable[[Any, Questions, Any], int]:
    def answer_until_done(state: Any, questions: Questions, parameters: Any) -> int:
        answered = 0
        while True:
            rows = advance(state, questions)
            if rows < 0:
                return answered if rows == DONE else rows
            observations = questions.observations[:rows]
            policy_kernel(parameters, observations, questions.masks[:rows], questions.probabilities[:rows])
            answered += rows

    return kernel(answer_until_done, advance.__name__)


def asker_for(game: Game, actions: int) -> Callable[[Any, Questions, int], bool]:
    """A rule: (table, questions, row). If the mover has a choice, it writes that row and returns True."""
    allowed = game.allowed
    observe = game.observe

    @rule
    def ask(table: Any, questions: Questions, row: int) -> bool:
        legal = 0
        for action in range(actions):
            is_legal = allowed(table, table.turn, action) == action
            questions.masks[row, action] = is_legal
            legal += is_legal
        if legal < 2:
            return False
        slots = table.slots
        table.slots = questions.slots
        clear(questions.observations[row])
        observe(table, table.turn, questions.observations[row])
        table.slots = slots
        return True

    return ask
