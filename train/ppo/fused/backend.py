"""The fused backend. It works on flat copies of the weights, and hands them back after each update.

A minibatch is split into parts by its size alone, and their gradients are added in order, so the weights do
not depend on the number of threads.
"""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch

from trevite.agents.kinds.gru import BLOCK, Gru, as_gru, next_state_of
from trevite.agents.kinds.perceptron import unpacked
from trevite.common.compute.matmul import empty_aligned
from trevite.common.compute.threads import ThreadPool, tapered
from trevite.common.types import Doubles, Floats, Integers
from trevite.train.networks.policy import SeatPolicy
from trevite.train.ppo.batches import ABSENT, LossInputs, NetworkInputs, PackedRows
from trevite.train.ppo.fused.adam import FlatAdam, clip_norm
from trevite.train.ppo.fused.backprop import (
    Parts,
    PerceptronInputs,
    Workspace,
    backpropagate_parts,
    critic_values,
)
from trevite.train.ppo.fused.bptt import Unrolled, backpropagate_through_time, unroll
from trevite.train.ppo.fused.loss_gradient import Coefficients, named_terms
from trevite.train.ppo.fused.parameters import FlatArray, FlatParameters
from trevite.train.ppo.hyperparameters import Hyperparameters
from trevite.train.rollout.buffer import SeatBuffer

MAX_PARTS = 16
MAX_GRADIENT_FLOATS = 1 << 26  # in all parts together
# The least rows of a part, on average, since each has a whole gradient to clear and to add.
PART_ROWS = 384
RECURRENT_PART_ROWS = 2048
VALUE_PART_ROWS = 8192
TERM_COLUMNS = 16  # so that no two parts' terms share a cache line


def why_not_fused(policy: SeatPolicy) -> str | None:
    """Why this backend cannot serve `policy`, or None if it can."""
    if policy.activation is None:
        return "the network is not the built-in perceptron or GRU"
    if policy.predicts:
        return "ppo.predict adds a head to the network"
    if policy.device.type != "cpu":
        return f"the device is {policy.device.type}"
    return None


