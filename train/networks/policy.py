"""SB3's masked actor-critic, with a memory before both parts and a critic on the full state as options."""

import copy
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, FlattenExtractor, MlpExtractor
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence
from torch.utils.hooks import RemovableHandle

from trevite.agents.kinds.network import Activation
from trevite.agents.kinds.perceptron import Layer
from trevite.common.errors import InputError, brief

ACTIVATIONS: dict[Activation, type[nn.Module]] = {"relu": nn.ReLU, "tanh": nn.Tanh}


class Outputs(NamedTuple):
    logits: Tensor
    values: Tensor
    predictions: Tensor | None


class Gru(nn.GRU):
    """Torch's, with the interface of any memory. It also takes a packed sequence."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__(input_size, size)
        self.state_size = self.output_size = size

    def forward(self, inputs: Any, state: Tensor) -> Any:  # type: ignore[override]
        outputs, last = super().forward(inputs, state[None])
        return outputs, last[0]


class SeatPolicy(MaskableActorCriticPolicy):
    """
    :param memory: the size of the GRU. Actor and critic read their features followed by its output.
    :param memory_class: a module to take the GRU's place, which is given the input size and `memory_kwargs`
    :param state_size: if not 0, the critic reads so many numbers of the full state in place of the features
    :param predicts: columns of the observation, whose next values a further head learns
    :param predict_alone: no gradient but that head's reaches the memory
    """

    def __init__(
        self,
        *arguments: Any,
        memory: int = 0,
        memory_class: Any = None,
        memory_kwargs: dict[str, Any] | None = None,
        state_size: int = 0,
        predicts: Sequence[int] = (),
        predict_alone: bool = False,
        **options: Any,
    ) -> None:
        self.memory = memory  # once it is built, the floats of a seat's state
        self.memory_class, self.memory_kwargs = memory_class, memory_kwargs or {}
        self.state_size, self.predicts, self.predict_alone = state_size, list(predicts), predict_alone
        super().__init__(*arguments, **options)
        self.first_hook = RemovableHandle.next_id  # any from here on was added to the finished network

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        arguments = _own_copies(self.features_extractor_kwargs)
        return self.features_extractor_class(self.observation_space, **arguments)

    def init_weights(self, module: nn.Module, gain: float = 1) -> None:  # type: ignore[override]
        """An extractor keeps the weights that it came with, which may be pretrained."""
        if module not in nn.ModuleList([self.pi_features_extractor, self.vf_features_extractor]).modules():
            super().init_weights(module, gain)

    def _build_mlp_extractor(self) -> None:
        remembered = self.memory
        if self.memory_class:
            self.own_memory = self.memory_class(self.features_dim, **_own_copies(self.memory_kwargs))
            self.memory, remembered = (_size(self.own_memory, name) for name in ("state_size", "output_size"))

        def perceptrons(inputs: int) -> MlpExtractor:
            return MlpExtractor(inputs + remembered, self.net_arch, self.activation_fn, self.device)

        self.mlp_extractor = perceptrons(self.features_dim)
        if self.state_size:
            own = perceptrons(self.state_size)
            self.mlp_extractor.value_net, self.mlp_extractor.latent_dim_vf = own.value_net, own.latent_dim_vf
        if self.memory and not self.memory_class:
            self.gru = Gru(self.features_dim, self.memory)
        if self.predicts:
            self.prediction_net = nn.Linear(remembered + self.mlp_extractor.latent_dim_pi, len(self.predicts))
            # From a random start, a tape learns to show the items that will *not* come, and stays there.
            nn.init.eye_(self.prediction_net.weight)
            nn.init.zeros_(self.prediction_net.bias)

    @property
    def actor(self) -> nn.Sequential:
        return nn.Sequential(*self.mlp_extractor.policy_net, self.action_net)

    @property
    def recurrent(self) -> Any:
        """The memory's module, or None."""
        return self.own_memory if self.memory_class else self.gru if self.memory else None

    @property
    def activation(self) -> Activation | None:
        """Its name, if this is a network that NumPy can play. None for any other."""
        plain = type(self.features_extractor) is FlattenExtractor and not self.memory_class
        return next(
            (name for name, kind in ACTIVATIONS.items() if plain and kind is self.activation_fn), None
        )

    @property
    def own_parts(self) -> str:
        """What messages call a network that is not the built-in one."""
        kinds = [self.features_extractor_class, self.memory_class or FlattenExtractor]
        return " with ".join(kind.__name__ for kind in kinds if kind is not FlattenExtractor) or "the network"

    def outputs(
        self, observations: Tensor, states: Tensor | None, memory: Tensor | None, counts: list[int]
    ) -> Outputs:
        """With a `memory` to start from, the rows are a packed sequence with `counts` rows in each step."""
        acting = self.pi_features_extractor(observations)
        if states is None:
            states = acting if self.share_features_extractor else self.vf_features_extractor(observations)
        remembered = [] if memory is None else [self._remember(acting, memory, torch.tensor(counts))]
        if remembered:
            read = remembered[0].detach() if self.predict_alone else remembered[0]
            acting, states = (torch.cat([each, read], 1) for each in (acting, states))
        latent = self.mlp_extractor.policy_net(acting)
        return Outputs(
            self.action_net(latent),
            self.value_net(self.mlp_extractor.value_net(states)),
            self.prediction_net(torch.cat([*remembered, latent], 1)) if self.predicts else None,
        )

    def _remember(self, features: Tensor, memory: Tensor, counts: Tensor) -> Any:
        if not self.memory_class:
            return self.gru(PackedSequence(features, counts), memory)[0].data
        real = (torch.arange(len(memory)) < counts[:, None]).flatten().nonzero()[:, 0].to(self.device)
        padded = features.new_zeros(len(counts) * len(memory), features.shape[1]).index_copy(
            0, real, features
        )
        outputs, _ = self.own_memory(padded.unflatten(0, (len(counts), -1)), memory)
        return outputs.flatten(0, 1).index_select(0, real)

    def perceptrons(self) -> list[list[tuple[Tensor, Tensor]]]:
        """The weights and biases of the actor, of the critic, and of each of a GRU's two layers."""
        hidden, gru = self.mlp_extractor, self.recurrent
        found = [linears([*hidden.policy_net, self.action_net]), linears([*hidden.value_net, self.value_net])]
        if gru is not None:
            found += [[(gru.weight_ih_l0, gru.bias_ih_l0)], [(gru.weight_hh_l0, gru.bias_hh_l0)]]
        return found

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        """The actor's weights and biases, and then the GRU's: as in a `Network`, but transposed."""
        actor, _, *gru = self.perceptrons()
        return actor + [layer for (layer,) in gru]


def _size(memory: nn.Module, name: str) -> int:
    size = getattr(memory, name, None)
    if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < 1:
        raise InputError(f"its {name} must be a whole number above 0, not {brief(size)}")
    return int(size)


def _own_copies(arguments: dict[str, Any]) -> dict[str, Any]:
    """Training must not change a module that the caller handed in, or the same call would not repeat."""
    return {
        name: copy.deepcopy(each) if isinstance(each, nn.Module | Tensor) else each
        for name, each in arguments.items()
    }


def linears(perceptron: Iterable[nn.Module]) -> list[tuple[Tensor, Tensor]]:
    return [(module.weight, module.bias) for module in perceptron if isinstance(module, nn.Linear)]


def as_arrays(layers: list[tuple[Tensor, Tensor]]) -> list[Layer]:
    return [(weight.detach().cpu().numpy().T, bias.detach().cpu().numpy()) for weight, bias in layers]
