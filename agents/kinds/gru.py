"""One step of a GRU, forward and backward. The formula that it is tested against is torch's:

reset, update = sigmoid(seen + kept)    where `seen` is a layer over the input, and `kept` one over the state
new = tanh(seen + reset * kept)         each with a third of those layers' outputs
after = new + update * (before - new)

A row of a `trace` holds what the way back needs: reset, update, new, and the last third of `kept`. Each loop
here touches few arrays, or it would not go in vectors.
"""

import functools
from collections.abc import Sequence

import numpy as np

from trevite.agents.kinds.perceptron import ONE, Layer, tanh_of
from trevite.common.compute.jit import kernel
from trevite.common.compute.matmul import NO_FLOOR, multiply_add
from trevite.common.compute.primitives import clear, copy_floats
from trevite.common.types import Floats

Gru = tuple[Floats, Floats, Floats, Floats]  # each layer's weight, and its bias as a row
HALF = np.float32(0.5)
BLOCK = 96  # rows at a time, whose `seen` and `kept` stay in the cache


def as_gru(layers: Sequence[Layer]) -> Gru:
    return layers[0][0], layers[0][1][None], layers[1][0], layers[1][1][None]


def remember(gru: Gru, inputs: Floats, memory: Floats) -> tuple[Floats, Floats]:
    """The next state, alone and after the inputs."""
    (count, size), before = memory.shape, np.ascontiguousarray(memory)
    after, joined = np.empty_like(before), np.empty((count, len(gru[0]) + size), np.float32)
    room, trace = np.empty((2, BLOCK, 3 * size), np.float32), np.empty((1, 4 * size), np.float32)
    step(gru, inputs, before, room, trace, after, joined)
    return after, joined


@functools.partial(kernel, fastmath={"contract"})  # type: ignore[arg-type]
def step(
    gru: Gru, inputs: Floats, before: Floats, room: Floats, trace: Floats, after: Floats, joined: Floats
) -> None:
    """Fill in the last three. A `trace` of one row is written over."""
    size, width = np.uint64(after.shape[1]), len(gru[0])
    both = size + size
    for first in range(0, len(after), BLOCK):
        count = min(BLOCK, len(after) - first)
        seen, kept = room[0, :count], room[1, :count]
        multiply_add(inputs[first : first + count], gru[0], gru[1], seen, NO_FLOOR, np.bool_(0))
        multiply_add(before[first : first + count], gru[2], gru[3], kept, NO_FLOOR, np.bool_(0))
        for place in range(count):
            row = first + place
            own, old, state = trace[min(row, len(trace) - 1)], before[row], after[row]
            for unit in range(both):
                own[unit] = HALF + HALF * tanh_of(HALF * (seen[place, unit] + kept[place, unit]))
            for unit in range(size):
                own[both + unit] = tanh_of(seen[place, both + unit] + own[unit] * kept[place, both + unit])
            for unit in range(size):
                state[unit] = own[both + unit] + own[size + unit] * (old[unit] - own[both + unit])
            copy_floats(own, both + size, kept[place, both:])
            copy_floats(joined[row], 0, inputs[row, :width])
            clear(joined[row, inputs.shape[1] : width])
            copy_floats(joined[row], width, state)


@kernel
def step_back(before: Floats, trace: Floats, slopes: Floats, seen: Floats, kept: Floats) -> None:
    """From the `slopes` at `after`, write those at `seen` and `kept`.

    `slopes` become those at `before`, but for what passes through `kept`.
    """
    size = np.uint64(slopes.shape[1])
    both = size + size
    for row in range(len(slopes)):
        reset, update, new, third = (
            trace[row],
            trace[row, size:],
            trace[row, both:],
            trace[row, both + size :],
        )
        at_state, at_update, at_new = slopes[row], seen[row, size:], seen[row, both:]
        for unit in range(size):
            at_new[unit] = at_state[unit] * (ONE - update[unit])
        for unit in range(size):
            at_update[unit] = at_new[unit] * update[unit] * (before[row, unit] - new[unit])
        for unit in range(size):
            at_new[unit] *= ONE - new[unit] * new[unit]
        for unit in range(size):
            kept[row, both + unit] = at_new[unit] * reset[unit]
        for unit in range(size):
            seen[row, unit] = kept[row, both + unit] * (ONE - reset[unit]) * third[unit]
        for unit in range(size):
            at_state[unit] *= update[unit]
        copy_floats(kept[row], 0, seen[row, :both])