class FusedBackend:
    """See `Backend` for its methods."""

    name = "fused"

    def __init__(self, policy: SeatPolicy) -> None:
        self._policy = policy
        self._parameters = parameters = FlatParameters(policy)
        self._actor, self._critic, *self._gru_layers = parameters.perceptrons
        self._adam = FlatAdam(policy.optimizer, parameters)
        self._part_gradients = empty_aligned(
            min(MAX_PARTS, MAX_GRADIENT_FLOATS // parameters.size), parameters.size
        )
        self._gradient = FlatArray(parameters, self._part_gradients[0])  # the first part takes in the others
        self._torch_gradients = [torch.zeros_like(tensor) for tensor in parameters.tensors]
        new_workspace = functools.partial(Workspace.for_perceptrons, parameters.perceptrons)
        self._workspaces: dict[int, Workspace] = defaultdict(new_workspace)  # by thread
        self._unrolling_buffers: list[Floats] = []

    @contextlib.contextmanager
    def updating(self, settings: Hyperparameters, thread_pool: ThreadPool) -> Iterator[None]:
        self._settings = settings
        self._coefficients = Coefficients.of(settings)
        self._thread_pool = thread_pool
        self._parameters.weights.read(self._parameters.tensors)
        self._uses_flat_adam = self._adam.stands_for_optimizer()
        if self._uses_flat_adam:
            self._adam.load()
        yield
        self._write_gradient()  # a callback may read it
        if self._uses_flat_adam:
            self._parameters.weights.write(self._parameters.tensors)
            self._adam.store()

    def values(self, buffer: SeatBuffer) -> Floats:
        return self.values_at(NetworkInputs.of(buffer), buffer)

    def values_at(self, inputs: NetworkInputs, buffer: SeatBuffer | None = None) -> Floats:
        """With a memory, `inputs` are those of `buffer`."""
        critic_inputs = inputs.critic_inputs if self._policy.state_size else inputs.observations
        count = len(critic_inputs)
        values = np.empty((count, 1), np.float32)
        bounds = tapered(count, min(MAX_PARTS, 1 + count // VALUE_PART_ROWS))

        def fill_part(part: int, thread: int) -> None:
            rows = slice(bounds[part], bounds[part + 1])
            features = critic_inputs[rows]
            if buffer is not None and self._gru_layers:
                features = np.hstack([features, self._states_after(buffer, rows)])
            critic_values(self._critic, features, self._workspaces[thread].critic_activations, values[rows])

        self._thread_pool.run(fill_part, len(bounds) - 1)
        return values[:, 0]

    def backward(
        self, network_inputs: NetworkInputs, loss_inputs: LossInputs, minibatch: PackedRows
    ) -> dict[str, float]:
        self._parameters.transpose()
        if self._gru_layers:
            terms = self._backward_with_gru(network_inputs, loss_inputs, minibatch)
        else:
            inputs = PerceptronInputs(
                network_inputs.observations, network_inputs.critic_inputs, minibatch.rows
            )
            terms = self._backward_perceptrons(inputs, loss_inputs, minibatch.rows, ABSENT)
        return named_terms(terms.tolist(), self._settings, has_magnet=len(loss_inputs.magnet_log_probs) > 0)

    def step(self) -> None:
        if self._uses_flat_adam:
            clip_norm(self._gradient.flat, float(self._settings.max_grad_norm))
            self._adam.step(self._gradient.flat)
            return
        for view, tensor in zip(self._gradient.views, self._parameters.tensors, strict=True):
            if not tensor.requires_grad:
                view[...] = 0
        clip_norm(self._gradient.flat, float(self._settings.max_grad_norm))
        self._write_gradient()
        self._policy.optimizer.step()
        self._parameters.weights.read(self._parameters.tensors)

    def weights_are_finite(self) -> bool:
        return bool(np.isfinite(self._parameters.weights.flat).all())

    def _write_gradient(self) -> None:
        self._gradient.write(self._torch_gradients)
        for tensor, gradient in zip(self._parameters.tensors, self._torch_gradients, strict=True):
            tensor.grad = gradient if tensor.requires_grad else None

    def _backward_perceptrons(
        self, inputs: PerceptronInputs, loss_inputs: LossInputs, rows: Integers, memory_gradient: Floats
    ) -> Doubles:
        """Set the gradient of the actor and the critic, and return the means of the `TERMS`."""
        part_rows = RECURRENT_PART_ROWS if self._gru_layers else PART_ROWS
        bounds = _part_bounds(len(rows), max(1, min(len(self._part_gradients), len(rows) // part_rows)))
        count = len(bounds) - 1
        parts = Parts(bounds, np.zeros(1, np.int64), self._part_gradients, np.zeros((count, TERM_COLUMNS)))

        def take_parts(_: int, thread: int) -> None:
            backpropagate_parts(
                self._actor,
                self._critic,
                inputs,
                loss_inputs,
                rows,
                self._coefficients,
                parts,
                memory_gradient,
                self._workspaces[thread],
            )

        self._thread_pool.run(take_parts, 1 + self._thread_pool.helpers_for(count))
        for gradient in self._part_gradients[1:count]:
            self._gradient.flat += gradient
        terms: Doubles = parts.terms.sum(axis=0)
        return terms

    def _backward_with_gru(
        self, network_inputs: NetworkInputs, loss_inputs: LossInputs, minibatch: PackedRows
    ) -> Doubles:
        """The GRU's steps follow one another on this thread, and the perceptrons' rows are shared out."""
        rows = minibatch.rows
        batch_sizes = np.array(minibatch.batch_sizes)
        unrolled = self._unrolled(network_inputs, minibatch)
        unroll(self._gru, batch_sizes, unrolled)

        critic_inputs = ABSENT
        if self._policy.state_size:
            critic_inputs = np.hstack([network_inputs.critic_inputs.take(rows, axis=0), unrolled.states])
        inputs = PerceptronInputs(unrolled.joined, critic_inputs, np.arange(len(rows)))
        terms = self._backward_perceptrons(inputs, loss_inputs, rows, unrolled.state_gradient)

        input_layer, recurrent_layer = self._gru_layers
        size = self._policy.memory
        backpropagate_through_time(
            recurrent_layer.transposed[: 3 * size * size].reshape(-1, size),
            batch_sizes,
            unrolled,
            self._workspaces[0].ones,
            self._gradient.flat[input_layer.offset :],
            self._gradient.flat[recurrent_layer.offset :],
        )
        return terms

    @functools.cached_property
    def _gru(self) -> Gru:
        """It shares the memory of the flat weights."""
        return as_gru([unpacked(layer.weights, layer.widths)[0] for layer in self._gru_layers])

    def _unrolled(self, inputs: NetworkInputs, minibatch: PackedRows) -> Unrolled:
        size = self._policy.memory
        count = len(minibatch.rows)
        # The buffers are kept, with some room to grow, since fresh pages are slow.
        if not self._unrolling_buffers or len(self._unrolling_buffers[0]) < count:
            widths = 4 * size, size, self._actor.widths[0], size
            self._unrolling_buffers = [empty_aligned(count * 5 // 4, width) for width in widths]
        gates, states, joined, state_gradient = (buffer[:count] for buffer in self._unrolling_buffers)
        state_gradient[:] = 0
        return Unrolled(
            first_states=inputs.memory.take(minibatch.first_rows, axis=0),
            inputs=inputs.observations.take(minibatch.rows, axis=0),
            gates=gates,
            states=states,
            joined=joined,
            state_gradient=state_gradient,
            scratch=empty_aligned(2, BLOCK, 3 * size),
        )

    def _states_after(self, buffer: SeatBuffer, rows: slice) -> Floats:
        """The GRU's output at `rows`. Where the seat has decided again, that decision began with it."""
        next_rows = buffer.next_index[rows]
        states: Floats = buffer.memory.take(next_rows.clip(0), axis=0)
        last = np.flatnonzero(next_rows < 0)
        states[last], _ = next_state_of(self._gru, buffer.observations[rows][last], buffer.memory[rows][last])
        return states


@functools.lru_cache(maxsize=256)
def _part_bounds(rows: int, parts: int) -> Integers:
    return np.array(tapered(rows, parts))
