"""Backpropagation through the actor and the critic, a block of rows at a time, within the CPU's cache.

Weights are laid out as in `agents/kinds/perceptron.py`: for each layer a matrix (inputs + 1, outputs), whose
last row is the bias. A gradient has the same layout.
"""

from typing import NamedTuple

import numpy as np

from trevite.agents.kinds.perceptron import ONE, block_size, forward
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.matmul import NO_FLOOR, empty_aligned, multiply_add, shaped
from trevite.common.compute.primitives import copy_floats, count_up, fetch
from trevite.common.types import Doubles, Floats, Integers
from trevite.train.ppo.batches import LossInputs
from trevite.train.ppo.fused.loss_gradient import Coefficients, loss_gradient

CACHE_LINE = 16  # floats
# For `multiply_add`. As NumPy's own, they give it one signature, where Python's would compile it for each.
AS_IT_IS = np.bool_(False)
TRANSPOSED = np.bool_(True)


class FlatPerceptron(NamedTuple):
    weights: Floats
    transposed: Floats  # each layer's weight as (outputs, inputs), at the place that it has in `weights`
    widths: Integers  # of the input, and of each layer
    tanh: bool  # else ReLU
    offset: int  # where it begins in the flat array of all parameters


class Workspace(NamedTuple):
    """One thread's scratch buffers. Each is flat, and holds a block of rows."""

    ones: Floats
    zeros: Floats
    scratch: Floats
    actor_inputs: Floats
    critic_inputs: Floats
    actor_activations: Floats
    critic_activations: Floats
    logits: Floats
    values: Floats

    @classmethod
    def for_perceptrons(cls, perceptrons: list[FlatPerceptron]) -> "Workspace":
        rows = max(block_size(perceptron.widths) for perceptron in perceptrons)
        columns = max(int(perceptron.widths.sum()) for perceptron in perceptrons)
        workspace = cls(*empty_aligned(len(cls._fields), rows * columns + CACHE_LINE))
        workspace.ones[:] = 1
        workspace.zeros[:] = 0
        return workspace


class PerceptronInputs(NamedTuple):
    actor: Floats
    critic: Floats  # with no columns if the critic reads the actor's
    indices: Integers  # where those two have each row of the minibatch


class Parts(NamedTuple):
    """A minibatch in parts. Each has its own sums, so it does not matter which thread takes it."""

    bounds: Integers  # (parts + 1,)
    next_part: Integers  # (1,), a counter that the threads share
    gradients: Floats  # (parts, parameters)
    terms: Doubles  # (parts, at least `len(TERMS)`)


@kernel
def backpropagate_parts(
    actor: FlatPerceptron,
    critic: FlatPerceptron,
    inputs: PerceptronInputs,
    loss_inputs: LossInputs,
    rows: Integers,
    coefficients: Coefficients,
    parts: Parts,
    memory_gradient: Floats,
    workspace: Workspace,
) -> None:
    """Take part after part until none is left, and fill in its gradient and its terms.

    :param rows: of the minibatch, in `loss_inputs`
    :param memory_gradient: (rows, memory). The gradient at the last inputs, a GRU's output, is added to it.
    """
    row_weight = np.float32(1 / len(rows))
    block = block_size(actor.widths)
    while True:
        part = count_up(parts.next_part, 1)
        if part >= len(parts.terms):
            return
        gradient = parts.gradients[part]
        for index in range(len(gradient)):
            gradient[index] = 0
        part_end = parts.bounds[part + 1]
        for start in range(parts.bounds[part], part_end, block):
            count = min(block, part_end - start)
            block_rows = rows[start : start + count]
            indices = inputs.indices[start:part_end]

            _gather(inputs.actor, indices, count, workspace.actor_inputs)
            actor_inputs = critic_inputs = shaped(workspace.actor_inputs, count, actor.widths[0])
            if inputs.critic.shape[1]:
                _gather(inputs.critic, indices, count, workspace.critic_inputs)
                critic_inputs = shaped(workspace.critic_inputs, count, critic.widths[0])
            _prefetch(loss_inputs, block_rows)

            logits = shaped(workspace.logits, count, actor.widths[-1])
            values = shaped(workspace.values, count, 1)
            forward(
                actor.weights, actor.widths, actor.tanh, actor_inputs, workspace.actor_activations, logits
            )
            forward(
                critic.weights,
                critic.widths,
                critic.tanh,
                critic_inputs,
                workspace.critic_activations,
                values,
            )

            # From here on, `logits` and `values` hold the gradient at them.
            loss_gradient(
                loss_inputs,
                block_rows,
                coefficients,
                row_weight,
                logits,
                values,
                workspace.scratch,
                parts.terms[part],
            )
            at_memory = memory_gradient[start : start + count]
            _backward(
                critic, critic_inputs, workspace.critic_activations, values, workspace, gradient, at_memory
            )
            _backward(
                actor, actor_inputs, workspace.actor_activations, logits, workspace, gradient, at_memory
            )


