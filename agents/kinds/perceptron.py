"""A perceptron's forward pass as one compiled call, which other threads need not wait for.

Its `weights` lie in one array: for each layer a row for each input, and then the bias. `widths` are those of
the input and of each layer. `flow` is room for what the layers give for a block of rows.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.matmul import NO_FLOOR, aligned, multiply_add, shaped
from trevite.common.compute.primitives import opaque
from trevite.common.types import Floats, Integers, Masks

Layer = tuple[Floats, Floats]  # weight (inputs, outputs) and bias
ZERO, ONE, TWO = np.array([0, 1, 2], np.float32)
LOWEST = np.float32(-87)  # e to a lower power is too small for a float32
LOG2_E, LOG_2_HIGH, LOG_2_LOW = np.array([math.log2(math.e), 355 / 512, math.log(2) - 355 / 512], np.float32)
LAMBERT = np.array([[1, 378, 17325, 135135], [28, 3150, 62370, 135135]], np.float32)
FLAT = np.float32(4.5)  # the tanh of twice this rounds to 1
SERIES = np.array([1 / math.factorial(power) for power in range(7, -1, -1)], np.float32)


def packed(layers: Sequence[tuple[Any, Any]]) -> tuple[Floats, Integers]:
    """A copy of the layers as `weights` and `widths`."""
    weights = aligned(np.concatenate([each for layer in layers for each in layer], axis=None))
    return weights, np.array([len(layers[0][0]), *(len(bias) for _, bias in layers)], np.int64)


def unpacked(weights: Floats, widths: Integers) -> list[Layer]:
    """Layers that share the memory of `weights`."""
    layers, first = [], 0
    for inputs, outputs in itertools.pairwise(widths.tolist()):
        matrix = weights[first : first + (inputs + 1) * outputs].reshape(-1, outputs)
        layers.append((matrix[:-1], matrix[-1]))
        first += matrix.size
    return layers


@rule
def block_for(widths: Integers) -> int:
    """Rows at a time: few enough to stay in the cache, or enough to be worth fetching wide layers."""
    for depth in range(1, len(widths)):
        if widths[depth - 1] * widths[depth] > 128 * 128:
            return 240
    return 96


@rule
def exp(power: Any) -> Any:
    """For a power up to 0, within two roundings. Unlike the C library's, a loop over it goes in vectors."""
    twos = np.rint(power * LOG2_E)
    rest, total = power - twos * LOG_2_HIGH - twos * LOG_2_LOW, ZERO
    for term in range(len(SERIES)):
        total = total * rest + SERIES[term]
    return ZERO if power < LOWEST else total * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@rule
def tanh_of(number: Any) -> Any:
    """Lambert's continued fraction for half the number, and then the rule for twice an angle."""
    half = number / TWO
    half = FLAT if half > FLAT else -FLAT if half < -FLAT else half
    square, above, below = half * half, ZERO, ZERO
    for term in range(LAMBERT.shape[1]):
        above, below = above * square + LAMBERT[0, term], below * square + LAMBERT[1, term]
    above *= half
    return TWO * above * below / (above * above + below * below)


@rule
def below_highest(logits: Floats, mask: Masks) -> None:
    highest = np.float32(-3e38)
    for each in range(np.uint64(len(logits))):
        action = opaque(each)
        logits[action] = logits[action] if mask[action] else NO_FLOOR
        highest = max(highest, logits[action])
    for action in range(np.uint64(len(logits))):
        logits[opaque(action)] -= highest


@rule
def normalise(odds: Floats) -> Any:
    """It returns their total, which is 0 where nobody is to move."""
    total = ZERO
    for action in range(np.uint64(len(odds))):
        total += odds[opaque(action)]
    for action in range(np.uint64(len(odds))):
        odds[opaque(action)] /= max(total, ONE)
    return total


@functools.partial(kernel, fastmath={"contract", "reassoc"})  # type: ignore[arg-type]
def _one_output(inputs: Floats, weights: Floats, out: Floats) -> None:
    """As a critic has. In a tile of a product, it would fill one lane."""
    for row in range(len(out)):
        total = weights[-1]
        for term in range(np.uint64(min(inputs.shape[1], len(weights) - 1))):
            total += inputs[row, term] * weights[term]
        out[row, 0] = total


@functools.partial(kernel, fastmath={"contract"})  # type: ignore[arg-type]
def forward(weights: Floats, widths: Integers, tanh: bool, inputs: Floats, flow: Floats, out: Floats) -> None:
    """Inputs that are left off the end count as zeros, and those past its own are not read."""
    for depth in range(len(widths) - 1):
        matrix, last = shaped(weights, widths[depth] + 1, widths[depth + 1]), depth == len(widths) - 2
        outputs = out if last else shaped(flow, len(inputs), widths[depth + 1])
        if last and out.shape[1] == 1:
            _one_output(inputs, weights[: matrix.size], out)
        else:
            floor = NO_FLOOR if tanh or last else ZERO
            multiply_add(inputs, matrix[:-1], matrix[-1:], outputs, floor, np.bool_(0))
        if tanh and not last:
            for place in range(np.uint64(outputs.size)):
                flow[place] = tanh_of(flow[place])
        inputs, flow, weights = outputs, flow[outputs.size :], weights[matrix.size :]


@kernel
def probabilities(
    own: tuple[Floats, Integers, bool, Floats], inputs: Floats, masks: Masks, out: Floats
) -> None:
    """The softmax of `forward` over the legal actions, for any number of rows."""
    weights, widths, tanh, flow = own
    flow = flow[-np.int64(flow.ctypes.data) % 64 // 4 :]  # from a cache line on
    block = block_for(widths)
    for first in range(0, len(out), block):
        forward(weights, widths, tanh, inputs[first : first + block], flow, out[first : first + block])
    for row in range(np.uint64(len(out))):
        below_highest(out[row], masks[row])
    for place in range(np.uint64(out.size)):
        out.flat[place] = exp(out.flat[place])
    for row in range(np.uint64(len(out))):
        normalise(out[row])
