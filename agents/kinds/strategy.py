"""An agent that looks its moves up: a best response, or a solution."""

import functools
from collections.abc import Mapping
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


def cannot_arise(spec: Spec, consequence: str = "the exact strategy has no move for it") -> InputError:
    return InputError(f"this position cannot arise in {spec}, so {consequence}")


class StrategyAgent(OneGameAgent):
    """A tabular policy.

    :param tensors: the `keys` (rows,) of observations with their `probabilities` (rows, actions), or else one
        `strategy` in the layout of the game's own solver, which then reads it
    """

    def __init__(self, name: str, spec: Spec, tensors: dict[str, NDArray[Any]]) -> None:
        self.name = name
        self.spec = spec
        self.slots_read = spec.players
        self.computed_for = spec  # `spec` may become a smaller table, which it also covers
        self.tensors = tensors

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        if "strategy" in self.tensors:
            solver = part(self.computed_for.game, "solver")
            return np.asarray(solver.play(self.tensors["strategy"], self.computed_for, observations))
        rows = self._find(observations, masks)
        is_listed = rows != MISSING
        probabilities = masks.astype(np.float32)  # a forced move needs no row
        probabilities[is_listed] = self.tensors["probabilities"][rows[is_listed]]
        if not is_listed.all():
            is_unknown = ~is_listed & (masks.sum(axis=1) > 1)
            if is_unknown.any():
                probabilities[is_unknown] = self._decide_unlisted(observations[is_unknown], masks[is_unknown])
        return probabilities

    def knows(self, observations: Floats, masks: Masks) -> Flags:
        """Which of these positions it has a move for."""
        if "strategy" in self.tensors:
            return np.ones(len(masks), np.bool_)
        return np.asarray((self.rows_of(observations, masks) != MISSING) | (masks.sum(axis=1) < 2))

    def rows_of(self, observations: Floats, masks: Masks) -> NDArray[np.int32]:
        """The row of each position among the `keys`, or MISSING. It checks the arrays first."""
        return self._find(*self._checked(observations, masks))

    def _find(self, observations: Floats, masks: Masks) -> NDArray[np.int32]:
        return self._index.find(observation_keys(observations, masks))

    def _decide_unlisted(self, observations: Floats, masks: Masks) -> Floats:
        raise cannot_arise(self.computed_for)

    @functools.cached_property
    def _index(self) -> Index:
        return Index(self.tensors["keys"])

    def contents(self) -> Contents:
        return Contents(self.computed_for, {"holds": "strategy"}, self.tensors)

    def covers(self, spec: Spec) -> bool:
        """Whether `spec` has its game and rules, and no more players: its games come to such tables."""
        same_rules = spec.rules.of_play() == self.computed_for.rules.of_play()
        return (
            spec.game is self.computed_for.game and same_rules and spec.players <= self.computed_for.players
        )

    def for_table(self, spec: Spec) -> Agent:
        if not self.covers(spec):
            raise InputError(f"{self.name} was computed for {self.computed_for}, not for {spec}")
        return self


def is_strategy(spec: Spec, tensors: Mapping[str, NDArray[Any]]) -> bool:
    """Whether a file's `tensors` make a `StrategyAgent` for this table."""
    if tensors.keys() == {"keys", "probabilities"}:
        keys = tensors["keys"]
        has_a_row_for_each = tensors["probabilities"].shape == (*keys.shape, len(spec.moves))
        return bool(keys.dtype == np.uint64 and keys.ndim == 1 and has_a_row_for_each)
    return "strategy" in tensors and part(spec.game, "solver") is not None
