"""The autograd backend: torch differentiates the loss, through any network and on any device."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsFloat

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.optim import Optimizer

from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import InputError, brief
from trevite.common.types import Floats, Integers
from trevite.train.networks.hooks import check_hooks
from trevite.train.networks.playing import PlayingPolicy
from trevite.train.networks.policy import PolicyOutputs
from trevite.train.ppo.batches import LossInputs, Minibatch, NetworkInputs, PackedRows
from trevite.train.ppo.hyperparameters import Hyperparameters
from trevite.train.rollout.buffer import PENDING, SeatBuffer

CHECKED_ROWS = 64  # on which each update compares the policy with the agent that plays
VALUE_ROWS = 4160  # at a time, so that the layers' outputs stay in the CPU's cache


class AutogradBackend:
    """See `Backend` for its methods.

    :param loss: `SelfPlayPPO.loss`, or a subclass's
    :param optimizers: the policy's, and any for the parameters of the loss itself
    """

    name = "autograd"

    def __init__(
        self,
        policy: PlayingPolicy,
        loss: Callable[[Minibatch, PolicyOutputs], Tensor],
        optimizers: Sequence[Optimizer],
    ) -> None:
        self._policy = policy
        self._loss = loss
        self._optimizers = optimizers
        self._device = policy.device
        self._terms: dict[str, float] = {}

    @contextlib.contextmanager
    def updating(self, settings: Hyperparameters, thread_pool: ThreadPool) -> Iterator[None]:
        self._settings = settings
        self._parameters = [
            parameter
            for optimizer in self._optimizers
            for group in optimizer.param_groups
            for parameter in group["params"]
        ]
        self._policy.set_training_mode(True)
        yield

    def backward(
        self, network_inputs: NetworkInputs, loss_inputs: LossInputs, minibatch: PackedRows
    ) -> dict[str, float]:
        batch = self._minibatch(network_inputs, loss_inputs, minibatch.rows)
        critic_inputs, memory = self._critic_inputs_and_memory(network_inputs, minibatch)
        outputs = self._policy.outputs(
            batch.observations, batch.masks, critic_inputs, memory, minibatch.batch_sizes
        )
        self._terms = {}
        loss = self._checked(self._loss(batch, outputs))
        self.log("loss", loss)
        for parameter in self._parameters:
            parameter.grad = None
        if loss.requires_grad:  # a callback may have frozen every parameter
            loss.backward()
        return self._terms

    def step(self) -> None:
        has_foreach = self._device.type in ("cpu", "cuda")
        torch.nn.utils.clip_grad_norm_(self._parameters, self._settings.max_grad_norm, foreach=has_foreach)
        for optimizer in self._optimizers:
            optimizer.step()

    def log(self, name: str, value: Tensor | SupportsFloat) -> None:
        """Note a term of the loss that is being worked out."""
        if isinstance(value, Tensor):
            self._terms[name] = value.item() if value.numel() == 1 else value.float().mean().item()
        else:
            self._terms[name] = float(value)

    @torch.no_grad()
    def values(self, buffer: SeatBuffer) -> Floats:
        inputs = NetworkInputs.of(buffer)
        self._policy.set_training_mode(False)
        sample = slice(CHECKED_ROWS)
        check_hooks(self._policy, buffer.observations[sample], buffer.memory[sample])
        self._policy.check_snapshot(buffer.observations[sample], buffer.masks[sample], buffer.memory[sample])
        values = np.empty(buffer.size, np.float32)
        for part in self._parts_for_values(buffer):
            values[part.rows] = self._values_of(inputs, part)
        self._policy.set_training_mode(True)
        return values

    @torch.no_grad()
    def values_at(self, inputs: NetworkInputs) -> Floats:
        count = len(inputs.observations)
        values = np.empty(count, np.float32)
        self._policy.set_training_mode(False)
        for rows in np.array_split(np.arange(count), 1 + count // VALUE_ROWS):
            values[rows] = self._values_of(inputs, PackedRows.of_rows(rows))
        self._policy.set_training_mode(True)
        return values

    def weights_are_finite(self) -> bool:
        return all(parameter.isfinite().all() for parameter in self._parameters)

    def _values_of(self, inputs: NetworkInputs, part: PackedRows) -> Floats:
        observations = self._tensor(inputs.observations, part.rows)
        critic_inputs, memory = self._critic_inputs_and_memory(inputs, part)
        return self._policy.values(observations, critic_inputs, memory, part.batch_sizes).cpu().numpy()

    def _parts_for_values(self, buffer: SeatBuffer) -> list[PackedRows]:
        count = 1 + buffer.size // VALUE_ROWS
        if not self._policy.memory_class:
            return [PackedRows.of_rows(rows) for rows in np.array_split(buffer.all_rows(), count)]
        # A large state is quicker to work out again along each chunk than to read for each row.
        unroll = self._settings.unroll
        groups = np.array_split(buffer.chunk_starts(unroll), count)
        parts = [PackedRows.of_chunks(buffer.chunks(unroll, starts)) for starts in groups if len(starts)]
        rows = buffer.all_rows()
        pending = rows[buffer.next_index[rows] == PENDING]
        return [*parts, PackedRows.of_rows(pending)] if len(pending) else parts

    def _minibatch(self, network_inputs: NetworkInputs, inputs: LossInputs, rows: Integers) -> Minibatch:
        has_magnet = len(inputs.magnet_log_probs) > 0
        has_targets = len(inputs.prediction_targets) > 0
        return Minibatch(
            observations=self._tensor(network_inputs.observations, rows),
            masks=self._by_action(inputs.masks.view(np.bool_), rows),
            actions=self._tensor(inputs.actions, rows),
            old_log_probs=self._by_action(inputs.old_log_probs, rows),
            advantages=self._tensor(inputs.advantages, rows),
            old_values=self._tensor(inputs.old_values, rows),
            returns=self._tensor(inputs.returns, rows),
            magnet_log_probs=self._by_action(inputs.magnet_log_probs, rows) if has_magnet else None,
            prediction_targets=self._tensor(inputs.prediction_targets, rows) if has_targets else None,
        )

    def _critic_inputs_and_memory(
        self, inputs: NetworkInputs, part: PackedRows
    ) -> tuple[Tensor | None, Tensor | None]:
        critic_inputs = self._tensor(inputs.critic_inputs, part.rows) if self._policy.state_size else None
        memory = self._tensor(inputs.memory, part.first_rows) if self._policy.memory else None
        return critic_inputs, memory

    def _tensor(self, array: NDArray[Any], rows: Integers | None = None) -> Tensor:
        return torch.as_tensor(array if rows is None else array.take(rows, axis=0), device=self._device)

    def _by_action(self, array: NDArray[Any], rows: Integers) -> Tensor:
        """(rows, actions), stored action by action, as `PolicyOutputs.log_probs` is."""
        return self._tensor(np.asfortranarray(array.take(rows, axis=0)))

    def _checked(self, loss: object) -> Tensor:
        name = self._loss.__qualname__
        if not isinstance(loss, Tensor):
            raise InputError(f"{name} must return a torch tensor, not {brief(loss)}")
        if not loss.requires_grad and any(parameter.requires_grad for parameter in self._parameters):
            raise InputError(f"{name} returns a tensor with no gradient, so nothing would be learned")
        return loss.mean() if loss.dim() else loss
