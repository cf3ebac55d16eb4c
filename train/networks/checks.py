"""A user's extractor and memory are tried on real observations, so that a fault is named before any play."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trevite.agents.kinds.onnx_model import first_positions
from trevite.common.errors import FieldError, InputError
from trevite.common.types import Floats, Masks
from trevite.envs.spec import Spec
from trevite.train.config.settings import MAX_BYTES, Config
from trevite.train.networks.policy import SeatPolicy

STEPS, SEATS = 5, 7  # unlike each other, so that swapped axes show


def trial_steps(spec: Spec, inputs: int) -> tuple[Floats, Masks]:
    """Observations (steps, seats, inputs) and their masks. Noise stands in for the later steps' news."""
    observations, masks = first_positions(spec, inputs, STEPS * SEATS)
    later = observations[2 * SEATS :]
    later += np.random.default_rng(0).random(later.shape) / 10
    return observations.reshape(STEPS, SEATS, -1), masks.reshape(STEPS, SEATS, -1)


@torch.no_grad()
def check_own_parts(policy: SeatPolicy, config: Config) -> None:
    policy.set_training_mode(False)
    observations = torch.tensor(trial_steps(config.spec, config.input_size)[0], device=policy.device).flatten(
        0, 1
    )
    for extractor in policy.vf_features_extractor, policy.pi_features_extractor:
        features = _called(extractor, observations)
        _check_shape(
            extractor, "features", features, "features_dim", (len(observations), policy.features_dim)
        )
    if policy.memory_class:
        _check_memory(policy.own_memory, features.unflatten(0, (STEPS, SEATS)))
        if (
            config.ppo.rollout + 3 * config.table_count * config.spec.players
        ) * policy.memory * 4 > MAX_BYTES:
            problem = (
                f"with a state of {policy.memory:,} floats for each decision, it passes the limit of 4 GB"
            )
            raise FieldError(("ppo", "rollout"), problem)


def _check_memory(memory: Any, inputs: Tensor) -> None:
    name, zeros = type(memory).__name__, inputs.new_zeros(SEATS, memory.state_size)

    def run(inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        given = _called(memory, inputs.clone(), state.clone())
        if not (isinstance(given, tuple | list) and len(given) == 2):
            raise InputError(f"{name} must return a pair, the outputs and the state, not {_described(given)}")
        _check_shape(memory, "outputs", given[0], "output_size", (*inputs.shape[:2], memory.output_size))
        _check_shape(memory, "a state", given[1], "state_size", tuple(state.shape))
        return given[0], given[1]

    whole, state = run(inputs, zeros)[0], zeros
    for step, wanted in zip(inputs.split(1), whole.split(1), strict=True):
        outputs, state = run(step, state)
        if not torch.allclose(outputs, wanted, atol=1e-3):
            raise InputError(
                f"{name} gives other outputs one step at a time, as it plays, than for all at once, as it "
                "learns: a step's output must depend on the state and the inputs so far alone"
            )
    if not torch.allclose(run(inputs[:, 1:2], zeros[1:2])[0], whole[:, 1:2], atol=1e-3):
        raise InputError(f"{name} mixes seats: each seat's output must depend on that seat alone")


def _called(module: nn.Module, *arguments: Tensor) -> Any:
    try:
        return module(*arguments)
    except Exception as error:  # the user's code
        shapes = " and ".join(str(tuple(each.shape)) for each in arguments)
        raise InputError(f"{type(module).__name__} fails on inputs of shape {shapes}: {error!r}") from error


def _check_shape(module: nn.Module, what: str, given: Any, size: str, wanted: tuple[int, ...]) -> None:
    name = type(module).__name__
    if not isinstance(given, Tensor) or given.shape != wanted:
        raise InputError(f"{name} gives {what} {_described(given)}, but its {size} calls for {wanted}")
    if given.dtype != torch.float32 or not given.isfinite().all():
        raise InputError(f"{name} gives {what} with numbers that are not finite, or not float32")


def _described(given: Any) -> str:
    return (
        f"of shape {tuple(given.shape)}" if isinstance(given, Tensor) else f"of type {type(given).__name__}"
    )
