"""A multilayer perceptron's forward pass as one compiled call, which other threads need not wait for.

All its `weights` lie in one flat array. Each layer is an (inputs + 1, outputs) matrix there, whose last row
is the bias. `widths` are those of the input and of each layer.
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

Layer = tuple[Floats, Floats]  # the weight (inputs, outputs), and the bias (outputs,)

# Plain numbers would turn float32 arithmetic into float64.
ZERO = np.float32(0)
ONE = np.float32(1)
TWO = np.float32(2)
CACHE_LINE = 64  # bytes

MIN_EXPONENT = np.float32(-87)  # e to a lower power is too small for a float32
LOG2_E = np.float32(math.log2(math.e))
LN2_HIGH = np.float32(355 / 512)  # ln 2 in two parts, of which this one multiplies exactly
LN2_LOW = np.float32(math.log(2) - 355 / 512)
EXP_SERIES = np.array([1 / math.factorial(power) for power in range(7, -1, -1)], np.float32)

# tanh(x) is nearly x * numerator(x^2) / denominator(x^2), with the highest powers first.
TANH_NUMERATOR = np.array([1, 378, 17325, 135135], np.float32)
TANH_DENOMINATOR = np.array([28, 3150, 62370, 135135], np.float32)
SATURATED = np.float32(4.5)  # the tanh of twice this rounds to 1


def packed(layers: Sequence[Layer]) -> tuple[Floats, Integers]:
    """A copy of the layers as `weights` and `widths`."""
    weights = np.concatenate([array for layer in layers for array in layer], axis=None)
    first_weight, _ = layers[0]
    widths = [len(first_weight), *(len(bias) for _, bias in layers)]
    return aligned(weights), np.array(widths, np.int64)


def unpacked(weights: Floats, widths: Integers) -> list[Layer]:
    """Layers that share the memory of `weights`."""
    layers = []
    start = 0
    for inputs, outputs in itertools.pairwise(widths.tolist()):
        matrix = weights[start : start + (inputs + 1) * outputs].reshape(-1, outputs)
        layers.append((matrix[:-1], matrix[-1]))
        start += matrix.size
    return layers


@rule
def block_size(widths: Integers) -> int:
    """Rows at a time: few enough to stay in the cache, or enough to be worth fetching wide layers."""
    for depth in range(1, len(widths)):
        if widths[depth - 1] * widths[depth] > 128 * 128:
            return 240
    return 96


def scratch_size(widths: Integers) -> int:
    """The floats that `probabilities` needs for one block's hidden activations, from a cache line on."""
    return block_size(widths) * int(widths[1:-1].sum()) + CACHE_LINE // 4


@rule
def exp(exponent: Any) -> Any:
    """For an exponent up to 0, within two roundings. Unlike the C library's, a loop over it is vectorised.

    It is Cody and Waite's reduction, e^x = 2^k * e^r, with a Taylor series for e^r.
    """
    k = np.rint(exponent * LOG2_E)
    remainder = exponent - k * LN2_HIGH - k * LN2_LOW
    series = ZERO
    for term in range(len(EXP_SERIES)):
        series = series * remainder + EXP_SERIES[term]
    two_to_the_k = np.int32((np.int32(k) + 127) << 23).view(np.float32)
    return ZERO if exponent < MIN_EXPONENT else series * two_to_the_k


@rule
def tanh_of(number: Any) -> Any:
    """Lambert's continued fraction for half the number, and then the double-angle formula."""
    half = number / TWO
    half = SATURATED if half > SATURATED else -SATURATED if half < -SATURATED else half
    square = half * half
    numerator = ZERO
    denominator = ZERO
    for term in range(len(TANH_NUMERATOR)):
        numerator = numerator * square + TANH_NUMERATOR[term]
        denominator = denominator * square + TANH_DENOMINATOR[term]
    numerator *= half
    return TWO * numerator * denominator / (numerator * numerator + denominator * denominator)


@rule
def mask_logits(logits: Floats, mask: Masks) -> None:
    """The first step of a masked softmax: make illegal logits minus infinity, and the highest one 0."""
    highest = np.float32(-3e38)
    for index in range(np.uint64(len(logits))):
        action = opaque(index)
        logits[action] = logits[action] if mask[action] else NO_FLOOR
        highest = max(highest, logits[action])
    for action in range(np.uint64(len(logits))):
        logits[opaque(action)] -= highest


