"""The agent interface."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from trevite.agents.reflex import TurnedCard, slap_delay
from trevite.common.errors import FieldError, InputError, parse
from trevite.common.types import Floats, Json, Masks
from trevite.envs.engine.chance import checked_seed
from trevite.envs.spec import Spec
from trevite.envs.views import Position, read_view


class Agent(ABC):
    """A policy. A subclass writes `probabilities`, and gets `act` and `move` from it.

    Batched play shows one agent rows from many tables and seats, so `probabilities` must depend on its
    arguments alone. An agent with a memory overrides `act` or `move`, and feeds on a table's events.
    """

    spec: Spec | None = None  # the table that it was loaded for
    slots_read: int | None = None  # it looks at no more slots than these, so the rest need not be written

    @abstractmethod
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """For observations (n, size) and masks (n, actions), the chance of each action (n, actions)."""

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

    def act(self, observation: Mapping[str, Any]) -> int:
        """Sample an action for a PettingZoo observation."""
        if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
            raise InputError(
                'act takes a PettingZoo observation: a dict with "observation" and "action_mask"'
            )
        masks = np.asarray(observation["action_mask"], np.int8)[None]
        if not masks.any():
            raise InputError("the action mask is all zeros: this player is not to move")
        observations = np.asarray(observation["observation"], np.float32)[None]
        return sample(_chances(self, observations, masks), self.rng)

    def move(self, view: Mapping[str, Any], seed: int | None = None) -> Json:
        """Sample a move for a view: `{"action": 1, "move": "swap", "probabilities": [0.1, 0.9]}`.

        The same `seed` and view always give the same move.
        """
        rng = self._generator(seed)
        return answer(self, read_view(view, self.spec), rng)

    def react(self, card: str | int, count: int, *, seed: int | None = None, **table: Any) -> int | None:
        """In Manaccia, the milliseconds from `card` being turned on `count` to the slap, or None for no slap.

        `table` may give `players` and `rules`, and a view's `seat`, `stacks`, `pile`, `playing` and `turner`.
        """
        rng = self._generator(seed)
        return slap_delay(
            self.move, parse(TurnedCard, {"card": card, "count": count, **table}), self.spec, rng
        )

    def _check_shapes(self, spec: Spec, observations: Floats, masks: Masks, fewest_slots: int = 0) -> None:
        layout = spec.game.layout
        slots, odd = divmod(observations.shape[-1] - layout.head_size, layout.slot_size)
        if (
            observations.ndim != 2
            or slots < fewest_slots
            or odd
            or masks.shape != (len(observations), len(spec.moves))
        ):
            raise InputError(
                f"{self.name} plays {spec}, which has no observations of shape {observations.shape} with "
                f"masks of shape {masks.shape}: give one row of each for a player"
            )

    def _generator(self, seed: int | None) -> np.random.Generator:
        return self.rng if seed is None else np.random.default_rng(checked_seed(seed))


def answer(agent: Agent, position: Position, rng: np.random.Generator) -> Json:
    """What `Agent.move` returns, for a view that has already been read."""
    observations, masks = position.observe()
    if position.view.over:
        raise FieldError("over", "the game has ended, so there is no move")
    if not masks.any():
        raise FieldError("turn", f"seat {position.view.seat} is not to move")
    chances = _chances(agent.for_table(position.spec), observations, masks)
    action = sample(chances, rng)
    return {"action": action, "move": position.name_move(action), "probabilities": chances.tolist()}


def _chances(agent: Agent, observations: Floats, masks: Masks) -> Any:
    """For a batch of one. As in an evaluation, the agent is not asked where only one move is legal."""
    forced = np.count_nonzero(masks) == 1
    return masks[0].astype(np.float64) if forced else legal_probabilities(agent, observations, masks)[0]


def legal_probabilities(agent: Agent, observations: Floats, masks: Masks) -> Any:
    """The agent's probabilities as they are played: in float64, masked, and summing to 1."""
    given = np.asarray(agent.probabilities(observations, masks), np.float64)
    if given.shape != masks.shape:
        raise InputError(f"{agent.name} gave probabilities of shape {given.shape}, not {masks.shape}")
    chances = given * masks
    totals = chances.sum(axis=1, keepdims=True)
    if len(given) and not (given.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
        raise InputError(f"{agent.name} gave probabilities that are negative, not finite, or all illegal")
    return chances / totals


def sample(chances: Any, rng: np.random.Generator) -> int:
    reached = chances.cumsum()
    return int(reached.searchsorted(rng.random() * reached[-1], side="right"))
