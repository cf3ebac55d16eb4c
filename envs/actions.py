"""Checking the actions that a caller gives, in every interface."""

import operator
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trevite.common.errors import InputError, brief
from trevite.common.types import Integers, Masks
from trevite.envs.engine.game import Game
from trevite.envs.engine.sampling import all_below, faulty_actions
from trevite.envs.spec import Spec


class ActionCheck:
    """An action outside the space raises. So does a masked one if `strict`; else it is warned of once."""

    def __init__(self, spec: Spec, strict: bool) -> None:
        self._choices = len(spec.moves)
        self._strict = strict
        self._warned = False
        # How many actions, from 0 up, a mover may always play: all of them, or as far as is known none.
        self.sure = self._choices if spec.game.allowed is Game.allowed else 0

    def one(self, action: Any) -> int:
        """`action` as an integer in the space."""
        try:
            asked = operator.index(action)
        except TypeError:
            raise self._outside(
                f"and are integers, not the {type(action).__name__} {brief(action)}"
            ) from None
        if not 0 <= asked < self._choices:
            raise self._outside(f"not {brief(action)}")
        return asked

    def many(
        self,
        actions: ArrayLike,
        shapes: Collection[tuple[int, ...]],
        masks: Masks,
        seats: Integers,
        all_move: bool = False,
    ) -> Integers:
        """`actions` in the shape of `seats`. Where that is -1, any integer will do.

        :param all_move: every mask is a mover's own, and not that of a seat that only waits
        """
        try:
            given = np.asarray(actions)
        except ValueError:  # ragged
            given = np.asarray(actions, object)
        if given.dtype.kind not in "iub" or given.shape not in shapes:
            raise InputError(
                f"actions must be integers of shape {seats.shape}, not {given.dtype} {given.shape}"
            )
        flat = np.ascontiguousarray(given, np.int64).ravel()
        if not (all_move and self.sure and all_below(flat, self._choices)):
            outside, masked = faulty_actions(flat, masks.reshape(-1, self._choices), seats.ravel())
            if outside:
                raise self._outside(f"and {outside} of these do not")
            if masked:
                self.masked(f"{masked} of these actions are not legal now")
        return flat.reshape(seats.shape)

    def masked(self, problem: str) -> None:
        """Raise or warn, for an action that is in the space and not legal now."""
        if self._strict:
            raise InputError(f"{problem}: see the action mask")
        if not self._warned:
            self._warned = True
            effect = "a masked action is replaced by the game's fallback, with no further warning"
            warnings.warn(f"{problem}: {effect}", stacklevel=4)

    def _outside(self, ending: str) -> InputError:
        return InputError(f"actions run from 0 to {self._choices - 1}, {ending}")
