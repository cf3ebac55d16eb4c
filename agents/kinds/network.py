"""A trained network, played with NumPy alone."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from trevite.agents.kinds.gru import as_gru, remember
from trevite.agents.kinds.perceptron import Layer, block_for, packed, probabilities, unpacked
from trevite.agents.kinds.trained import Trained
from trevite.agents.protocol import CompiledPolicy, Contents
from trevite.agents.stored.tensor_file import Tensors
from trevite.common.compute.matmul import aligned
from trevite.common.types import Floats, Integers, Json, Masks
from trevite.envs.spec import Spec

Activation = Literal["relu", "tanh"]
GRU = "gru."  # begins the names of its tensors


class Network(Trained):
    """A multilayer perceptron over the head and the first `slots_read` slots of an observation.

    With a `gru`, that reads them first, and the perceptron reads them followed by its new state.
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
        self.gru, self.activation = [(aligned(weight), aligned(bias)) for weight, bias in gru], activation
        self._weights, self._widths = packed(layers)
        self._flow = block_for(self._widths) * int(self._widths[1:-1].sum()) + 16  # to reach a cache line
        self.seat_memory = len(self.gru[1][0]) if gru else 0
        super().__init__(spec, int(self._widths[0]) - self.seat_memory, variants, name)

    @property
    def layers(self) -> list[Layer]:
        """They share its memory."""
        return unpacked(self._weights, self._widths)

    def compiled(self, rows: int) -> CompiledPolicy | None:
        return None if self.gru else CompiledPolicy(probabilities, self._perceptron())

    def _perceptron(self) -> tuple[Floats, Integers, bool, Floats]:
        return self._weights, self._widths, self.activation == "tanh", np.empty(self._flow, np.float32)

    def contents(self) -> Contents:
        tensors = layer_tensors(self.layers) | layer_tensors(self.gru, GRU)
        return Contents(self.trained_for, {"activation": self.activation, "variants": self.variants}, tensors)

    def decide(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        if memory is not None:
            memory[:], observations = remember(as_gru(self.gru), observations, memory)
        out = np.empty(masks.shape, np.float32)
        probabilities(self._perceptron(), observations, masks, out)
        return out


def layer_tensors(layers: list[Layer], prefix: str = "") -> Tensors:
    return {
        f"{prefix}{place}.{part}": values
        for place, layer in enumerate(layers)
        for part, values in zip(("weight", "bias"), layer, strict=True)
    }
