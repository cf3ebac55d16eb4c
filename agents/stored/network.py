"""A trained network, played with NumPy alone."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from trevite.agents.base import Agent
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.engine.compiled import kernel
from trevite.envs.engine.layout import players_in
from trevite.envs.spec import Spec

Activation = Literal["relu", "tanh"]
Layer = tuple[Floats, Floats]  # weight (inputs, outputs) and bias
CHUNK = 1024  # rows at a time, so that the hidden layers stay in the CPU's cache


@kernel
def _add_bias(values: Floats, bias: Floats, floor: np.float32) -> None:
    for row in range(values.shape[0]):
        for unit in range(values.shape[1]):
            value = values[row, unit] + bias[unit]
            values[row, unit] = floor if value < floor else value


@kernel
def _masked_softmax(logits: Floats, bias: Floats, masks: Masks, out: Floats) -> None:
    for row in range(len(logits)):
        highest, total = np.float32(-np.inf), np.float32(0)
        for action in range(len(bias)):
            out[row, action] = logits[row, action] + bias[action] if masks[row, action] else -np.inf
            highest = max(highest, out[row, action])
        for action in range(len(bias)):
            out[row, action] = np.exp(out[row, action] - highest) if masks[row, action] else 0
            total += out[row, action]
        for action in range(len(bias)):
            out[row, action] /= max(total, np.float32(1))  # the total is 0 where nobody is to move


class Network(Agent):
    """A multilayer perceptron that was trained at the table `spec`, and plays smaller ones too.

    It reads the head and the first `slots_read` slots of an observation, padded with zeros if need be.
    """

    spec: Spec
    slots_read: int

    def __init__(
        self, spec: Spec, layers: Sequence[Layer], activation: Activation, name: str = "network"
    ) -> None:
        self.spec = self.trained_for = spec
        self.activation, self.name = activation, name
        self.layers = [(np.array(w, np.float32, order="C"), np.array(b, np.float32)) for w, b in layers]
        layout = spec.game.layout
        self.slots_read = (len(self.layers[0][0]) - layout.head_size) // layout.slot_size
        self._fits = {spec}

    def for_table(self, spec: Spec) -> "Network":
        if spec not in self._fits:
            self._check_fit(spec)
            self._fits = {self.trained_for, spec}
        return self

    def _check_fit(self, spec: Spec) -> None:
        own = self.trained_for
        if spec.game is not own.game:
            raise InputError(f"{self.name} plays {own.game.id}, not {spec.game.id}")
        if spec.players > own.players:
            raise InputError(f"{self.name} was trained for up to {own.players} players, not {spec.players}")
        try:
            known, asked = (
                Spec.of(own.game.id, spec.players, own.changed_rules).rules.of_play(),
                spec.rules.of_play(),
            )
        except InputError:
            raise InputError(f"{self.name} was trained at {own}, and those rules fit no other size") from None
        for option, value in asked.items():
            if value != known[option]:
                raise InputError(
                    f"{self.name} was trained with {option}={known[option]}, not {option}={value}"
                )

    def act(self, observation: Mapping[str, Any]) -> int:
        action = super().act(observation)
        players = int(players_in(np.asarray(observation["observation"])[None])[0])
        if players > self.trained_for.players:
            raise InputError(
                f"{self.name} was trained for up to {self.trained_for.players} players, not {players}"
            )
        return action

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        observations, masks = np.asarray(observations, np.float32), np.ascontiguousarray(masks, np.int8)
        self._check_shapes(self.trained_for, observations, masks)
        *hidden, (last_weight, last_bias) = self.layers
        floor = np.float32(0 if self.activation == "relu" else -np.inf)
        out = np.empty(masks.shape, np.float32)
        for first in range(0, len(out), CHUNK):
            rows = slice(first, first + CHUNK)
            values = observations[rows, : len(self.layers[0][0])]
            for weight, bias in hidden:
                values = values @ weight[: values.shape[1]]  # slots that are absent count as zeros
                _add_bias(values, bias, floor)
                if self.activation == "tanh":
                    np.tanh(values, out=values)
            _masked_softmax(values @ last_weight[: values.shape[1]], last_bias, masks[rows], out[rows])
        return out
