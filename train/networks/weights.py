"""Weights on their way between a policy, its snapshots and stored agents."""

from typing import Any

import numpy as np
import torch

from trevite.agents.kinds.network import GRU, Network, layer_tensors
from trevite.agents.kinds.trained import Trained, fitted
from trevite.common.errors import FieldError
from trevite.train.networks.own_network import OwnNetwork
from trevite.train.networks.policy import SeatPolicy


def weights_of(agent: Trained) -> dict[str, torch.Tensor]:
    """Tensors that share the memory of a snapshot, ending with the last layer's."""
    if isinstance(agent, OwnNetwork):
        return agent.actor.state_dict()
    assert isinstance(agent, Network)
    arrays = layer_tensors(agent.gru, GRU) | layer_tensors(agent.layers)
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def shape_of(network: Network) -> dict[str, Any]:
    """The keys of a config that make this network."""
    keys = {
        "network.hidden": [len(bias) for _, bias in network.layers[:-1]],
        "network.activation": network.activation,
    }
    if network.seat_memory or network.observes != "summary":
        return keys | {"network.memory": network.seat_memory, "observation": network.observes}
    return keys


@torch.no_grad()
def copy_weights(agent: Network, own: Trained, policy: SeatPolicy) -> None:
    """Give `policy`, of which `own` is a snapshot, the weights of `agent`."""
    if agent.spec.game is not own.spec.game or len(agent.layers[-1][1]) != len(own.spec.moves):
        raise FieldError("start_from", f"{agent.name} plays {agent.spec}, with other moves than {own.spec}")
    if not isinstance(own, Network) or shape_of(own) != shape_of(agent):
        needed = " and ".join(f"{key}: {value}" for key, value in shape_of(agent).items())
        raise FieldError("start_from", f"{agent.name} needs {needed}")
    for place, (weight, bias) in enumerate(agent.layers + agent.gru):
        if place in (0, len(agent.layers)):  # these read the observation
            weight = np.vstack([fitted(weight[: agent.inputs].T, own.inputs).T, weight[agent.inputs :]])
        for parameter, values in zip(policy.layers()[place], (weight.T, bias), strict=True):
            parameter.copy_(torch.tensor(values))


def move_towards(agent: Trained, target: Trained, share: float) -> None:
    for slow, fast in zip(weights_of(agent).values(), weights_of(target).values(), strict=True):
        # A buffer may hold counts, or the infinities of an attention mask.
        slow.copy_(slow.lerp(fast, share).where(slow.isfinite(), fast) if slow.is_floating_point() else fast)
