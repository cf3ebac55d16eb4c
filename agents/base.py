"""The agent interface."""

import functools
import math
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from trevite.agents.token import Token, foreign
from trevite.common.errors import FieldError, InputError
from trevite.common.types import Doubles, Floats, Json, Masks
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import Observed
from trevite.envs.spec import Spec
from trevite.envs.views import Position, read_view


class Agent(ABC):
    """A batched policy. A subclass writes `probabilities`, and gets `act` and `move` from it.

    One call has rows from many tables and seats, so the answer must depend on the arguments alone. To
    remember, set `seat_memory`, or write a `Player`.
    """

    spec: Spec | None = None  # the table that it was loaded for
    observes: Observed = "summary"
    slots_read: int | None = None  # it looks at no more slots than these, so the rest need not be written
    # With this many floats, `probabilities` gets a third argument (n, seat_memory) to change in place.
    # Each row belongs to one seat of one game, and begins as zeros.
    seat_memory: int = 0
    sees_forced_moves: bool = False  # also ask it where one move is legal, to keep its memory in step

    @abstractmethod
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """For observations (n, size) and masks (n, actions), the probability of each action (n, actions)."""

    @functools.cached_property
    def name(self) -> str:
        """What results call this agent."""
        return type(self).__name__

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """Samples the moves of `act` and `move`."""
        return np.random.default_rng()

    def for_table(self, spec: Spec) -> "Agent":
        """The agent to ask at the table `spec`. It raises `InputError` if this one does not fit there."""
        return self

    def at_level(self, level: int) -> "Agent":
        """This agent at a level from 1 to 5, where 5 is full strength. By name, it is `expert@3`."""
        from trevite.agents.levels import at_level

        return at_level(self, level)

    def act(self, observation: Mapping[str, Any], memory: Floats | None = None) -> int:
        """Sample an action for a PettingZoo observation.

        :param memory: with `seat_memory`, that many float32 zeros for each seat and game. They are updated.
        """
        if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
            raise InputError(
                'act takes a PettingZoo observation: a dict with "observation" and "action_mask"'
            )
        masks = np.asarray(observation["action_mask"], np.int8)[None]
        if not masks.any():
            raise InputError("the action mask is all zeros: this player is not to move")
        observations = np.asarray(observation["observation"], np.float32)[None]
        if not self._is_asked(masks):
            return sample(masks[0].astype(np.float64), self.rng)
        rows = self._checked_memory(np.asarray(memory)[None], 1) if self.seat_memory else None
        return sample(legal_probabilities(self, observations, masks, rows)[0], self.rng)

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

        The same `seed` and arguments always give the same move. An agent that needs more than the view adds
        `"memory"` to its answer.

        :param level: as for `at_level`
        :param events: what the seat has seen since the answer that gave `memory`, or since the game began
        :param memory: from the last answer for this seat in this game
        """
        rng, position = self._generator(seed), read_view(view, self.spec)
        masks = position.observe()[1]
        if position.view.over:
            raise FieldError("over", "the game has ended, so there is no move")
        if not masks.any():
            raise FieldError("turn", f"seat {position.view.seat} is not to move")
        agent, token = (self if level is None else self.at_level(level)).for_table(position.spec), None
        if events is None and agent.needs_events:
            raise FieldError("events", f"are required: {agent.name} reads what its seat has seen happen")
        if agent.needs_events or agent.seat_memory or agent.keeps_token or memory is not None:
            token = Token() if memory is None else Token.read(memory)
            heard = position.checked_events(token.events, "memory") + position.checked_events(events or [])
            token = token.model_copy(update={"events": heard})
        probabilities = masks[0].astype(np.float64)
        if agent._is_asked(masks):
            probabilities, token = agent.answer_at(position, token or NO_TOKEN, rng)
        action = sample(probabilities, rng)
        answer = {
            "action": action,
            "move": position.name_move(action),
            "probabilities": probabilities.tolist(),
        }
        return answer if token is None else answer | {"memory": str(token)}

    def react(
        self, card: str | int, count: int, *, seed: int | None = None, level: int | None = None, **table: Any
    ) -> int | None:
        """In Manaccia, the milliseconds from `card` being turned on `count` to the slap, or None for no slap.

        `table` may give `players` and `rules`, and a view's `seat`, `stacks`, `pile`, `playing` and `turner`.
        """
        from trevite.agents.reflex import slap_delay

        agent = self if level is None else self.at_level(level)
        return slap_delay(agent, {"card": card, "count": count, **table}, self._generator(seed))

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
        from trevite.agents.reflex import reaction

        agent = self if level is None else self.at_level(level)
        return reaction(agent, turned, self._generator(seed), given(events=events, memory=memory))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a network, an exact strategy or a built-in agent to a new `.safetensors` file."""
        from trevite.agents.stored.agent_file import save_agent

        save_agent(self, path)

    # The rest serves the kinds of agent in this package.

    keeps_token = False

    @property
    def needs_events(self) -> bool:
        return self.observes == "raw"

    @property
    def unchecked(self) -> Callable[[Floats, Masks], Floats]:
        """`probabilities`, for arrays that the engine wrote for this agent."""
        return self.probabilities

    def why_not_exact(self, spec: Spec) -> str | None:
        """The reason that one answer for each summary observation does not describe this agent, or None."""
        if self.seat_memory:
            return f"{self.name} has a memory"
        return f"{self.name} reads raw observations" if self.observes == "raw" else None

    def answer_at(
        self, position: Position, token: Token, rng: np.random.Generator
    ) -> tuple[Doubles, Token | None]:
        """The probabilities for one position, and the token to give out, if the agent needs one."""
        if self.observes == "raw":
            position = position.with_news(token.events)
        observations, masks = position.observe(self.observes)
        if not self.seat_memory:
            return legal_probabilities(self, observations, masks)[0], Token() if self.needs_events else None
        memory = np.array([[0] * self.seat_memory if token.memory is None else token.memory], np.float32)
        if memory.shape != (1, self.seat_memory):
            raise foreign()
        return legal_probabilities(self, observations, masks, memory)[0], Token(memory=memory[0].tolist())

    def _is_asked(self, masks: Masks) -> bool:
        return self.sees_forced_moves or int(np.count_nonzero(masks)) > 1

    def _checked(
        self, spec: Spec, observations: Floats, masks: Masks, fewest_slots: int = 0
    ) -> tuple[Floats, Masks]:
        """The arguments of `probabilities` as compiled code may read them."""
        observations = np.ascontiguousarray(observations, np.float32)
        masks = np.ascontiguousarray(masks, np.int8)
        layout = spec.observed(self.observes).layout
        slots, odd = divmod(observations.shape[-1] - layout.head_size, layout.slot_size)
        if (
            observations.ndim != 2
            or slots < fewest_slots
            or odd
            or masks.shape != (len(observations), len(spec.moves))
        ):
            raise InputError(
                f"{self.name} plays {spec}, which has no observations of shape {observations.shape} with "
                f"masks of {masks.shape}: give a row of each for a player, with observation={self.observes!r}"
            )
        if not math.isfinite(np.vdot(observations, observations)):  # far quicker than np.isfinite
            raise InputError(f"{self.name} was given an observation that holds NaN or infinity")
        return observations, masks

    def _checked_memory(self, memory: Floats | None, rows: int) -> Floats:
        shape = rows, self.seat_memory
        if not isinstance(memory, np.ndarray) or memory.shape != shape or memory.dtype != np.float32:
            raise InputError(
                f"{self.name} has a memory: give it {self.seat_memory} float32 for each seat, zeros at first"
            )
        return memory

    def _generator(self, seed: int | None) -> np.random.Generator:
        return self.rng if seed is None else np.random.default_rng(checked_seed(seed))


