"""SB3's masked actor-critic, with an optional memory before both parts, and the critic's own input."""

import copy
import inspect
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
from trevite.common.errors import InputError, brief
from trevite.common.types import Floats

ACTIVATIONS: dict[Activation, type[nn.Module]] = {"relu": nn.ReLU, "tanh": nn.Tanh}
ILLEGAL_LOGIT = -1e9  # finite, so that a probability of 0 times its log is 0


class PolicyOutputs(NamedTuple):
    """What the policy makes of a minibatch now. Gradients flow through all of it.

    :param logits: (rows, actions), before the mask
    :param log_probs: (rows, actions), their log-softmax over the legal actions. An illegal one has -1e9.
    :param values: (rows,), the critic's, in fair shares
    :param predictions: (rows, features) with `ppo.predict`, and else None
    """

    logits: Tensor
    log_probs: Tensor
    values: Tensor
    predictions: Tensor | None


class LinearLayer(NamedTuple):
    weight: Tensor  # (outputs, inputs)
    bias: Tensor


class _Features(NamedTuple):
    """What goes into the perceptrons, a row for each decision."""

    actor: Tensor
    critic: Tensor
    memory_outputs: Tensor | None


def masked_log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    """Log probabilities over the legal actions. Both arguments have the shape (rows, actions).

    The result is stored action by action. With few actions, torch's sums over them then run in vectors.
    """
    return logits.T.masked_fill(~masks.T, ILLEGAL_LOGIT).log_softmax(dim=0).T


class Adam(torch.optim.Adam):
    """Torch's, made without importing torch's compiler. That takes a second, and `fused` never needs it."""

    add_param_group = inspect.unwrap(torch.optim.Adam.add_param_group)


