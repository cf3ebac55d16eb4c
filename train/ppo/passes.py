"""Forward and backward passes through any policy, by torch."""

import numpy as np
import torch
from torch.optim import Optimizer

from trevite.common.types import Doubles, Floats, Integers
from trevite.train.config.settings import PpoSettings
from trevite.train.networks.policy import Outputs, SeatPolicy
from trevite.train.ppo.loss import STATISTICS, Coefficients, Rollout, differentiate
from trevite.train.ppo.prediction import prediction_loss, upcoming
from trevite.train.rollout.buffer import OPEN, SeatBuffer
from trevite.train.sb3.hooks import check_hooks

VALUES_AT_A_TIME = 8256


def packed(minibatch: Integers) -> tuple[Integers, list[int]]:
    """Stretches step by step, the longest first, as in a packed sequence: the rows, and each step's count."""
    stretches = minibatch.reshape(len(minibatch), -1)
    steps = stretches[np.argsort((stretches < 0).sum(axis=1), kind="stable")].T
    return steps[steps >= 0], [count for count in (steps >= 0).sum(axis=1).tolist() if count]


class Passes:
    """Over the rollout that `buffer` holds now."""

    def __init__(
        self, policy: SeatPolicy, optimizer: Optimizer, buffer: SeatBuffer, settings: PpoSettings
    ) -> None:
        self._policy, self._optimizer, self._buffer, self._settings = policy, optimizer, buffer, settings
        self._targets: Floats | None = None
        self.prediction_losses: list[float] = []  # of each minibatch

    def add_prediction_loss(self) -> None:
        self._targets = upcoming(self._buffer, self._policy.predicts)

    @torch.no_grad()
    def values(self) -> Floats:
        """The critic's value of every row."""
        policy, buffer, unroll = self._policy, self._buffer, self._settings.unroll
        policy.set_training_mode(False)
        check_hooks(policy, lambda each: self._outputs(each, np.arange(2), [2]).logits)
        count = 1 + buffer.size // VALUES_AT_A_TIME
        parts = np.array_split(buffer.in_order(), count)
        if policy.memory_class:  # a large state is quicker to work out again than to read for each row
            parts = [
                buffer.stretches(unroll, each) for each in np.array_split(buffer.first_rows(unroll), count)
            ]
            parts.append(np.flatnonzero(buffer["following"] == OPEN))
        values = np.empty(buffer.size, np.float32)
        for rows, counts in map(packed, filter(len, parts)):
            values[rows] = self._outputs(policy, rows, counts).values.cpu().numpy()[:, 0]
        return values

    def backward(
        self, minibatch: Integers, rollout: Rollout, weights: Coefficients, max_norm: float
    ) -> Doubles:
        """Work out the gradient, clipped, and return `STATISTICS`.

        `minibatch` holds rows, or with a memory stretches.
        """
        policy, (rows, counts) = self._policy, packed(minibatch)
        policy.set_training_mode(True)
        policy.zero_grad()
        logits, values, predictions = self._outputs(policy, rows, counts)
        at_logits, at_values = (each.detach().cpu().numpy().copy() for each in (logits, values))
        sums, room = np.zeros(len(STATISTICS)), np.empty(at_logits.size, np.float32)
        differentiate(rollout, weights, 1 / len(rows), sums, at_logits, at_values, rows, room)
        ends = {logits: self._tensor(at_logits), values: self._tensor(at_values)}
        if predictions is not None and self._targets is not None:
            error = prediction_loss(predictions, self._tensor(self._targets[rows]))
            ends[error] = error.new_tensor(self._settings.predict_coef)
            self.prediction_losses.append(error.item())
        ends = {end: gradient for end, gradient in ends.items() if end.requires_grad}  # a part may be frozen
        torch.autograd.backward(list(ends), list(ends.values()))
        foreach = policy.device.type in ("cpu", "cuda")  # mps has none
        torch.nn.utils.clip_grad_norm_(policy.parameters(), max_norm, foreach=foreach)
        return sums

    def step(self) -> None:
        """Follow the gradient."""
        self._optimizer.step()

    def finish(self) -> bool:
        """Leave the outcome, and the last gradient, with the policy and the optimizer. Is it all finite?"""
        return all(each.isfinite().all() for each in self._policy.parameters())

    def _outputs(self, policy: SeatPolicy, rows: Integers, counts: list[int]) -> Outputs:
        buffer = self._buffer
        return policy.outputs(
            self._tensor(buffer["observations"].take(rows, axis=0)),
            self._tensor(buffer["states"].take(rows, axis=0)) if policy.state_size else None,
            self._tensor(buffer["memory"].take(rows[: counts[0]], axis=0)) if policy.memory else None,
            counts,
        )

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.as_tensor(values, device=self._policy.device)
