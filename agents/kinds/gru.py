"""One step of a GRU (Cho and others, 2014), forward and backward. It is tested against torch's formula::

    reset, update = sigmoid(from_input + from_state)
    candidate = tanh(from_input + reset * from_state)
    next_state = candidate + update * (state - candidate)

`from_input` is a linear layer over the input and `from_state` one over the state. Each has 3 * size outputs:
a third for the reset gate, one for the update gate, and one for the candidate.

A row of a `trace` holds what the backward pass needs: reset, update, candidate, and the last third of
`from_state`. Each loop here touches few arrays, or it would not be vectorised.
"""

import functools
from collections.abc import Sequence

import numpy as np

from trevite.agents.kinds.perceptron import ONE, Layer, tanh_of
from trevite.common.compute.jit import kernel
from trevite.common.compute.matmul import NO_FLOOR, multiply_add
from trevite.common.compute.primitives import clear, copy_floats
from trevite.common.types import Floats

Gru = tuple[Floats, Floats, Floats, Floats]  # the input layer's weight and bias, and the recurrent layer's
HALF = np.float32(0.5)
BLOCK = 96  # rows at a time, whose `from_input` and `from_state` stay in the cache


def as_gru(layers: Sequence[Layer]) -> Gru:
    """The two layers as the kernels take them, with each bias as a row."""
    (input_weight, input_bias), (recurrent_weight, recurrent_bias) = layers
    return input_weight, input_bias[None], recurrent_weight, recurrent_bias[None]


def next_state_of(gru: Gru, inputs: Floats, memory: Floats) -> tuple[Floats, Floats]:
    """From the state `memory` (n, size), the next state alone, and the inputs followed by it."""
    input_weight, _, _, _ = gru
    count, size = memory.shape
    state = np.ascontiguousarray(memory)
    next_state = np.empty_like(state)
    joined = np.empty((count, len(input_weight) + size), np.float32)
    scratch = np.empty((2, BLOCK, 3 * size), np.float32)
    unused_trace = np.empty((1, 4 * size), np.float32)
    step(gru, inputs, state, scratch, unused_trace, next_state, joined)
    return next_state, joined


@functools.partial(kernel, fastmath={"contract"})
def step(
    gru: Gru,
    inputs: Floats,
    state: Floats,
    scratch: Floats,
    trace: Floats,
    next_state: Floats,
    joined: Floats,
) -> None:
    """The forward pass for n rows. It fills in the last three arguments.

    :param scratch: (2, BLOCK, 3 * size)
    :param trace: (n, 4 * size), or one row that is written over
    :param joined: (n, inputs + size): the inputs, padded with zeros, and then the next state
    """
    input_weight, input_bias, recurrent_weight, recurrent_bias = gru
    width = len(input_weight)
    size = np.uint64(next_state.shape[1])
    gates = size + size  # where the candidate begins
    for start in range(0, len(next_state), BLOCK):
        count = min(BLOCK, len(next_state) - start)
        stop = start + count
        from_input = scratch[0, :count]
        from_state = scratch[1, :count]
        multiply_add(inputs[start:stop], input_weight, input_bias, from_input, NO_FLOOR, np.bool_(0))
        multiply_add(state[start:stop], recurrent_weight, recurrent_bias, from_state, NO_FLOOR, np.bool_(0))
        for index in range(count):
            row = start + index
            traced = trace[min(row, len(trace) - 1)]
            old = state[row]
            new = next_state[row]
            for unit in range(gates):  # the sigmoid, by way of tanh
                traced[unit] = HALF + HALF * tanh_of(
                    HALF * (from_input[index, unit] + from_state[index, unit])
                )
            for unit in range(size):
                reset = traced[unit]
                traced[gates + unit] = tanh_of(
                    from_input[index, gates + unit] + reset * from_state[index, gates + unit]
                )
            for unit in range(size):
                update = traced[size + unit]
                candidate = traced[gates + unit]
                new[unit] = candidate + update * (old[unit] - candidate)
            copy_floats(traced, gates + size, from_state[index, gates:])
            copy_floats(joined[row], 0, inputs[row, :width])
            clear(joined[row, inputs.shape[1] : width])
            copy_floats(joined[row], width, new)


@kernel
def step_back(
    state: Floats, trace: Floats, state_gradients: Floats, input_layer: Floats, recurrent_layer: Floats
) -> None:
    """The backward pass for n rows, as far as the outputs of the two linear layers.

    :param state_gradients: (n, size), at the next state. They become those at `state`, but for the part that
        passes through the recurrent layer.
    :param input_layer: (n, 3 * size), filled with the gradients at `from_input`
    :param recurrent_layer: likewise, at `from_state`
    """
    size = np.uint64(state_gradients.shape[1])
    gates = size + size
    for row in range(len(state_gradients)):
        reset = trace[row]
        update = trace[row, size:]
        candidate = trace[row, gates:]
        from_state = trace[row, gates + size :]
        at_state = state_gradients[row]
        at_update = input_layer[row, size:]
        at_candidate = input_layer[row, gates:]
        for unit in range(size):
            at_candidate[unit] = at_state[unit] * (ONE - update[unit])
        for unit in range(size):  # with the sigmoid's derivative, of which `at_candidate` has one factor
            at_update[unit] = at_candidate[unit] * update[unit] * (state[row, unit] - candidate[unit])
        for unit in range(size):  # through the tanh
            at_candidate[unit] *= ONE - candidate[unit] * candidate[unit]
        for unit in range(size):
            recurrent_layer[row, gates + unit] = at_candidate[unit] * reset[unit]
        for unit in range(size):  # at the reset gate
            input_layer[row, unit] = (
                recurrent_layer[row, gates + unit] * (ONE - reset[unit]) * from_state[unit]
            )
        for unit in range(size):
            at_state[unit] *= update[unit]
        copy_floats(recurrent_layer[row], 0, input_layer[row, :gates])  # a gate adds the two layers
