"""A trained network, played with NumPy alone."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from trevite.agents.stored.trained import Trained, fitted
from trevite.common.types import Floats, Json, Masks
from trevite.envs.engine.compiled import Constant, constant, kernel
from trevite.envs.spec import Spec

Activation = Literal["relu", "tanh"]
Layer = tuple[Floats, Floats]  # weight (inputs, outputs) and bias
CHUNK = 512  # the most rows at a time, so that the hidden layers stay in the CPU's cache
SMALL_PRODUCT = 1_000_000  # up to so many multiplications, OpenBLAS copies no matrix, which saves a third
FLOORS = {"relu": np.float32(0), "tanh": np.float32(-np.inf), None: np.float32(-np.inf)}


@kernel
def _add_bias(values: Floats, bias: Floats, floor: np.float32) -> None:
    for row in range(values.shape[0]):
        for unit in range(values.shape[1]):
            value = values[row, unit] + bias[unit]
            values[row, unit] = floor if value < floor else value


def chunk_for(layers: Sequence[Layer]) -> int:
    """How many rows to take through these layers at a time."""
    rows = SMALL_PRODUCT // max(weight.size for weight, _ in layers) // 16 * 16
    return rows if CHUNK // 4 <= rows < CHUNK else CHUNK


def dense(inputs: Floats, layer: Layer, activation: Activation | None, out: Floats | None = None) -> Floats:
    """One layer. Inputs that are left off the end count as zeros."""
    weight, bias = layer
    values: Floats = inputs.dot(weight[: inputs.shape[1]], out)
    _add_bias(values, bias, FLOORS[activation])
    return np.tanh(values, out=values) if activation == "tanh" else values


def remember(gru: Sequence[Layer], inputs: Floats, memory: Floats) -> Floats:
    """The next state of a GRU, as in torch: its two layers each give the reset, update and new gates."""
    size, seen, kept = memory.shape[1], dense(inputs, gru[0], None), dense(memory, gru[1], None)
    gates: Any = 0.5 + 0.5 * np.tanh(0.5 * (seen[:, : 2 * size] + kept[:, : 2 * size]))
    new = np.tanh(seen[:, 2 * size :] + gates[:, :size] * kept[:, 2 * size :])
    after: Floats = new + gates[:, size:] * (memory - new)
    return after


@kernel
def _below_highest(choices: Constant, logits: Floats, masks: Masks) -> None:
    for row in range(len(logits)):
        highest = np.float32(-3e38)
        for action in range(len(choices)):
            logits[row, action] = logits[row, action] if masks[row, action] else np.float32(-np.inf)
            highest = max(highest, logits[row, action])
        for action in range(len(choices)):
            logits[row, action] -= highest


@kernel
def _normalise(choices: Constant, odds: Floats) -> None:
    for row in range(len(odds)):
        total = np.float32(0)
        for action in range(len(choices)):
            total += odds[row, action]
        for action in range(len(choices)):
            odds[row, action] /= max(total, np.float32(1))  # the total is 0 where nobody is to move


def softmax(logits: Floats, masks: Masks) -> Floats:
    """Turn `logits` into probabilities of the legal actions, in place."""
    choices = constant(logits.shape[1])
    _below_highest(choices, logits, masks)
    _normalise(choices, np.exp(logits, out=logits))
    return logits


class Network(Trained):
    """A multilayer perceptron over the head and the first `slots_read` slots of an observation.

    With a `gru`, that reads them first, and the perceptron reads them followed by its new state.
    """

    def __init__(
        self,
        spec: Spec,
        layers: Sequence[Layer],
        activation: Activation,
        name: str = "network",
        gru: Sequence[Layer] = (),
        variants: Sequence[Json] = (),
    ) -> None:
        self.layers, self.gru, self.activation = _copies(layers), _copies(gru), activation
        self.seat_memory, self._chunk = len(self.gru[1][0]) if gru else 0, chunk_for(self.layers)
        super().__init__(spec, len(self.layers[0][0]) - self.seat_memory, variants, name)

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        observations, masks = self._checked(self.trained_for, observations, masks)
        memory = self._checked_memory(memory, len(masks)) if self.gru else None
        return self._forward(observations, masks, memory)

    @property
    def unchecked(self) -> Callable[[Floats, Masks], Floats]:
        own = getattr(self.probabilities, "__func__", None) is Network.probabilities
        return self._forward if own else self.probabilities

    def _forward(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        *hidden, last = self.layers
        out = np.empty(masks.shape, np.float32)
        for first in range(0, len(out), self._chunk):
            rows = slice(first, first + self._chunk)
            values = observations[rows, : self.inputs]
            if memory is not None:
                memory[rows] = remember(self.gru, values, memory[rows])
                values = np.hstack([fitted(values, self.inputs), memory[rows]])
            for layer in hidden:
                values = dense(values, layer, self.activation)
            dense(values, last, None, out[rows])
        return softmax(out, masks)


def _copies(layers: Sequence[tuple[Any, Any]]) -> list[Layer]:
    return [(aligned(weight), aligned(bias)) for weight, bias in layers]


def aligned(values: Any) -> Floats:
    """A copy that begins on a cache line. BLAS multiplies by such a matrix a quarter faster."""
    room = np.empty(np.size(values) + 16, np.float32)
    copy = room[-room.ctypes.data % 64 // 4 :][: np.size(values)].reshape(np.shape(values))
    copy[...] = values
    return copy