class GruMemory(nn.GRU):
    """Torch's GRU, with the interface of any memory. It also takes a `PackedSequence`."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__(input_size, size)
        self.state_size = size
        self.output_size = size

    def forward(self, inputs: Any, state: Tensor) -> Any:  # type: ignore[override]
        outputs, last_state = super().forward(inputs, state[None])
        return outputs, last_state[0]


class SeatPolicy(MaskableActorCriticPolicy):
    """The network of one seat. Zips hold the names of these arguments, and checkpoints those of its modules.

    :param memory: the size of the GRU, or 0. Actor and critic read their features followed by its output.
    :param memory_class: a module to take the GRU's place, which is given the input size and `memory_kwargs`
    :param state_size: if not 0, the critic reads so many numbers of its own in place of the features
    :param predicts: columns of the observation, whose next values a further head learns
    :param predict_alone: no gradient but that head's reaches the memory
    """

    def __init__(
        self,
        *arguments: Any,
        memory: int = 0,
        memory_class: type[nn.Module] | None = None,
        memory_kwargs: dict[str, Any] | None = None,
        state_size: int = 0,
        predicts: Sequence[int] = (),
        predict_alone: bool = False,
        **options: Any,
    ) -> None:
        self.memory = memory  # once it is built, the floats of a seat's state
        self.memory_class = memory_class
        self.memory_kwargs = memory_kwargs or {}
        self.state_size = state_size
        self.predicts = list(predicts)
        self.predict_alone = predict_alone
        options.setdefault("optimizer_class", Adam)
        super().__init__(*arguments, **options)
        self.first_added_hook = RemovableHandle.next_id  # earlier ones are part of the network

    # SB3's constructor calls the next three.

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        arguments = _with_modules_copied(self.features_extractor_kwargs)
        return self.features_extractor_class(self.observation_space, **arguments)

    def init_weights(self, module: nn.Module, gain: float = 1) -> None:  # type: ignore[override]
        """An extractor keeps the weights that it came with, which may be pretrained."""
        extractors = nn.ModuleList([self.pi_features_extractor, self.vf_features_extractor])
        if module not in extractors.modules():
            super().init_weights(module, gain)

    def _build_mlp_extractor(self) -> None:
        memory_outputs = self.memory
        if self.memory_class:
            self.own_memory = self.memory_class(self.features_dim, **_with_modules_copied(self.memory_kwargs))
            self.memory = _declared_size(self.own_memory, "state_size")
            memory_outputs = _declared_size(self.own_memory, "output_size")

        def hidden_layers(inputs: int) -> MlpExtractor:
            return MlpExtractor(inputs + memory_outputs, self.net_arch, self.activation_fn, self.device)

        self.mlp_extractor = hidden_layers(self.features_dim)
        if self.state_size:
            for_critic = hidden_layers(self.state_size)
            self.mlp_extractor.value_net = for_critic.value_net
            self.mlp_extractor.latent_dim_vf = for_critic.latent_dim_vf
        if self.memory and not self.memory_class:
            self.gru = GruMemory(self.features_dim, self.memory)
        if self.predicts:
            self.prediction_net = nn.Linear(
                memory_outputs + self.mlp_extractor.latent_dim_pi, len(self.predicts)
            )
            # From a random start, a tape learns to show the items that will *not* come, and stays there.
            nn.init.eye_(self.prediction_net.weight)
            nn.init.zeros_(self.prediction_net.bias)

    def outputs(
        self,
        observations: Tensor,
        masks: Tensor,
        critic_inputs: Tensor | None,
        memory: Tensor | None,
        batch_sizes: list[int],
    ) -> PolicyOutputs:
        """The forward pass of training.

        The actor's pass is stated again where torch is too slow or is absent: in `agents/kinds/perceptron.py`
        and `gru.py`, which play, are saved and serve the fused backend, and in `playing._Actor`, which is
        one step for ONNX. An edit here that changes the logits is therefore refused. To change the network,
        give an extractor or a memory.

        :param observations: (rows, inputs). With a memory, the rows are a packed sequence.
        :param masks: (rows, actions), true for a legal action
        :param critic_inputs: (rows, `state_size`), if the critic has its own
        :param memory: (chunks, `memory`), the state with which each chunk begins
        :param batch_sizes: the number of rows in each step of the packed sequence
        """
        features = self._features(observations, critic_inputs, memory, batch_sizes)
        latent = self.mlp_extractor.policy_net(features.actor)
        logits = self.action_net(latent)
        predictions = None
        if self.predicts:
            read = [latent] if features.memory_outputs is None else [features.memory_outputs, latent]
            predictions = self.prediction_net(torch.cat(read, dim=1))
        return PolicyOutputs(logits, masked_log_softmax(logits, masks), self._values(features), predictions)

    def values(
        self,
        observations: Tensor,
        critic_inputs: Tensor | None,
        memory: Tensor | None,
        batch_sizes: list[int],
    ) -> Tensor:
        """The `values` of `outputs` alone."""
        return self._values(self._features(observations, critic_inputs, memory, batch_sizes))

    @torch.no_grad()
    def logits_at(self, observations: Floats, memory: Floats) -> Tensor:
        """The logits of `outputs`, on the CPU, for rows that are each one step from their `memory`."""
        inputs = torch.tensor(observations, device=self.device)
        rows = len(inputs)
        all_legal = inputs.new_ones(rows, 1, dtype=torch.bool)
        critic_inputs = inputs.new_zeros(rows, self.state_size) if self.state_size else None
        states = torch.tensor(memory, device=self.device) if self.memory else None
        return self.outputs(inputs, all_legal, critic_inputs, states, [rows]).logits.cpu()

    def _values(self, features: _Features) -> Tensor:
        values: Tensor = self.value_net(self.mlp_extractor.value_net(features.critic))
        return values.squeeze(1)

    def _features(
        self,
        observations: Tensor,
        critic_inputs: Tensor | None,
        memory: Tensor | None,
        batch_sizes: list[int],
    ) -> _Features:
        for_actor = self.pi_features_extractor(observations)
        for_critic = critic_inputs
        if for_critic is None:
            for_critic = (
                for_actor if self.share_features_extractor else self.vf_features_extractor(observations)
            )
        if memory is None:
            return _Features(for_actor, for_critic, None)
        memory_outputs = self._unroll(for_actor, memory, torch.tensor(batch_sizes))
        read = memory_outputs.detach() if self.predict_alone else memory_outputs
        return _Features(
            torch.cat([for_actor, read], dim=1), torch.cat([for_critic, read], dim=1), memory_outputs
        )

    def _unroll(self, features: Tensor, first_states: Tensor, batch_sizes: Tensor) -> Tensor:
        """The memory's outputs, packed as the `features` are."""
        if not self.memory_class:
            packed: PackedSequence = self.gru(PackedSequence(features, batch_sizes), first_states)[0]
            return packed.data
        # Any other memory takes (steps, chunks, features), with zeros after the end of a short chunk.
        steps = len(batch_sizes)
        chunks = len(first_states)
        is_real = torch.arange(chunks) < batch_sizes[:, None]
        real_rows = is_real.flatten().nonzero()[:, 0].to(features.device)
        padded = features.new_zeros(steps * chunks, features.shape[1]).index_copy(0, real_rows, features)
        outputs: Tensor = self.own_memory(padded.unflatten(0, (steps, chunks)), first_states)[0]
        return outputs.flatten(0, 1).index_select(0, real_rows)

    @property
    def actor(self) -> nn.Sequential:
        """The layers from the features to the logits."""
        return nn.Sequential(*self.mlp_extractor.policy_net, self.action_net)

    @property
    def recurrent(self) -> nn.Module | None:
        """The memory's module, if there is one."""
        if self.memory_class:
            return self.own_memory
        return self.gru if self.memory else None

    @property
    def activation(self) -> Activation | None:
        """Its name, if this is the built-in network, which plays without torch. None for any other."""
        if type(self.features_extractor) is not FlattenExtractor or self.memory_class:
            return None
        return next((name for name, module in ACTIVATIONS.items() if module is self.activation_fn), None)

    @property
    def description(self) -> str:
        """What messages call a network that is not the built-in one."""
        classes = self.features_extractor_class, self.memory_class
        names = [part.__name__ for part in classes if part and part is not FlattenExtractor]
        return " with ".join(names) or "the network"

    def linear_layers(self) -> list[list[LinearLayer]]:
        """Of the built-in network: the actor's, the critic's, and one for each of a GRU's two products."""
        hidden = self.mlp_extractor
        networks = [
            _linear_layers([*hidden.policy_net, self.action_net]),
            _linear_layers([*hidden.value_net, self.value_net]),
        ]
        if self.memory:
            networks.append([LinearLayer(self.gru.weight_ih_l0, self.gru.bias_ih_l0)])  # type: ignore[arg-type]
            networks.append([LinearLayer(self.gru.weight_hh_l0, self.gru.bias_hh_l0)])  # type: ignore[arg-type]
        return networks

    def playing_layers(self) -> tuple[list[LinearLayer], list[LinearLayer]]:
        """Those that a `Network` holds: the actor's, and the GRU's."""
        actor, _critic, *gru = self.linear_layers()
        return actor, [layer for (layer,) in gru]


def _linear_layers(modules: Iterable[nn.Module]) -> list[LinearLayer]:
    return [LinearLayer(module.weight, module.bias) for module in modules if isinstance(module, nn.Linear)]


def _declared_size(memory: nn.Module, name: str) -> int:
    size = getattr(memory, name, None)
    if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < 1:
        raise InputError(f"its {name} must be a whole number above 0, not {brief(size)}")
    return int(size)


def _with_modules_copied(arguments: dict[str, Any]) -> dict[str, Any]:
    """Training must not change a module that the caller handed in, or the same call would not repeat."""
    return {
        name: copy.deepcopy(value) if isinstance(value, nn.Module | Tensor) else value
        for name, value in arguments.items()
    }
