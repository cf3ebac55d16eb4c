"""What trained agents share: the tables that they were trained at, and so may play."""

import copy
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.one_game import OneGameAgent
from trevite.agents.protocol import TableTooLarge
from trevite.agents.stored.tensor_file import checksum
from trevite.common.errors import InputError
from trevite.common.types import Floats, Json
from trevite.envs.engine.game import Observed
from trevite.envs.engine.layout import players_in
from trevite.envs.spec import Spec


class UnfamiliarRules(InputError):
    """An agent was not trained under a table's rules, which differ from its own in `count` options."""

    def __init__(self, message: str, count: int = 1) -> None:
        super().__init__(message)
        self.count = count


class Extrapolating(Agent):
    """An agent that reads a fixed number of slots, and so can play a larger table if it is allowed to."""

    _may_extrapolate = False

    def extrapolating(self) -> Self:
        agent = copy.copy(self)
        agent._may_extrapolate = True
        return agent

    def _seated_among(self, players: int, max_players: int) -> Self:
        """This agent or, where that changes, a copy whose name says whether it is extrapolated."""
        extrapolated = players > max_players
        if extrapolated == self.extrapolated:
            return self
        remark = f" (extrapolated from {max_players} players)"
        agent = copy.copy(self)
        agent.extrapolated = extrapolated
        agent.name = self.name + remark if extrapolated else self.name.removesuffix(remark)
        return agent


class Trained(Extrapolating, OneGameAgent):
    """It plays the table `spec` and smaller ones, under those rules or with one of `variants` applied.

    :param inputs: how much of an observation it reads: the head, and whole slots
    """

    def __init__(self, spec: Spec, inputs: int, variants: Sequence[Json], name: str) -> None:
        self.spec = spec
        self.trained_for = spec
        self.inputs = inputs
        self.variants = list(variants)
        self.name = name
        self.observes = cast(Observed, spec.observation)
        self.slots_read = spec.layout.slots_in(inputs)
        self._known_to_fit = {spec}  # since a bot asks at every move, and the check is slow

    def for_table(self, spec: Spec) -> Self:
        if spec not in self._known_to_fit:
            self._check_fit(spec)
            self._known_to_fit = {self.trained_for, spec}
        return self._seated_among(spec.players, self.trained_for.players)

    @functools.cached_property
    def identity(self) -> str:
        return checksum(self.contents().tensors)

    def _check_fit(self, spec: Spec) -> None:
        trained_for = self.trained_for
        if spec.game is not trained_for.game:
            raise InputError(f"{self.name} plays {trained_for.game.id}, not {spec.game.id}")
        self._check_size(spec.players)
        if unfamiliar := self._unfamiliar_rules(spec):
            asked = spec.rules.of_play()
            differences = [f"{name}={known}, not {name}={asked[name]}" for name, known in unfamiliar.items()]
            raise UnfamiliarRules(
                f"{self.name} was trained with {'; and '.join(differences)}", len(unfamiliar)
            )

    def _unfamiliar_rules(self, spec: Spec) -> dict[str, str]:
        """The options in which `spec` differs from the nearest rules of training, with their values there."""
        trained_for = self.trained_for
        asked = spec.rules.of_play()
        try:
            known = _rules_of_training(trained_for, json.dumps(self.variants), spec.players)
        except InputError:
            raise InputError(
                f"{self.name} was trained at {trained_for}, and those rules fit no other size"
            ) from None
        nearest = min(known, key=lambda rules: sum(rules[option] != asked[option] for option in asked))
        return {
            option: " or ".join(dict.fromkeys(str(rules[option]) for rules in known))
            for option, value in asked.items()
            if value != nearest[option]
        }

    def _check_size(self, players: int) -> None:
        max_players = self.trained_for.players
        if players > max_players and not self._may_extrapolate:
            problem = f"{self.name} was trained for up to {max_players} players, not {players}"
            raise TableTooLarge(problem, max_players)

    def act(self, observation: Mapping[str, Any], memory: Floats | None = None) -> int:
        action = super().act(observation, memory)
        self._check_size(int(players_in(np.asarray(observation["observation"])[None])[0]))
        return action


def fitted(observations: Floats, size: int) -> Floats:
    """Shortened to `size` features, or padded with the zeros of absent slots."""
    missing = size - observations.shape[1]
    return np.pad(observations, ((0, 0), (0, missing))) if missing > 0 else observations[:, :size]


@functools.lru_cache(maxsize=2048)  # an export asks each network about thousands of tables
def _rules_of_training(trained_for: Spec, variants_json: str, players: int) -> list[Json]:
    """The options of play under each variant, at a table of `players`. Callers share them."""
    return [
        Spec.of(trained_for.game.id, players, trained_for.changed_rules | variant).rules.of_play()
        for variant in json.loads(variants_json) or [{}]
    ]
