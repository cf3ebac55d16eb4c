"""The gradient of the loss through the actor and the critic, for the parts of a minibatch.

A few rows at a time go there and back within the CPU's cache. The arrays are those of `perceptron`.
"""

import functools
from typing import Any

import numpy as np

from trevite.agents.kinds.perceptron import ONE, block_for, forward
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.matmul import NO_FLOOR, multiply_add, room_for, shaped
from trevite.common.compute.primitives import copy_floats, count_up, fetch
from trevite.common.types import Doubles, Floats, Integers
from trevite.train.ppo.loss import Coefficients, Rollout, differentiate

# The lines of a thread's `rooms`.
ROOMS = ONES, ZEROS, SPARE, ACTING, VALUING, ACTOR_FLOW, CRITIC_FLOW, LOGITS, VALUES = range(9)


def rooms_for(*widths: Integers) -> Floats:
    """All that one thread writes as it goes through perceptrons of these widths."""
    rooms = room_for(len(ROOMS), max(map(block_for, widths)) * max(int(each.sum()) for each in widths) + 16)
    rooms[ONES], rooms[ZEROS] = 1, 0
    return rooms


@kernel
def transpose(weights: Floats, widths: Integers, remembered: int, back: Floats) -> None:
    """Write each layer's weight to its place in `back`. Of the first, the last `remembered` rows will do."""
    for depth in range(len(widths) - 1):
        matrix, inputs = shaped(weights, widths[depth] + 1, widths[depth + 1]), widths[depth]
        weight = matrix[0 if depth else inputs - remembered : inputs]
        turned = shaped(back, weight.shape[1], len(weight))
        for row in range(len(turned)):
            for column in range(len(weight)):
                turned[row, column] = weight[column, row]
        weights, back = weights[matrix.size :], back[matrix.size :]


@kernel
def add_gradient(inputs: Floats, slopes: Floats, rooms: Floats, gradient: Floats) -> None:
    """To that of one layer, from the loss's `slopes` at its outputs."""
    matrix, ones = shaped(gradient, inputs.shape[1] + 1, slopes.shape[1]), shaped(rooms[ONES], 1, len(slopes))
    if slopes.shape[1] == 1:  # the same numbers as a row, which fills a tile's lanes
        row = shaped(gradient, 1, inputs.shape[1])
        multiply_add(shaped(slopes, 1, len(slopes)), inputs, row, row, NO_FLOOR, np.bool_(0))
    else:
        multiply_add(inputs, slopes, matrix[:-1], matrix[:-1], NO_FLOOR, np.bool_(1))
    multiply_add(ones, slopes, matrix[-1:], matrix[-1:], NO_FLOOR, np.bool_(0))


@kernel
def _backward(
    back: Floats,
    widths: Integers,
    tanh: bool,
    inputs: Floats,
    flow: Floats,
    slopes: Floats,
    rooms: Floats,
    gradient: Floats,
    at_memory: Floats,
) -> None:
    """`flow` becomes the slopes at the hidden layers. Those at the last inputs are added to `at_memory`."""
    first = end = 0
    for depth in range(len(widths) - 1):
        first, end = first + (widths[depth] + 1) * widths[depth + 1], end + len(inputs) * widths[depth]
    end -= inputs.size
    for depth in range(len(widths) - 2, 0, -1):
        width, outputs = widths[depth], widths[depth + 1]
        first, end = first - (width + 1) * outputs, end - len(inputs) * width
        below, spare = shaped(flow[end:], len(inputs), width), shaped(rooms[SPARE], len(inputs), width)
        add_gradient(below, slopes, rooms, gradient[first:])
        turned, zeros = shaped(back[first:], outputs, width), shaped(rooms[ZEROS], 1, width)
        multiply_add(slopes, turned, zeros, spare, NO_FLOOR, np.bool_(0))
        for place in range(np.uint64(below.size)):
            output = below.flat[place]
            below.flat[place] = spare.flat[place] * (
                ONE - output * output if tanh else np.float32(output > 0)
            )
        slopes = below
    add_gradient(inputs, slopes, rooms, gradient)
    turned = shaped(back, widths[1], at_memory.shape[1])
    multiply_add(slopes, turned, at_memory, at_memory, NO_FLOOR, np.bool_(0))


