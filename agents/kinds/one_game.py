"""What rules, networks and strategies share: they read one game's arrays, so a caller's are checked first."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.protocol import is_overridden
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.spec import Spec


class OneGameAgent(Agent):
    """A subclass writes `decide`. The play loop calls that directly, and users through `probabilities`."""

    spec: Spec
    slots_read: int
    pads_slots = True  # it takes the slots that are left off the end of an observation for zeros
    remembers = True  # `decide` takes any `seat_memory`. Otherwise that is for a subclass to keep.

    @abstractmethod
    def decide(self, observations: Floats, masks: Masks) -> Floats:
        """`probabilities`, for arrays that fit the game."""

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        """Check that the arrays fit the game, and `decide`."""
        memories = [self._checked_memory(memory, len(masks))] if self.seat_memory and self.remembers else []
        observations, masks = self._checked(observations, masks)
        return self.decide(observations, masks, *memories)

    @property
    def unchecked(self) -> Callable[..., Floats]:
        return self.probabilities if is_overridden(self.probabilities) else self.decide

    def _checked(self, observations: Floats, masks: Masks) -> tuple[Floats, Masks]:
        """The arrays as compiled code may read them."""
        spec = self.spec
        observations = np.ascontiguousarray(observations, np.float32)
        masks = np.ascontiguousarray(masks, np.int8)
        slots = spec.observed(self.observes).layout.slots_in(observations.shape[-1])
        min_slots = 0 if self.pads_slots else self.slots_read
        if observations.ndim != 2 or slots < min_slots or masks.shape != (len(observations), len(spec.moves)):
            raise InputError(
                f"{self.name} plays {spec}, which has no observations of shape {observations.shape} with "
                f"masks of {masks.shape}: give a row of each for a player, with observation={self.observes!r}"
            )
        if not math.isfinite(np.vdot(observations, observations)):  # far quicker than np.isfinite
            raise InputError(f"{self.name} was given an observation that holds NaN or infinity")
        return observations, masks