NO_TOKEN = Token.model_construct()


def given(**options: Any) -> Json:
    """Those that are not None. An agent's own `move` may take no more than a view and a seed."""
    return {name: value for name, value in options.items() if value is not None}


def warn_if_bypassed(agent: Agent) -> None:
    """Call this before asking an agent through `probabilities` alone."""
    for method in "act", "move":
        if not getattr(agent, method).__module__.startswith("trevite."):
            warnings.warn(
                f"{agent.name} overrides {method}, which is not called here: its probabilities are played. "
                "For an agent with a memory or a search, subclass trevite.agents.Player",
                stacklevel=2,
            )
            return


def legal_probabilities(
    agent: Agent, observations: Floats, masks: Masks, memory: Floats | None = None
) -> Any:
    """The agent's probabilities as they are played: in float64, masked, and summing to 1."""
    arguments = (observations, masks) if memory is None else (observations, masks, memory)
    given = np.asarray(agent.probabilities(*arguments), np.float64)
    if given.shape != masks.shape:
        raise InputError(f"{agent.name} gave probabilities of shape {given.shape}, not {masks.shape}")
    legal = given * masks
    totals = legal.sum(axis=1, keepdims=True)
    if len(given) and not (given.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
        raise InputError(f"{agent.name} gave probabilities that are negative, not finite, or all illegal")
    return legal / totals


def sample(probabilities: Any, rng: np.random.Generator) -> int:
    reached = probabilities.cumsum()
    return int(reached.searchsorted(rng.random() * reached[-1], side="right"))