@rule
def _gather(source: Floats, places: Integers, count: int, room: Floats) -> None:
    """The first so many `places`. As many more arrive from the main memory while these are worked on."""
    for row in range(count):
        copy_floats(room, row * source.shape[1], source[places[row]])
    for row in range(count, min(2 * count, len(places))):
        for column in range(0, source.shape[1] + 15, 16):
            fetch(source[places[row]], column)


@rule
def _fetch_for_the_loss(rollout: Rollout, rows: Integers) -> None:
    for place in range(len(rows)):
        row = rows[place]
        fetch(rollout.masks[row], 0)
        fetch(rollout.played[row], 0)
        fetch(rollout.actions, row)
        fetch(rollout.advantages, row)
        fetch(rollout.values, row)
        fetch(rollout.returns, row)


@rule
def _gradient_of_part(
    network: Any,
    inputs: tuple[Floats, Floats],
    places: Integers,
    rows: Integers,
    rollout: Rollout,
    coefficients: Coefficients,
    share: float,
    rooms: Floats,
    into: tuple[Doubles, Floats, Floats],
) -> None:
    """Set `gradient` and `sums` for the rollout's `rows`, which lie at `places` in the two `inputs`.

    The critic's inputs have no columns if it reads the actor's.
    """
    weights, back, actor, critic, second, tanh = network  # the critic's weights begin at `second`
    sums, gradient, at_memory = into
    for place in range(len(gradient)):
        gradient[place] = 0
    block = block_for(actor)
    for first in range(0, len(rows), block):
        some, count = slice(first, first + block), min(block, len(rows) - first)
        _gather(inputs[0], places[first:], count, rooms[ACTING])
        acting = valuing = shaped(rooms[ACTING], count, actor[0])
        if inputs[1].shape[1]:
            _gather(inputs[1], places[first:], count, rooms[VALUING])
            valuing = shaped(rooms[VALUING], count, critic[0])
        _fetch_for_the_loss(rollout, rows[some])
        logits, values = shaped(rooms[LOGITS], count, actor[-1]), shaped(rooms[VALUES], count, 1)
        forward(weights, actor, tanh, acting, rooms[ACTOR_FLOW], logits)
        forward(weights[second:], critic, tanh, valuing, rooms[CRITIC_FLOW], values)
        differentiate(rollout, coefficients, share, sums, logits, values, rows[some], rooms[SPARE])
        flow, at = rooms[CRITIC_FLOW], at_memory[some]
        _backward(back[second:], critic, tanh, valuing, flow, values, rooms, gradient[second:], at)
        _backward(back, actor, tanh, acting, rooms[ACTOR_FLOW], logits, rooms, gradient, at)


@kernel
def gradients_of_parts(ends: Integers, taken: Integers, given: Any, rooms: Floats, written: Any) -> None:
    """Each thread takes the next part until none is left. Each has its own sums and gradient."""
    (network, inputs, places, rows, rollout, coefficients), (sums, gradients, at_memory) = given, written
    while True:
        part = count_up(taken, 1)
        if part >= len(sums):
            return
        own, share = slice(ends[part], ends[part + 1]), 1 / len(rows)
        into = sums[part], gradients[part], at_memory[own]
        _gradient_of_part(network, inputs, places[own], rows[own], rollout, coefficients, share, rooms, into)


@kernel
def values_of(
    weights: Floats, widths: Integers, tanh: bool, inputs: Floats, flow: Floats, out: Floats
) -> None:
    block = block_for(widths)
    for first in range(0, len(out), block):
        forward(weights, widths, tanh, inputs[first : first + block], flow, out[first : first + block])


@functools.partial(kernel, fastmath=True)  # for the norm
def add_up_and_clip(parts: Floats, learns: Floats, max_norm: float) -> None:
    """The first of `parts` becomes their sum, in order, times `learns`, and clipped as torch does."""
    total, squares = parts[0], np.float32(0)
    for part in range(1, len(parts)):
        for place in range(len(total)):
            total[place] += parts[part, place]
    for place in range(len(total)):
        squares += learns[place] * total[place] * total[place]
    scale = np.float32(min(1.0, max_norm / (np.sqrt(squares) + 1e-6)))
    for place in range(len(total)):
        total[place] *= scale * learns[place]
