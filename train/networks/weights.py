"""Weights on their way between a policy, its snapshots, stored agents and checkpoints."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from trevite.agents.kinds.network import GRU, Network, layer_tensors
from trevite.agents.kinds.perceptron import Layer
from trevite.agents.kinds.trained import Trained, fitted
from trevite.agents.stored.tensor_file import Tensors
from trevite.common.errors import FieldError
from trevite.common.types import Json
from trevite.train.networks.own_network import OwnNetwork
from trevite.train.networks.policy import LinearLayer, SeatPolicy


def weights_of(agent: Trained) -> dict[str, Tensor]:
    """Tensors that share the memory of a snapshot, ending with the last layer's."""
    if isinstance(agent, OwnNetwork):
        return agent.actor.state_dict()
    assert isinstance(agent, Network)
    arrays = layer_tensors(agent.gru, GRU) | layer_tensors(agent.layers)
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def move_towards(average: Trained, target: Trained, rate: float) -> None:
    """One step of an exponential moving average of the weights (Polyak averaging), in place."""
    for slow, fast in zip(weights_of(average).values(), weights_of(target).values(), strict=True):
        if slow.is_floating_point():
            slow.copy_(slow.lerp(fast, rate).where(slow.isfinite(), fast))  # an attention mask has infinities
        else:
            slow.copy_(fast)


def shape_of(network: Network) -> Json:
    """The keys of a config that make this network."""
    keys: Json = {
        "network.hidden": [len(bias) for _, bias in network.layers[:-1]],
        "network.activation": network.activation,
    }
    if network.seat_memory or network.observes != "summary":
        keys |= {"network.memory": network.seat_memory, "observation": network.observes}
    return keys


def copy_weights(agent: Network, snapshot: Trained, policy: SeatPolicy) -> None:
    """Give the weights of `agent` to the `policy` that `snapshot` is of. Slots that are new get zeros."""
    _, last_bias = agent.layers[-1]
    if agent.spec.game is not snapshot.spec.game or len(last_bias) != len(snapshot.spec.moves):
        raise FieldError(
            "start_from", f"{agent.name} plays {agent.spec}, with other moves than {snapshot.spec}"
        )
    if not isinstance(snapshot, Network) or shape_of(snapshot) != shape_of(agent):
        needed = " and ".join(f"{key}: {value}" for key, value in shape_of(agent).items())
        raise FieldError("start_from", f"{agent.name} needs {needed}")
    actor, gru = policy.playing_layers()
    _copy_layers(agent.layers, agent.inputs, actor, snapshot.inputs)
    _copy_layers(agent.gru, agent.inputs, gru, snapshot.inputs)


@torch.no_grad()
def _copy_layers(
    source: list[Layer], source_inputs: int, target: list[LinearLayer], target_inputs: int
) -> None:
    for index, ((weight, bias), layer) in enumerate(zip(source, target, strict=True)):
        weight = weight.T
        if index == 0:  # it reads the observation, and after that any memory
            weight = np.hstack([fitted(weight[:, :source_inputs], target_inputs), weight[:, source_inputs:]])
        layer.weight.copy_(torch.tensor(weight))
        layer.bias.copy_(torch.tensor(bias))


def weight_arrays(prefix: str, weights: Mapping[str, Tensor]) -> Tensors:
    """For a checkpoint, as `PREFIX.NAME`."""
    return {f"{prefix}.{name}": tensor.numpy(force=True) for name, tensor in weights.items()}


def load_weights(prefix: str, weights: Mapping[str, Tensor], arrays: Tensors) -> None:
    """The reverse of `weight_arrays`, in place."""
    for name, tensor in weights.items():
        array = arrays[f"{prefix}.{name}"]
        if array.shape != tensor.shape:
            raise ValueError(f"{prefix}.{name} has another shape")
        tensor.copy_(torch.tensor(array))


def optimizer_arrays(prefix: str, optimizer: Optimizer, names: Mapping[Tensor, str]) -> Tensors:
    """Its state for a checkpoint, as `PREFIX.KEY.NAME`, with the `names` of its parameters."""
    return {
        f"{prefix}.{key}.{names[parameter]}": torch.as_tensor(value).numpy(force=True)
        for parameter, state in optimizer.state.items()
        for key, value in state.items()
        if value is not None
    }


def load_optimizer(prefix: str, optimizer: Optimizer, names: Mapping[Tensor, str], arrays: Tensors) -> None:
    """The reverse of `optimizer_arrays`."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    numbers = {names[parameter]: number for number, parameter in enumerate(parameters)}
    state: dict[int, dict[str, Tensor]] = {}
    for full_name, array in arrays.items():
        if full_name.startswith(f"{prefix}."):
            _, key, name = full_name.split(".", 2)
            state.setdefault(numbers[name], {})[key] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
