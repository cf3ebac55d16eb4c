"""Adam on one flat array. For a small network, torch's step takes a fifth of a minibatch's time."""

import math
from typing import Any

import numpy as np
import torch
from torch.optim import Optimizer, optimizer

from trevite.common.compute.jit import kernel
from trevite.common.types import Floats

MOMENTS = "exp_avg", "exp_avg_sq"
HOOKS = "pre", "post"


def is_plain_adam(own: Optimizer, parameters: list[Any]) -> bool:
    """Whether its step is the formula of `adam_step`, on all these parameters, with nobody listening."""
    group = own.param_groups[0]
    return (
        type(own) is torch.optim.Adam
        and "step" not in vars(own)  # as a scheduler wraps it
        and not any(getattr(own, f"_optimizer_step_{when}_hooks") for when in HOOKS)
        and not any(getattr(optimizer, f"_global_optimizer_{when}_hooks") for when in HOOKS)
        and not (group["weight_decay"] or group["amsgrad"] or group["maximize"])
        and len(own.param_groups) == 1
        and set(group["params"]) == set(parameters)
        and all(each.requires_grad for each in parameters)
        and len({float(own.state[each].get("step", 0)) for each in parameters}) == 1
    )


def adam_step(weights: Floats, gradient: Floats, moments: Floats, step: int, group: dict[str, Any]) -> None:
    """`step` counts from 1, and `group` holds torch's settings."""
    first, second = map(float, group["betas"])
    correction = math.sqrt(1 - second**step)
    rate = float(group["lr"]) / (1 - first**step) * correction
    _step(weights, gradient, moments, 1 - first, 1 - second, rate, group["eps"] * correction)


@kernel
def _step(
    weights: Floats, gradient: Floats, moments: Floats, first: float, second: float, rate: float, eps: float
) -> None:
    means, squares = moments[0], moments[1]
    for place in range(len(weights)):
        slope = gradient[place]
        mean = means[place] + np.float32(first) * (slope - means[place])
        square = squares[place] + np.float32(second) * (slope * slope - squares[place])
        means[place], squares[place] = mean, square
        weights[place] -= np.float32(rate) * mean / (np.sqrt(square) + np.float32(eps))
