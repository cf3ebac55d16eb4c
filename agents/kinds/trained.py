"""What trained agents share: the tables that they were trained at, and so may play."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import numpy as np

from trevite.agents.kinds.one_game import OneGameAgent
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


class Trained(OneGameAgent):
    """It plays the table `spec` and smaller ones, under those rules or with one of `variants` applied."""

    def __init__(self, spec: Spec, inputs: int, variants: Sequence[Json], name: str) -> None:
        """`inputs` is how much of an observation it reads: the head, and whole slots."""
        self.spec = self.trained_for = spec
        self.observes = cast(Observed, spec.observation)
        self.inputs, self.variants, self.name = inputs, list(variants), name
        self.slots_read = spec.layout.slots_in(inputs)
        self._fits = {spec}

    def for_table(self, spec: Spec) -> Self:
        if spec not in self._fits:
            self._check_fit(spec)
            self._fits = {self.trained_for, spec}
        return self

    @functools.cached_property
    def identity(self) -> str:
        return checksum(self.contents().tensors)

    def _check_fit(self, spec: Spec) -> None:
        own = self.trained_for
        if spec.game is not own.game:
            raise InputError(f"{self.name} plays {own.game.id}, not {spec.game.id}")
        self._check_size(spec.players)
        if unfamiliar := self._unfamiliar_rules(spec):
            asked = spec.rules.of_play()
            differences = [f"{name}={known}, not {name}={asked[name]}" for name, known in unfamiliar.items()]
            raise UnfamiliarRules(
                f"{self.name} was trained with {'; and '.join(differences)}", len(unfamiliar)
            )

    def _unfamiliar_rules(self, spec: Spec) -> dict[str, str]:
        """The options in which `spec` differs from the nearest rules of training, with their values there."""
        own = self.trained_for
        asked = spec.rules.of_play()
        try:
            known = [
                Spec.of(own.game.id, spec.players, own.changed_rules | variant).rules.of_play()
                for variant in self.variants or [{}]
            ]
        except InputError:
            raise InputError(f"{self.name} was trained at {own}, and those rules fit no other size") from None
        nearest = min(known, key=lambda rules: sum(rules[option] != asked[option] for option in asked))
        return {
            option: " or ".join(dict.fromkeys(str(rules[option]) for rules in known))
            for option, value in asked.items()
            if value != nearest[option]
        }

    def _check_size(self, players: int) -> None:
        if players > (most := self.trained_for.players):
            raise InputError(f"{self.name} was trained for up to {most} players, not {players}")

    def act(self, observation: Mapping[str, Any], memory: Floats | None = None) -> int:
        action = super().act(observation, memory)
        self._check_size(int(players_in(np.asarray(observation["observation"])[None])[0]))
        return action


def fitted(observations: Floats, size: int) -> Floats:
    """Cut to `size` features, or padded with the zeros of absent slots."""
    missing = size - observations.shape[1]
    return np.pad(observations, ((0, 0), (0, missing))) if missing > 0 else observations[:, :size]
