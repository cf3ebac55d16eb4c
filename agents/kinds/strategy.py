"""An agent that looks its moves up."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trevite.agents.base import Agent
from trevite.agents.kinds.one_game import OneGameAgent
from trevite.agents.lookup import MISSING, Index, observation_keys
from trevite.agents.protocol import Contents
from trevite.common.errors import InputError
from trevite.common.types import Flags, Floats, Masks
from trevite.envs.registry import part
from trevite.envs.spec import Spec


def cannot_arise(spec: Spec, so: str = "the exact strategy has no move for it") -> InputError:
    return InputError(f"this position cannot arise in {spec}, so {so}")


class StrategyAgent(OneGameAgent):
    """`tensors` hold the `keys` of observations with their `probabilities`.

    Or they hold a `strategy` in the layout of the game's own solver, which then reads it.
    """

    def __init__(self, name: str, spec: Spec, tensors: dict[str, Any]) -> None:
        self.name, self.spec, self.slots_read = name, spec, spec.players
        self.computed_for, self.tensors = spec, tensors

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        spec = self.computed_for
        if "strategy" in self.tensors:
            return np.asarray(part(spec.game, "solver").play(self.tensors["strategy"], spec, observations))
        rows, found = self.rows_of(observations, masks), masks.astype(np.float32)
        listed = rows != MISSING
        found[listed] = self.tensors["probabilities"][rows[listed]]
        if not listed.all() and (unknown := ~listed & (masks.sum(axis=1) > 1)).any():
            found[unknown] = self._elsewhere(observations[unknown], masks[unknown])
        return found

    def knows(self, observations: Floats, masks: Masks) -> Flags:
        """Which of these positions it has a move for."""
        if "strategy" in self.tensors:
            return np.ones(len(masks), np.bool_)
        return np.asarray((self.rows_of(observations, masks) != MISSING) | (masks.sum(axis=1) < 2))

    def rows_of(self, observations: Floats, masks: Masks) -> NDArray[np.int32]:
        """The place of each position among the `keys`, or MISSING."""
        return self._index.find(observation_keys(observations, masks))

    def _elsewhere(self, observations: Floats, masks: Masks) -> Floats:
        raise cannot_arise(self.computed_for)

    @functools.cached_property
    def _index(self) -> Index:
        return Index(self.tensors["keys"])

    def contents(self) -> Contents:
        return Contents(self.computed_for, {"holds": "strategy"}, self.tensors)

    def covers(self, spec: Spec) -> bool:
        own = self.computed_for
        return (
            spec.game is own.game
            and spec.players <= own.players
            and spec.rules.of_play() == own.rules.of_play()
        )

    def for_table(self, spec: Spec) -> Agent:
        if not self.covers(spec):
            raise InputError(f"{self.name} was computed for {self.computed_for}, not for {spec}")
        return self


def is_strategy(spec: Spec, tensors: dict[str, Any]) -> bool:
    """Whether a file's `tensors` make a `StrategyAgent` for this table."""
    if tensors.keys() == {"keys", "probabilities"}:
        keys, shape = tensors["keys"], tensors["probabilities"].shape
        return bool(keys.dtype == np.uint64 and shape == (*keys.shape, len(spec.moves)) and keys.ndim == 1)
    return "strategy" in tensors and part(spec.game, "solver") is not None
