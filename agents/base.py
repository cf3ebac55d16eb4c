"""The agent as users meet it: the protocol, and the calls for one move that are built on it."""

import copy
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trevite.agents.bot import moves
from trevite.agents.protocol import Policy, refuse_if_bypassed
from trevite.agents.reflexes import reflexes_for
from trevite.agents.stored.writing import check_new_file, write_agent
from trevite.agents.wrappers.levels import FULL, Level
from trevite.common.errors import InputError, whole_number
from trevite.common.types import Floats, Json
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec


class Agent(Policy):
    """A batched policy. A subclass writes `probabilities`, and gets `act` and `move` from it.

    One call has rows from many tables and seats, so the answer must depend on the arguments alone. To
    remember, set `seat_memory`, or write a `Player`.

    :ivar spec: the table that it was loaded for, or None
    :ivar extrapolated: whether that table is larger than any that it was trained at
    :cvar observes: the observation that it reads: "summary" by default, "raw" or "recall"
    :cvar slots_read: it looks at no more slots than these, so the rest need not be written. By default all.
    :cvar seat_memory: with this many floats, `probabilities` gets a third argument of shape (n, seat_memory)
        to change in place. Each row belongs to one seat of one game, and begins as zeros.
    :cvar sees_forced_moves: ask it also where only one move is legal, to keep its memory in step
    :cvar thread_safe: it may be asked from several threads at once, about different tables. A subclass does
        not inherit this.
    """

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """Samples the moves of `act` and `move`."""
        return np.random.default_rng()

    def for_table(self, spec: Spec) -> "Agent":
        """The agent to ask at the table `spec`. It raises `InputError` if this one does not fit there."""
        return self

    def for_views(self) -> "Agent":
        """After `for_table`, the agent that plays for this one given only a view: as a rule, itself."""
        return self

    def at_level(self, level: int) -> "Agent":
        """This agent at a level from 1 to 5, where 5 is full strength. By name, it is `expert@3`."""
        level = whole_number("level", level, 1, FULL)
        full = self.full
        if level == FULL and full is self:
            return self
        # Others may hold `full`, so it is never changed.
        agent = copy.copy(full) if level == FULL else Weakened(full, level, self.spec)
        agent.spec = self.spec
        agent.rng = self.rng
        return agent

    def act(self, observation: Mapping[str, Any], memory: Floats | None = None) -> int:
        """Sample an action for a PettingZoo observation.

        :param observation: a dict with `"observation"` and `"action_mask"`
        :param memory: with `seat_memory`, that many float32 zeros for each seat and game. They are updated.
        """
        refuse_if_bypassed(self, "act")
        rows = self._checked_memory(np.asarray(memory)[None], 1) if self.seat_memory else None
        return moves.act(self, observation, rows, self.rng)

    def move(
        self,
        view: Mapping[str, Any],
        seed: int | None = None,
        *,
        level: int | None = None,
        events: Sequence[Json] | None = None,
        memory: str | None = None,
    ) -> Json:
        """Sample a move for a view: `{"action": 1, "move": "swap", "probabilities": [0.1, 0.9]}`.

        An agent that needs more than the view adds `"memory"` to its answer.

        :param view: what the seat knows now
        :param seed: the same seed and arguments always give the same move
        :param level: as for `at_level`
        :param events: what the seat has seen since the answer that gave `memory`, or since the game began
        :param memory: from the last answer for this seat in this game. With "", the seat starts here.
        """
        refuse_if_bypassed(self, "move")
        return moves.move(self._at_any_level(level), view, self._generator(seed), events, memory)

    def react(
        self, card: str | int, count: int, *, seed: int | None = None, level: int | None = None, **table: Any
    ) -> int | None:
        """In a game against the clock, the milliseconds from a card to the agent's slap, or None for no slap.

        :param card: the card that has just been turned, or its rank
        :param count: the number that was said for it
        :param table: `players` and `rules`, and a view's `seat`, `stacks`, `pile`, `playing` and `turner`
        """
        turned = {"card": card, "count": count, **table}
        return reflexes_for(self).delay(self._at_any_level(level), turned, self._generator(seed))

    def reaction(
        self,
        turned: Mapping[str, Any],
        seed: int | None = None,
        *,
        level: int | None = None,
        events: Sequence[Json] | None = None,
        memory: str | None = None,
    ) -> Json:
        """`react` in the manner of `move`, so that it can carry a memory: `{"slap": True, "delay_ms": 360}`.

        :param turned: `card`, `count` and the other keys of `react`
        """
        past = given(events=events, memory=memory)
        return reflexes_for(self).reaction(self._at_any_level(level), turned, self._generator(seed), past)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a network, an exact strategy or a built-in agent to a new `.safetensors` file."""
        check_new_file(path)
        write_agent(self, path)

    def _at_any_level(self, level: int | None) -> "Agent":
        return self if level is None else self.at_level(level)

    def _generator(self, seed: int | None) -> np.random.Generator:
        return self.rng if seed is None else np.random.default_rng(checked_seed(seed))

    def _checked_memory(self, memory: Floats | None, rows: int) -> Floats:
        shape = rows, self.seat_memory
        if not isinstance(memory, np.ndarray) or memory.shape != shape or memory.dtype != np.float32:
            raise InputError(
                f"{self.name} has a memory: give it {self.seat_memory} float32 for each seat, zeros at first"
            )
        return memory


class Weakened(Level, Agent):
    """What `at_level` gives."""

    compiled = Level.compiled


def given(**options: Any) -> Json:
    """The options that are not None. A user's own `move` may take no more than a view and a seed."""
    return {name: value for name, value in options.items() if value is not None}
