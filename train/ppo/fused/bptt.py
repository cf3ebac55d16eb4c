"""Backpropagation through time for the GRU. Rows are packed: `batch_sizes` has the count of each step."""

from typing import NamedTuple

import numpy as np

from trevite.agents.kinds.gru import BLOCK, Gru, step, step_back
from trevite.common.compute.jit import kernel
from trevite.common.compute.matmul import NO_FLOOR, multiply_add
from trevite.common.types import Floats, Integers
from trevite.train.ppo.fused.backprop import AS_IT_IS, add_layer_gradient


class Unrolled(NamedTuple):
    """A GRU's pass over one minibatch."""

    first_states: Floats  # (chunks, memory), as they were in play
    inputs: Floats  # (rows, inputs)
    gates: Floats  # (rows, 4 * memory), what the backward pass needs
    states: Floats  # (rows, memory), after each step
    joined: Floats  # (rows, inputs + memory), what the actor reads
    state_gradient: Floats  # (rows, memory)
    scratch: Floats  # (2, BLOCK, 3 * memory), for the two linear layers' outputs


@kernel
def unroll(gru: Gru, batch_sizes: Integers, unrolled: Unrolled) -> None:
    """The forward pass, which fills in `gates`, `states` and `joined`."""
    previous = unrolled.first_states
    start = 0
    for time in range(len(batch_sizes)):
        rows = slice(start, start + batch_sizes[time])
        step(
            gru,
            unrolled.inputs[rows],
            previous,
            unrolled.scratch,
            unrolled.gates[rows],
            unrolled.states[rows],
            unrolled.joined[rows],
        )
        previous = unrolled.states[rows]
        start += batch_sizes[time]


@kernel
def backpropagate_through_time(
    recurrent_weight: Floats,
    batch_sizes: Integers,
    unrolled: Unrolled,
    ones: Floats,
    input_layer_gradient: Floats,
    recurrent_layer_gradient: Floats,
) -> None:
    """Carry `state_gradient` back from step to step, and add to the gradients of the GRU's two layers.

    :param recurrent_weight: (3 * memory, memory)
    """
    end = len(unrolled.states)
    for time in range(len(batch_sizes) - 1, -1, -1):
        start = end - batch_sizes[time]
        previous_start = start - batch_sizes[max(time - 1, 0)]
        for chunk in range(0, batch_sizes[time], BLOCK):
            count = min(BLOCK, batch_sizes[time] - chunk)
            rows = slice(start + chunk, start + chunk + count)
            previous_rows = slice(previous_start + chunk, previous_start + chunk + count)
            previous = (
                unrolled.states[previous_rows] if time else unrolled.first_states[chunk : chunk + count]
            )

            at_state = unrolled.state_gradient[rows]
            at_input_layer = unrolled.scratch[0, :count]
            at_recurrent_layer = unrolled.scratch[1, :count]
            step_back(previous, unrolled.gates[rows], at_state, at_input_layer, at_recurrent_layer)
            add_layer_gradient(unrolled.inputs[rows], at_input_layer, ones, input_layer_gradient)
            add_layer_gradient(previous, at_recurrent_layer, ones, recurrent_layer_gradient)
            if time:
                at_previous = unrolled.state_gradient[previous_rows]
                for index in range(np.uint64(at_previous.size)):
                    at_previous.flat[index] += at_state.flat[index]
                multiply_add(
                    at_recurrent_layer, recurrent_weight, at_previous, at_previous, NO_FLOOR, AS_IT_IS
                )
        end = start
