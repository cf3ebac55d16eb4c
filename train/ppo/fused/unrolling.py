"""A GRU through the stretches of a minibatch, there and back. Rows are `packed`: `counts` to a step."""

from typing import NamedTuple

import numpy as np

from trevite.agents.kinds.gru import BLOCK, Gru, step, step_back
from trevite.common.compute.jit import kernel
from trevite.common.compute.matmul import NO_FLOOR, multiply_add
from trevite.common.types import Floats, Integers
from trevite.train.ppo.fused.gradients import add_gradient


class Unrolled(NamedTuple):
    """All but the first two have a row for each decision."""

    room: Floats  # for a block's `seen` and `kept`
    start: Floats  # the state that each stretch begins with
    inputs: Floats
    trace: Floats
    after: Floats
    joined: Floats
    slopes: Floats  # of the loss, at `after`


@kernel
def unroll(gru: Gru, counts: Integers, own: Unrolled) -> None:
    before, first = own.start, 0
    for place in range(len(counts)):
        at = slice(first, first + counts[place])
        step(gru, own.inputs[at], before, own.room, own.trace[at], own.after[at], own.joined[at])
        before, first = own.after[at], first + counts[place]


@kernel
def _add(more: Floats, total: Floats) -> None:
    for row in range(len(total)):
        for unit in range(np.uint64(total.shape[1])):
            total[row, unit] += more[row, unit]


@kernel
def roll_back(
    back: Floats, counts: Integers, own: Unrolled, rooms: Floats, gradients: tuple[Floats, Floats]
) -> None:
    """Add to the `gradients` of the two layers. `back` is the second's weight, transposed."""
    end = len(own.slopes)
    for place in range(len(counts) - 1, -1, -1):
        first = end - counts[place]
        earlier = first - counts[max(place - 1, 0)]
        for done in range(0, counts[place], BLOCK):
            count, top = min(BLOCK, counts[place] - done), first + done
            at, seen, kept = slice(top, top + count), own.room[0, :count], own.room[1, :count]
            before, slopes = own.start[done : done + count], own.slopes[at]
            if place:
                before = own.after[earlier + done : earlier + done + count]
            step_back(before, own.trace[at], slopes, seen, kept)
            add_gradient(own.inputs[at], seen, rooms, gradients[0])
            add_gradient(before, kept, rooms, gradients[1])
            if place:
                onward = own.slopes[earlier + done : earlier + done + count]
                _add(slopes, onward)
                multiply_add(kept, back, onward, onward, NO_FLOOR, np.bool_(0))
        end = first
