"""Adam (Kingma and Ba, 2015) on flat arrays. For a small network, torch's step takes a fifth of the time."""

import functools
import math

import numpy as np
import torch
from torch.optim import Optimizer

from trevite.common.compute.jit import kernel
from trevite.common.types import Floats
from trevite.train.networks.policy import Adam
from trevite.train.ppo.fused.parameters import FlatArray, FlatParameters


class FlatAdam:
    """Takes the steps of a `torch.optim.Adam`, between `load` and `store` of its state."""

    def __init__(self, optimizer: Optimizer, parameters: FlatParameters) -> None:
        self._optimizer = optimizer
        self._parameters = parameters
        self._moments = {"exp_avg": FlatArray(parameters), "exp_avg_sq": FlatArray(parameters)}
        self._steps = 0

    def stands_for_optimizer(self) -> bool:
        """Whether the optimiser is plain Adam, on all the parameters alike. Any other takes its own steps."""
        optimizer = self._optimizer
        group = optimizer.param_groups[0]
        tensors = self._parameters.tensors
        return (
            type(optimizer) in (Adam, torch.optim.Adam)
            and "step" not in vars(optimizer)  # as a scheduler wraps it
            and not (group["weight_decay"] or group["amsgrad"] or group["maximize"])
            and len(optimizer.param_groups) == 1
            and len(group["params"]) == len(tensors)
            and all(tensor.requires_grad for tensor in tensors)
            and len({float(optimizer.state.get(tensor, {}).get("step", 0)) for tensor in tensors}) == 1
        )

    def load(self) -> None:
        states = [self._optimizer.state.get(tensor, {}) for tensor in self._parameters.tensors]
        self._steps = int(states[0].get("step", 0))
        for name, moment in self._moments.items():
            if self._steps:
                moment.read([state[name] for state in states])
            else:
                moment.flat[:] = 0

    def store(self) -> None:
        if not self._steps:
            return
        states = [self._optimizer.state[tensor] for tensor in self._parameters.tensors]
        for state, tensor in zip(states, self._parameters.tensors, strict=True):
            if not state:
                state["step"] = torch.zeros(())
                state |= {name: torch.zeros_like(tensor) for name in self._moments}
            state["step"].fill_(self._steps)
        for name, moment in self._moments.items():
            moment.write([state[name] for state in states])

    def step(self, gradient: Floats) -> None:
        self._steps += 1
        group = self._optimizer.param_groups[0]
        beta1, beta2 = map(float, group["betas"])
        # Both bias corrections go into the step size and epsilon, as in section 2 of the paper.
        correction = math.sqrt(1 - beta2**self._steps)
        step_size = float(group["lr"]) / (1 - beta1**self._steps) * correction
        means, squares = (moment.flat for moment in self._moments.values())
        weights = self._parameters.weights.flat
        _adam_step(weights, gradient, means, squares, beta1, beta2, step_size, group["eps"] * correction)


@kernel
def _adam_step(
    weights: Floats,
    gradient: Floats,
    means: Floats,
    squares: Floats,
    beta1: float,
    beta2: float,
    step_size: float,
    eps: float,
) -> None:
    for index in range(len(weights)):
        mean = means[index] + np.float32(1 - beta1) * (gradient[index] - means[index])
        square = squares[index] + np.float32(1 - beta2) * (gradient[index] * gradient[index] - squares[index])
        means[index] = mean
        squares[index] = square
        weights[index] -= np.float32(step_size) * mean / (np.sqrt(square) + np.float32(eps))


@functools.partial(kernel, fastmath=True)  # so that the sum of squares runs in vectors
def clip_norm(gradient: Floats, max_norm: float) -> None:
    """As `torch.nn.utils.clip_grad_norm_`."""
    squares = np.float32(0)
    for index in range(len(gradient)):
        squares += gradient[index] * gradient[index]
    scale = np.float32(min(1.0, max_norm / (np.sqrt(squares) + 1e-6)))
    for index in range(len(gradient)):
        gradient[index] *= scale
