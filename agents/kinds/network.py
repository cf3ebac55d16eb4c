"""A trained network, played without torch."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from trevite.agents.kinds import perceptron
from trevite.agents.kinds.gru import as_gru, next_state_of
from trevite.agents.kinds.perceptron import Layer
from trevite.agents.kinds.trained import Trained
from trevite.agents.protocol import CompiledPolicy, Contents
from trevite.agents.stored.tensor_file import Tensors
from trevite.common.compute.matmul import aligned
from trevite.common.types import Floats, Json, Masks
from trevite.envs.spec import Spec

Activation = Literal["relu", "tanh"]
GRU = "gru."  # begins the names of its tensors


class Network(Trained):
    """A multilayer perceptron over the head and the first `slots_read` slots of an observation.

    :param gru: the input layer and the recurrent layer of a GRU. That then reads the observation first, and
        the perceptron reads the observation followed by the GRU's new state.
    """

    thread_safe = True

    def __init__(
        self,
        spec: Spec,
        layers: Sequence[Layer],
        activation: Activation,
        name: str = "network",
        gru: Sequence[Layer] = (),
        variants: Sequence[Json] = (),
    ) -> None:
        self.activation = activation
        self.gru = [(aligned(weight), aligned(bias)) for weight, bias in gru]
        self._weights, self._widths = perceptron.packed(layers)
        self._scratch_size = perceptron.scratch_size(self._widths)
        if gru:
            recurrent_weight, _ = self.gru[1]
            self.seat_memory = len(recurrent_weight)
        super().__init__(spec, int(self._widths[0]) - self.seat_memory, variants, name)

    @property
    def layers(self) -> list[Layer]:
        """The perceptron's. They share its memory."""
        return perceptron.unpacked(self._weights, self._widths)

    def decide(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        inputs = observations
        if memory is not None:
            next_state, inputs = next_state_of(as_gru(self.gru), observations, memory)
            memory[:] = next_state
        return self._perceptron().probabilities(inputs, masks)

    def compiled(self, max_rows: int) -> CompiledPolicy | None:
        return None if self.gru else self._perceptron()

    def contents(self) -> Contents:
        tensors = layer_tensors(self.layers) | layer_tensors(self.gru, GRU)
        return Contents(self.trained_for, {"activation": self.activation, "variants": self.variants}, tensors)

    def _perceptron(self) -> CompiledPolicy:
        """With a scratch buffer of its own, since several threads may ask at once."""
        scratch = np.empty(self._scratch_size, np.float32)
        parameters = self._weights, self._widths, self.activation == "tanh", scratch
        return CompiledPolicy(perceptron.probabilities, parameters)


def layer_tensors(layers: Sequence[Layer], prefix: str = "") -> Tensors:
    """The layers by their names in a file: `0.weight`, `0.bias`, `1.weight` and so on."""
    tensors: Tensors = {}
    for depth, (weight, bias) in enumerate(layers):
        tensors[f"{prefix}{depth}.weight"] = weight
        tensors[f"{prefix}{depth}.bias"] = bias
    return tensors