@rule
def _gather(source: Floats, indices: Integers, count: int, target: Floats) -> None:
    """Copy the rows at the first `count` of `indices`, and have the CPU fetch as many more meanwhile."""
    for row in range(count):
        copy_floats(target, row * source.shape[1], source[indices[row]])
    for row in range(count, min(2 * count, len(indices))):
        for column in range(0, source.shape[1] + CACHE_LINE - 1, CACHE_LINE):
            fetch(source[indices[row]], column)


@rule
def _prefetch(inputs: LossInputs, rows: Integers) -> None:
    """What the loss will read arrives from the main memory during the forward pass."""
    for index in range(len(rows)):
        row = rows[index]
        fetch(inputs.masks[row], 0)
        fetch(inputs.old_log_probs[row], 0)
        fetch(inputs.actions, row)
        fetch(inputs.advantages, row)
        fetch(inputs.old_values, row)
        fetch(inputs.returns, row)


@kernel
def _backward(
    perceptron: FlatPerceptron,
    inputs: Floats,
    activations: Floats,
    output_gradient: Floats,
    workspace: Workspace,
    gradient: Floats,
    memory_gradient: Floats,
) -> None:
    """The backward pass for one block of rows, which adds to `gradient` and `memory_gradient`.

    :param inputs: (rows, inputs)
    :param activations: each hidden layer's outputs (rows, width), one after another. They are overwritten.
    :param output_gradient: (rows, outputs)
    """
    widths = perceptron.widths
    rows = len(inputs)
    weights_at = 0
    activations_at = -inputs.size  # the first layer's inputs are not among them
    for layer in range(len(widths) - 1):
        weights_at += (widths[layer] + 1) * widths[layer + 1]
        activations_at += rows * widths[layer]

    for layer in range(len(widths) - 2, 0, -1):
        width = widths[layer]
        weights_at -= (width + 1) * widths[layer + 1]
        activations_at -= rows * width
        hidden = shaped(activations[activations_at:], rows, width)
        add_layer_gradient(
            hidden, output_gradient, workspace.ones, gradient[perceptron.offset + weights_at :]
        )

        weight = shaped(perceptron.transposed[weights_at:], widths[layer + 1], width)
        at_hidden = shaped(workspace.scratch, rows, width)
        multiply_add(
            output_gradient, weight, shaped(workspace.zeros, 1, width), at_hidden, NO_FLOOR, AS_IT_IS
        )
        for index in range(np.uint64(hidden.size)):
            output = hidden.flat[index]
            derivative = ONE - output * output if perceptron.tanh else np.float32(output > 0)
            hidden.flat[index] = at_hidden.flat[index] * derivative
        output_gradient = hidden

    add_layer_gradient(inputs, output_gradient, workspace.ones, gradient[perceptron.offset :])
    weight = shaped(perceptron.transposed, widths[1], memory_gradient.shape[1])
    multiply_add(output_gradient, weight, memory_gradient, memory_gradient, NO_FLOOR, AS_IT_IS)


@rule
def add_layer_gradient(inputs: Floats, output_gradient: Floats, ones: Floats, gradient: Floats) -> None:
    """For a linear layer: add `inputs.T @ output_gradient` and the bias's row to the start of `gradient`."""
    rows, outputs = output_gradient.shape
    matrix = shaped(gradient, inputs.shape[1] + 1, outputs)
    if outputs == 1:  # the same numbers as a row, which fills the vector lanes
        row = shaped(gradient, 1, inputs.shape[1])
        multiply_add(shaped(output_gradient, 1, rows), inputs, row, row, NO_FLOOR, AS_IT_IS)
    else:
        multiply_add(inputs, output_gradient, matrix[:-1], matrix[:-1], NO_FLOOR, TRANSPOSED)
    multiply_add(shaped(ones, 1, rows), output_gradient, matrix[-1:], matrix[-1:], NO_FLOOR, AS_IT_IS)


@kernel
def critic_values(critic: FlatPerceptron, inputs: Floats, activations: Floats, values: Floats) -> None:
    """The forward pass alone, from `inputs` (rows, inputs) into `values` (rows, 1)."""
    block = block_size(critic.widths)
    for start in range(0, len(values), block):
        rows = slice(start, start + block)
        forward(critic.weights, critic.widths, critic.tanh, inputs[rows], activations, values[rows])
