"""The trainer's policy as a player. It knows its table, so a model's zip plays as the run's agent does."""

from functools import partialmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trevite.agents.kinds.network import Network
from trevite.agents.kinds.perceptron import Layer
from trevite.agents.kinds.trained import Trained
from trevite.common.errors import InputError
from trevite.common.types import Floats, Json, Masks
from trevite.envs.spec import Spec
from trevite.train.networks.hooks import copy_without_hooks
from trevite.train.networks.own_network import OwnNetwork, masked_softmax
from trevite.train.networks.policy import LinearLayer, SeatPolicy
from trevite.train.networks.weights import weights_of

SNAPSHOT_TOLERANCE = 0.02


class PlayingPolicy(SeatPolicy):
    """Saved zips name this class, its module and these arguments, so they must stay.

    :param table: the arguments of `Spec.of`
    :param variants: the changes to the rules that it may also play
    :param temperature: the finished agent divides its logits by this
    :param seed: of the actions that `predict` samples
    """

    def __init__(
        self,
        *arguments: Any,
        table: Json,
        variants: list[Json],
        temperature: float,
        seed: int,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self._options: Json = dict(
            options, table=table, variants=variants, temperature=temperature, seed=seed
        )
        self._spec = Spec.of(**table)
        self._variants = variants
        self._temperature = temperature
        self._rng = np.random.default_rng(seed)

    def _get_constructor_parameters(self) -> Json:
        return super()._get_constructor_parameters() | self._options

    def snapshot(self) -> Trained:
        """A copy of the actor as it is now."""
        if (activation := self.activation) is not None:
            layers, gru = map(_as_arrays, self.playing_layers())
            return Network(self._spec, layers, activation, gru=gru, variants=self._variants)
        actor = copy_without_hooks(_Actor(self), self).eval().requires_grad_(False)
        inputs = int(np.prod(self.observation_space.shape or ()))
        return OwnNetwork(self._spec, actor, inputs, self._variants, self.description, self.memory)

    def as_agent(self) -> Trained:
        """A `snapshot` at the config's temperature: what the run is measured by."""
        agent = self.snapshot()
        *_, last_weight, last_bias = weights_of(agent).values()
        last_weight /= self._temperature
        last_bias /= self._temperature
        return agent

    def check_snapshot(self, observations: Floats, masks: Masks, memory: Floats) -> None:
        """Refuse a policy whose `outputs` are not what a `snapshot` plays on these rows, as after an edit."""
        played = self.snapshot().probabilities(observations, masks, *([memory.copy()] if self.memory else []))
        learned = (
            self.logits_at(observations, memory).masked_fill(torch.tensor(masks == 0), -torch.inf).softmax(1)
        )
        # A new policy is nearly uniform, so the gap is measured against its distance from that.
        distance = np.abs(played - masks / masks.sum(axis=1, keepdims=True)).max()
        if np.abs(learned.numpy() - played).max() > SNAPSHOT_TOLERANCE * distance + 1e-5:
            raise InputError(
                "the policy that learns no longer gives the probabilities of the agent that plays and is "
                "saved. That agent is built from the layers, and does not run SeatPolicy.outputs: undo any "
                "edit there, and give your own network as network.extractor"
            )

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """As in SB3, for the observations of `gym_env` and `sb3_env`. With a memory, `state` carries it."""
        agent = self.as_agent()
        observations = np.atleast_2d(observation)
        shape = len(observations), len(self._spec.moves)
        masks = np.ones(shape, np.int8) if action_masks is None else np.reshape(action_masks, shape)
        if agent.seat_memory:
            memory = (
                np.zeros((len(masks), agent.seat_memory), np.float32) if state is None else state[0].copy()
            )
            if episode_start is not None:
                memory[np.flatnonzero(episode_start)] = 0
            probabilities = _step_with_memory(agent, observations, masks, memory)
            state = (memory,)
        else:
            probabilities = agent.probabilities(observations, masks)
        noise = 1 if deterministic else self._rng.exponential(size=shape)  # the Gumbel-max trick
        actions = (probabilities / noise).argmax(axis=1)
        return actions if np.ndim(observation) > 1 else actions[0], state

    def _from_observations(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        """SB3's own `method`, where observations are all that it needs."""
        if self.memory or (self.state_size and method != "get_distribution"):
            also_needed = "a memory" if self.memory else "network.critic"
            raise InputError(
                f"policy.{method} takes observations alone, and this has {also_needed}: use predict"
            )
        return getattr(super(), method)(*arguments, **keywords)

    forward: Any = partialmethod(_from_observations, "forward")
    evaluate_actions: Any = partialmethod(_from_observations, "evaluate_actions")
    predict_values: Any = partialmethod(_from_observations, "predict_values")
    get_distribution: Any = partialmethod(_from_observations, "get_distribution")


class _Actor(nn.Module):
    """The part of a policy that plays, for `OwnNetwork`. Checkpoints hold the names of its modules."""

    def __init__(self, policy: SeatPolicy) -> None:
        super().__init__()
        self.recurrent = policy.recurrent
        self.logits = nn.Sequential(policy.pi_features_extractor, *policy.actor)

    def forward(self, observation: Tensor, action_mask: Tensor, memory: Tensor | None = None) -> list[Tensor]:
        extractor, *layers = self.logits
        activations = extractor(observation)
        next_memory = []
        if self.recurrent is not None:
            outputs, *next_memory = self.recurrent(activations[None], memory)
            activations = torch.cat([activations, outputs[0]], dim=1)
        for layer in layers:
            activations = layer(activations)
        return [masked_softmax(activations, action_mask), *next_memory]


def _step_with_memory(agent: Trained, observations: Floats, masks: Masks, memory: Floats) -> Floats:
    """It changes `memory` in place. SB3's environments also show forced moves, which a memory never sees."""
    stepped = memory.copy()
    probabilities = agent.probabilities(observations, masks, stepped)
    has_choice = masks.sum(axis=1) > 1
    memory[has_choice] = stepped[has_choice]
    return probabilities


def _as_arrays(layers: list[LinearLayer]) -> list[Layer]:
    return [(layer.weight.numpy(force=True).T, layer.bias.numpy(force=True)) for layer in layers]
