"""A user's extractor and memory are tried on real observations, so that a fault is named before any play."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trevite.agents.kinds.onnx_model import first_positions
from trevite.common.errors import FieldError, InputError
from trevite.common.types import Floats, Masks
from trevite.envs.spec import Spec
from trevite.train.config.settings import MAX_BYTES, Config
from trevite.train.networks.hooks import copy_without_hooks
from trevite.train.networks.policy import SeatPolicy
from trevite.train.networks.process_state import torch_turn

# Unlike each other, so that swapped axes show.
STEPS = 5
SEATS = 7
TOLERANCE = 1e-3


class _MemoryResult(NamedTuple):
    outputs: Tensor  # (steps, seats, output_size)
    state: Tensor  # (seats, state_size)


def trial_steps(spec: Spec, inputs: int) -> tuple[Floats, Masks]:
    """Observations (steps, seats, inputs) and their masks. Noise stands in for the later steps' news."""
    observations, masks = first_positions(spec, inputs, STEPS * SEATS)
    later = observations[2 * SEATS :]
    later += np.random.default_rng(0).random(later.shape) / 10
    return observations.reshape(STEPS, SEATS, -1), masks.reshape(STEPS, SEATS, -1)


@torch.no_grad()
def check_own_parts(policy: SeatPolicy, config: Config) -> None:
    """Raise an `InputError` that names the class and its fault, if there is one."""
    policy.set_training_mode(False)
    steps, _ = trial_steps(config.spec, config.input_size)
    observations = torch.tensor(steps, device=policy.device).flatten(0, 1)
    shape = len(observations), policy.features_dim
    for extractor in policy.vf_features_extractor, policy.pi_features_extractor:
        features = _checked(extractor, _call(extractor, observations), "features", "features_dim", shape)
    if policy.memory_class:
        inputs = features.unflatten(0, (STEPS, SEATS))
        _check_memory_as_it_plays(policy, inputs)
        _check_memory_as_it_learns(policy, inputs)
        rows = config.ppo.rollout + 3 * config.table_count * config.spec.players
        if rows * policy.memory * 4 > MAX_BYTES:
            problem = (
                f"with a state of {policy.memory:,} floats for each decision, it passes the limit of 4 GB"
            )
            raise FieldError(("ppo", "rollout"), problem)


def _check_memory_as_it_plays(policy: SeatPolicy, inputs: Tensor) -> None:
    """In evaluation mode: one step at a time, and one seat alone, must give what the whole batch gives."""
    memory = policy.own_memory
    name = type(memory).__name__
    state = zeros = inputs.new_zeros(SEATS, policy.memory)
    whole = _run_memory(memory, inputs, zeros).outputs
    for step, expected in zip(inputs.split(1), whole.split(1), strict=True):
        outputs, state = _run_memory(memory, step, state)
        if not torch.allclose(outputs, expected, atol=TOLERANCE):
            raise InputError(
                f"{name} gives other outputs one step at a time, as it plays, than for all at once, as it "
                "learns: a step's output must depend on the state and the inputs so far alone"
            )
    one_seat = _run_memory(memory, inputs[:, 1:2], zeros[1:2]).outputs
    if not torch.allclose(one_seat, whole[:, 1:2], atol=TOLERANCE):
        raise InputError(f"{name} mixes seats: each seat's output must depend on that seat alone")


def _check_memory_as_it_learns(policy: SeatPolicy, inputs: Tensor) -> None:
    """In training mode: a change to the other seats, or to the last step, must leave the rest as it was."""
    name = type(policy.own_memory).__name__
    advice = "as batch normalisation does. Use LayerNorm, or statistics of earlier calls"

    def outputs_in_training(inputs: Tensor) -> Tensor:
        # A fresh copy and one seed give every call the same running statistics and the same dropout.
        memory = copy_without_hooks(policy.own_memory, policy).train()
        with torch_turn(seed=0, device=inputs.device):
            for parameter in memory.parameters():
                if (
                    parameter.is_floating_point()
                ):  # a layer that starts at zero would hide what comes before it
                    parameter.add_(0.05 * torch.randn_like(parameter))
            return _run_memory(memory, inputs, inputs.new_zeros(SEATS, policy.memory)).outputs

    whole = outputs_in_training(inputs)
    changed = 2 * inputs.flip(0, 1) + 0.5
    with_other_seats = outputs_in_training(torch.cat([inputs[:, :1], changed[:, 1:]], dim=1))
    if not torch.allclose(with_other_seats[:, 0], whole[:, 0], atol=TOLERANCE):
        raise InputError(f"{name} mixes seats in training mode, {advice}")
    with_other_end = outputs_in_training(torch.cat([inputs[:-1], changed[-1:]]))
    if not torch.allclose(with_other_end[:-1], whole[:-1], atol=TOLERANCE):
        raise InputError(f"{name} looks ahead to later steps in training mode, {advice}")


def _run_memory(memory: nn.Module, inputs: Tensor, state: Tensor) -> _MemoryResult:
    result = _call(memory, inputs.clone(), state.clone())
    if not (isinstance(result, tuple | list) and len(result) == 2):
        name = type(memory).__name__
        raise InputError(f"{name} must return a pair, the outputs and the state, not {_described(result)}")
    outputs, next_state = result
    return _MemoryResult(
        _checked(memory, outputs, "outputs", "output_size", (*inputs.shape[:2], memory.output_size)),
        _checked(memory, next_state, "a state", "state_size", tuple(state.shape)),
    )


def _call(module: nn.Module, *arguments: Tensor) -> object:
    try:
        return module(*arguments)
    except Exception as error:  # the user's code
        shapes = " and ".join(str(tuple(argument.shape)) for argument in arguments)
        raise InputError(f"{type(module).__name__} fails on inputs of shape {shapes}: {error!r}") from error


def _checked(
    module: nn.Module, result: object, what: str, size_name: str, shape: tuple[object, ...]
) -> Tensor:
    """`result`, if it is a finite float32 tensor of the `shape` that the attribute `size_name` promises."""
    name = type(module).__name__
    if not isinstance(result, Tensor) or result.shape != shape:
        raise InputError(f"{name} gives {what} {_described(result)}, but its {size_name} calls for {shape}")
    if result.dtype != torch.float32 or not result.isfinite().all():
        raise InputError(f"{name} gives {what} with numbers that are not finite, or not float32")
    return result


def _described(result: object) -> str:
    return (
        f"of shape {tuple(result.shape)}"
        if isinstance(result, Tensor)
        else f"of type {type(result).__name__}"
    )