@rule
def normalise(weights: Floats) -> Any:
    """The last step of a softmax. It returns their total, which is 0 where no action is legal."""
    total = ZERO
    for action in range(np.uint64(len(weights))):
        total += weights[opaque(action)]
    for action in range(np.uint64(len(weights))):
        weights[opaque(action)] /= max(total, ONE)
    return total


@functools.partial(kernel, fastmath={"contract", "reassoc"})
def _one_output(inputs: Floats, weights: Floats, outputs: Floats) -> None:
    """A layer with one output, as a critic has. In a tile of a matrix product, it would fill one lane."""
    for row in range(len(outputs)):
        total = weights[-1]
        for term in range(np.uint64(min(inputs.shape[1], len(weights) - 1))):
            total += inputs[row, term] * weights[term]
        outputs[row, 0] = total


@functools.partial(kernel, fastmath={"contract"})
def _hidden_layers(
    weights: Floats, widths: Integers, tanh: bool, inputs: Floats, activations: Floats
) -> None:
    """Fill the flat `activations` with one hidden layer's after another."""
    floor = NO_FLOOR if tanh else ZERO  # a floor of zero is the ReLU
    for depth in range(len(widths) - 2):
        matrix = shaped(weights, widths[depth] + 1, widths[depth + 1])
        results = shaped(activations, len(inputs), widths[depth + 1])
        multiply_add(inputs, matrix[:-1], matrix[-1:], results, floor, np.bool_(0))
        if tanh:
            for index in range(np.uint64(results.size)):
                activations[index] = tanh_of(activations[index])
        inputs = results
        activations = activations[results.size :]
        weights = weights[matrix.size :]


@rule
def _up_to_last_layer(
    weights: Floats, widths: Integers, tanh: bool, inputs: Floats, activations: Floats
) -> tuple[Floats, Floats]:
    """Run the hidden layers, and return the last layer's inputs and its flat weights."""
    _hidden_layers(weights, widths, tanh, inputs, activations)
    for depth in range(len(widths) - 2):
        inputs = shaped(activations, len(inputs), widths[depth + 1])
        activations = activations[inputs.size :]
        weights = weights[(widths[depth] + 1) * widths[depth + 1] :]
    return inputs, weights[: (widths[-2] + 1) * widths[-1]]


@rule
def _linear(inputs: Floats, weights: Floats, outputs: Floats) -> None:
    matrix = shaped(weights, len(weights) // outputs.shape[1], outputs.shape[1])
    multiply_add(inputs, matrix[:-1], matrix[-1:], outputs, NO_FLOOR, np.bool_(0))


@rule
def forward(
    weights: Floats, widths: Integers, tanh: bool, inputs: Floats, activations: Floats, outputs: Floats
) -> None:
    """Fill in `outputs` (n, widths[-1]), and the flat `activations` with one hidden layer after another.

    Inputs that are left off the end count as zeros, and those past the network's own are not read.

    :param tanh: the activation function, or else ReLU
    """
    last_inputs, last_weights = _up_to_last_layer(weights, widths, tanh, inputs, activations)
    if outputs.shape[1] == 1:
        _one_output(last_inputs, last_weights, outputs)
    else:
        _linear(last_inputs, last_weights, outputs)


@kernel
def probabilities(
    parameters: tuple[Floats, Integers, bool, Floats], inputs: Floats, masks: Masks, outputs: Floats
) -> None:
    """The softmax of the outputs over the legal actions, for any number of rows: a `PolicyKernel`."""
    weights, widths, tanh, scratch = parameters
    to_cache_line = -np.int64(scratch.ctypes.data) % CACHE_LINE // 4
    activations = scratch[to_cache_line:]
    block = block_size(widths)
    for start in range(0, len(outputs), block):
        rows = slice(start, start + block)
        last_inputs, last_weights = _up_to_last_layer(weights, widths, tanh, inputs[rows], activations)
        _linear(last_inputs, last_weights, outputs[rows])
    for row in range(np.uint64(len(outputs))):
        mask_logits(outputs[row], masks[row])
    for index in range(np.uint64(outputs.size)):
        outputs.flat[index] = exp(outputs.flat[index])
    for row in range(np.uint64(len(outputs))):
        normalise(outputs[row])
