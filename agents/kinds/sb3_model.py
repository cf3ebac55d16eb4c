"""Agents from a saved Stable-Baselines3 model: `sb3:model.zip`. Opening one unpickles it."""

import copy
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

from trevite.agents.base import Agent
from trevite.agents.kinds.trained import Extrapolating, fitted
from trevite.agents.protocol import TableTooLarge
from trevite.common.errors import InputError
from trevite.common.types import Doubles, Floats, Json, Masks
from trevite.envs.engine.game import Observed
from trevite.envs.engine.layout import Layout
from trevite.envs.spec import Spec

PLAYABLE = (ActorCriticPolicy, MaskableActorCriticPolicy, DQNPolicy)
BEHIND_A_WRAPPER = (
    "behind a wrapper that changed the observations. Write an Agent that makes the same change, "
    "and then asks the model"
)


class Normalisation(NamedTuple):
    """What `VecNormalize` did to the observations."""

    mean: Doubles
    deviation: Doubles
    clip: float


class Model(Extrapolating):
    """An actor's own probabilities among the legal moves, or a DQN's best legal move."""

    def __init__(self, policy: Any, name: str, normalisation: Normalisation | None = None) -> None:
        self.policy = policy
        self.name = name
        self.normalisation = normalisation
        self.size = int(policy.observation_space.shape[0])
        self.actions = int(policy.action_space.n)
        if isinstance(policy, RecurrentActorCriticPolicy):
            self.seat_memory = 2 * policy.lstm_actor.num_layers * policy.lstm_actor.hidden_size
            self.sees_forced_moves = True  # as it did in the one-seat environments

    def for_table(self, spec: Spec) -> Agent:
        seated = copy.copy(self)
        seated.observes = self._observation_kind(spec)
        observed = spec.observed(seated.observes)
        slots = observed.layout.slots_in(self.size)
        if slots < 2 or self.actions != len(spec.moves):
            raise InputError(
                f"{self.name} takes {self.size} numbers and has {self.actions} actions, "
                f"but {spec} has {observed.size} and {len(spec.moves)}"
            )
        if slots < spec.players and not self._may_extrapolate:
            raise TableTooLarge(f"{self.name} observes at most {slots} players, not {spec.players}", slots)
        return seated._seated_among(spec.players, slots)

    def _observation_kind(self, spec: Spec) -> Observed:
        """The file does not name its observation, but the bounds of its space tell them apart."""
        layouts = {kind: spec.observed(kind).layout for kind in spec.game.observations}
        divisors = [frames for frames in range(1, self.size) if self.size % frames == 0]
        for frames in divisors:
            for kind, layout in layouts.items():
                if not self._has_bounds_of(layout, frames):
                    continue
                if frames > 1:
                    raise InputError(
                        f"{self.name} was trained on {frames} stacked frames, as from VecFrameStack, and "
                        "cannot be played without them. For a memory, train RecurrentPPO, or write a Player"
                    )
                return kind
        size_fits = any(layout.slots_in(self.size) >= 2 for layout in layouts.values())
        if size_fits and self.actions == len(spec.moves):
            raise InputError(
                f"{self.name} was trained on a space with other bounds than {spec.game.title}'s: "
                f"on another game, or {BEHIND_A_WRAPPER}"
            )
        return "summary"  # which `for_table` refuses by its size

    def _has_bounds_of(self, layout: Layout, frames: int) -> bool:
        """Whether the policy's space is that of so many observations, stacked in either order."""
        space = self.policy.observation_space
        bounds = np.array(layout.bounds(layout.slots_in(self.size // frames)))
        orders = bounds.repeat(frames, axis=1), np.tile(bounds, frames)
        return any(np.array_equal(stacked, [space.low, space.high]) for stacked in orders)

    @torch.no_grad()
    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        features = np.array(fitted(observations, self.size), np.float32)
        if scale := self.normalisation:
            features[:] = np.clip((features - scale.mean) / scale.deviation, -scale.clip, scale.clip)
        inputs = torch.from_numpy(features)
        is_illegal = torch.from_numpy(np.asarray(masks) == 0)
        if isinstance(self.policy, DQNPolicy):
            best = self.policy.q_net(inputs).masked_fill(is_illegal, -torch.inf).argmax(dim=1)
            return torch.eye(self.actions)[best].numpy()
        if self.seat_memory:
            logits = self._recurrent_logits(inputs, self._checked_memory(memory, len(inputs)))
        else:
            logits = self.policy.get_distribution(inputs).distribution.logits
        return logits.masked_fill(is_illegal, -torch.inf).softmax(dim=1).numpy()

    def _recurrent_logits(self, inputs: torch.Tensor, memory: Floats) -> torch.Tensor:
        """One step of the actor's LSTM. A row of `memory` is its hidden and cell states, for every layer."""
        lstm = self.policy.lstm_actor
        by_row = torch.tensor(memory).view(-1, 2, lstm.num_layers, lstm.hidden_size)
        state = tuple(by_row.permute(1, 2, 0, 3).contiguous())  # two of (layers, n, hidden)
        episode_starts = torch.zeros(len(memory))  # a new game's memory is zeros already
        policy, next_state = self.policy.get_distribution(inputs, state, episode_starts)
        memory[:] = torch.stack(next_state).permute(2, 0, 1, 3).flatten(1).numpy()
        logits: torch.Tensor = policy.distribution.logits
        return logits


def read_model(path: Path) -> Agent:
    """Rebuild the policy alone. The algorithm's own `load` would reseed the global generators."""
    with_suffix = Path(f"{path}.zip")  # as `save` names it
    if with_suffix.is_file() and not path.is_file():
        path = with_suffix
    data, weights = _unzip(path)
    policy = _new_policy(path, data)
    policy.load_state_dict(weights)
    policy.set_training_mode(False)
    if hasattr(policy, "as_agent"):  # a callback of `train` saved it
        agent: Agent = policy.as_agent()
        agent.name = f"sb3:{path}"
        return agent
    if getattr(policy, "memory", 0):
        raise InputError(f"{path} has a memory, and does not say its table: play the agent of its run")
    return Model(policy, f"sb3:{path}", _normalisation(path, data))


def _unzip(path: Path) -> tuple[Json, Any]:
    """The model's attributes, and its policy's state dict."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    not_a_model = f"{path} is not a Stable-Baselines3 model"
    if not zipfile.is_zipfile(path):
        raise InputError(f"{not_a_model}: it is not a whole zip file")
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{not_a_model} that can be read here: {error}") from None
    if not data or not isinstance(data.get("policy_class"), type) or "policy" not in weights:
        raise InputError(f"{not_a_model}: it holds no policy")
    return data, weights["policy"]


def _new_policy(path: Path, data: Json) -> Any:
    policy_class = data["policy_class"]
    observation_space = data["observation_space"]
    action_space = data["action_space"]
    if not issubclass(policy_class, PLAYABLE):
        raise InputError(
            f"{path} is not from PPO, MaskablePPO, RecurrentPPO, A2C or DQN: "
            f"it holds a {policy_class.__name__}"
        )
    is_flat = isinstance(observation_space, spaces.Box) and len(observation_space.shape) == 1
    if not (is_flat and isinstance(action_space, spaces.Discrete)):
        raise InputError(f"{path} must have a flat Box of observations and Discrete actions, as gym_env has")
    with torch.random.fork_rng(devices=[]):  # a new policy draws its first weights
        return policy_class(observation_space, action_space, lambda _: 0.0, **data.get("policy_kwargs", {}))


def _normalisation(path: Path, data: Json) -> Normalisation | None:
    """From the statistics of `VecNormalize`, which are saved apart from the model."""
    space = data["observation_space"]
    candidates = [
        path.with_suffix(".vecnormalize.pkl"),
        path.with_suffix("") / "vecnormalize.pkl",  # as RL Zoo names it
    ]
    if checkpoint := re.fullmatch(r"(.*)_(\d+_steps)", path.stem):  # as CheckpointCallback names them
        candidates.append(path.with_name(f"{checkpoint[1]}_vecnormalize_{checkpoint[2]}.pkl"))
    if statistics := next(filter(Path.is_file, candidates), None):
        return _read_statistics(statistics, path, space)

    # A model keeps the last observation that it saw, and a changed one mostly leaves the bounds of the space.
    last_observations = data.get("_last_obs")
    if last_observations is None or all(map(space.contains, last_observations)):
        return None
    if data.get("_last_original_obs") is None:
        raise InputError(f"{path} saw numbers outside its space, so it was trained {BEHIND_A_WRAPPER}")
    raise InputError(
        f"{path} was trained under VecNormalize, and needs its statistics: "
        f"save them with env.save({str(candidates[0])!r})"
    )


def _read_statistics(statistics: Path, model: Path, space: spaces.Box) -> Normalisation | None:
    try:
        wrapper = pickle.loads(statistics.read_bytes())
    except Exception as error:
        raise InputError(f"{statistics} cannot be read: {error}") from None
    if not isinstance(wrapper, VecNormalize) or wrapper.observation_space.shape != space.shape:
        raise InputError(f"{statistics} does not hold the VecNormalize statistics of {model}")
    if not wrapper.norm_obs:
        return None
    moments: Any = wrapper.obs_rms
    return Normalisation(moments.mean, np.sqrt(moments.var + wrapper.epsilon), wrapper.clip_obs)
