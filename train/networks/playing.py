"""The trainer's policy as a player. It knows its table, so a model's zip plays as the run's agent does."""

from functools import partialmethod
from typing import Any

import numpy as np

from trevite.agents.kinds.network import Network
from trevite.agents.kinds.trained import Trained
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.train.networks.own_network import OwnNetwork
from trevite.train.networks.policy import SeatPolicy, as_arrays
from trevite.train.networks.weights import weights_of


class PlayingPolicy(SeatPolicy):
    """Saved models name this class and these arguments, so they must stay.

    :param table: the arguments of `Spec.of`
    :param seed: of the moves that `predict` samples
    """

    def __init__(
        self, *given: Any, table: Json, variants: list[Json], temperature: float, seed: int, **options: Any
    ) -> None:
        super().__init__(*given, **options)
        self._options: Json = dict(
            options, table=table, variants=variants, temperature=temperature, seed=seed
        )
        self._spec, self._rng = Spec.of(**table), np.random.default_rng(seed)

    def _get_constructor_parameters(self) -> Json:
        return super()._get_constructor_parameters() | self._options

    def snapshot(self) -> Trained:
        """A copy of the actor as it is now."""
        spec, variants = self._spec, self._options["variants"]
        if (activation := self.activation) is None:
            return OwnNetwork(spec, self, int(np.prod(self.observation_space.shape or ())), variants)
        layers = as_arrays(self.layers())
        depth = len(layers) - 2 * bool(self.memory)
        return Network(spec, layers[:depth], activation, gru=layers[depth:], variants=variants)

    def as_agent(self) -> Trained:
        """A `snapshot` at the config's temperature: what the run is measured by."""
        agent = self.snapshot()
        *_, weight, bias = weights_of(agent).values()
        weight /= self._options["temperature"]
        bias /= self._options["temperature"]
        return agent

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """As in SB3, for the observations of `gym_env` and `sb3_env`. With a memory, `state` carries it."""
        agent, observations = self.as_agent(), np.atleast_2d(observation)
        shape = len(observations), len(self._spec.moves)
        masks = np.ones(shape, np.int8) if action_masks is None else np.reshape(action_masks, shape)
        if agent.seat_memory:
            before = np.zeros((shape[0], agent.seat_memory), np.float32) if state is None else state[0].copy()
            before[np.flatnonzero([] if episode_start is None else episode_start)] = 0
            after = before.copy()
            probabilities = agent.probabilities(observations, masks, after)
            # Those environments also show forced moves, which the agent's memory never sees.
            state = (np.where(masks.sum(axis=1, keepdims=True) > 1, after, before),)
        else:
            probabilities = agent.probabilities(observations, masks)
        actions = (probabilities / (1 if deterministic else self._rng.exponential(size=shape))).argmax(axis=1)
        return actions if np.ndim(observation) > 1 else actions[0], state

    def _from_observations(self, method: str, *given: Any, **named: Any) -> Any:
        """SB3's own `method`, where observations are all that it needs."""
        if self.memory or (self.state_size and method != "get_distribution"):
            more = "a memory" if self.memory else "network.critic"
            raise InputError(f"policy.{method} takes observations alone, and this has {more}: use predict")
        return getattr(super(), method)(*given, **named)

    forward: Any = partialmethod(_from_observations, "forward")
    evaluate_actions: Any = partialmethod(_from_observations, "evaluate_actions")
    predict_values: Any = partialmethod(_from_observations, "predict_values")
    get_distribution: Any = partialmethod(_from_observations, "get_distribution")
