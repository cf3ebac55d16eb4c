"""Agents from a saved Stable-Baselines3 model: `sb3:model.zip`. Opening one unpickles it."""

import copy
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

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
from trevite.agents.kinds.trained import fitted
from trevite.common.errors import InputError
from trevite.common.types import Floats, Json, Masks
from trevite.envs.engine.game import Observed
from trevite.envs.spec import Spec

PLAYABLE = (ActorCriticPolicy, MaskableActorCriticPolicy, DQNPolicy)
BEHIND_A_WRAPPER = (
    "behind a wrapper that changed the observations. Write an Agent that makes the same change, "
    "and then asks the model"
)


class Model(Agent):
    """An actor's own probabilities among the legal moves, or a DQN's best legal move."""

    def __init__(self, policy: Any, name: str, statistics: Json | None = None) -> None:
        self.policy, self.name, self.statistics = policy, name, statistics
        self.size, self.actions = int(policy.observation_space.shape[0]), int(policy.action_space.n)
        if isinstance(policy, RecurrentActorCriticPolicy):
            self.seat_memory = 2 * policy.lstm_actor.num_layers * policy.lstm_actor.hidden_size
            self.sees_forced_moves = True  # as it did in the one-seat environments

    def for_table(self, spec: Spec) -> Agent:
        seated = copy.copy(self)
        seated.observes = self._observes(spec)
        slots = spec.observed(seated.observes).layout.slots_in(self.size)
        if slots < 2 or self.actions != len(spec.moves):
            raise InputError(
                f"{self.name} takes {self.size} numbers and has {self.actions} actions, "
                f"but {spec} has {spec.observed(seated.observes).size} and {len(spec.moves)}"
            )
        if slots < spec.players:
            raise InputError(f"{self.name} observes at most {slots} players, not {spec.players}")
        return seated

    def _observes(self, spec: Spec) -> Observed:
        """The file does not name its observation, but the bounds of its space tell them apart."""
        kinds = spec.game.observations
        space = self.policy.observation_space
        for frames in (count for count in range(1, self.size) if self.size % count == 0):
            for kind in kinds:
                layout = spec.observed(kind).layout
                bounds = np.array(layout.bounds(layout.slots_in(self.size // frames)))
                stacked = bounds.repeat(frames, axis=1), np.tile(bounds, frames)
                if not any(np.array_equal(each, [space.low, space.high]) for each in stacked):
                    continue
                if frames > 1:
                    raise InputError(
                        f"{self.name} was trained on {frames} stacked frames, as from VecFrameStack, and "
                        "cannot be played without them. For a memory, train RecurrentPPO, or write a Player"
                    )
                return kind
        fits = any(spec.observed(kind).layout.slots_in(self.size) >= 2 for kind in kinds)
        if fits and self.actions == len(spec.moves):
            raise InputError(
                f"{self.name} was trained on a space with other bounds than {spec.game.title}'s: "
                f"on another game, or {BEHIND_A_WRAPPER}"
            )
        return "summary"

    @torch.no_grad()
    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        padded = np.array(fitted(observations, self.size), np.float32)
        if scale := self.statistics:
            padded[:] = np.clip((padded - scale["mean"]) / scale["spread"], -scale["clip"], scale["clip"])
        inputs, masked = torch.from_numpy(padded), torch.from_numpy(np.asarray(masks) == 0)
        if isinstance(self.policy, DQNPolicy):
            best = self.policy.q_net(inputs).masked_fill(masked, -torch.inf).argmax(dim=1)
            return torch.eye(self.actions)[best].numpy()
        if self.seat_memory:
            rows, lstm = self._checked_memory(memory, len(padded)), self.policy.lstm_actor
            before = torch.tensor(rows).view(-1, 2, lstm.num_layers, lstm.hidden_size).permute(1, 2, 0, 3)
            starts = torch.zeros(len(rows))  # a new game's memory is zeros already
            moves, after = self.policy.get_distribution(inputs, tuple(before.contiguous()), starts)
            rows[:] = torch.stack(after).permute(2, 0, 1, 3).flatten(1).numpy()
        else:
            moves = self.policy.get_distribution(inputs)
        legal: Floats = moves.distribution.logits.masked_fill(masked, -torch.inf).softmax(dim=1).numpy()
        return legal


def read_model(path: Path) -> Agent:
    """Rebuild the policy alone. The algorithm's own `load` would reseed the global generators."""
    zipped = Path(f"{path}.zip")  # as `save` names it
    path = zipped if zipped.is_file() and not path.is_file() else path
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
    kind, observed, acted = data["policy_class"], data["observation_space"], data["action_space"]
    if not issubclass(kind, PLAYABLE):
        raise InputError(
            f"{path} is not from PPO, MaskablePPO, RecurrentPPO, A2C or DQN: it holds a {kind.__name__}"
        )
    if not (
        isinstance(observed, spaces.Box) and len(observed.shape) == 1 and isinstance(acted, spaces.Discrete)
    ):
        raise InputError(f"{path} must have a flat Box of observations and Discrete actions, as gym_env has")
    with torch.random.fork_rng(devices=[]):  # a new policy draws its first weights
        policy = kind(observed, acted, lambda _: 0.0, **data.get("policy_kwargs", {}))
    policy.load_state_dict(weights["policy"])
    policy.set_training_mode(False)
    if hasattr(policy, "as_agent"):  # a callback of `train` saved it
        agent: Agent = policy.as_agent()
        agent.name = f"sb3:{path}"
        return agent
    if getattr(policy, "memory", 0):
        raise InputError(f"{path} has a memory, and does not say its table: play the agent of its run")
    return Model(policy, f"sb3:{path}", _statistics(path, data))


def _statistics(path: Path, data: Json) -> Json | None:
    """What `VecNormalize` did to the observations. It is saved apart from the model."""
    places = [path.with_suffix(".vecnormalize.pkl"), path.with_suffix("") / "vecnormalize.pkl"]  # or RL Zoo's
    if checkpoint := re.fullmatch(r"(.*)_(\d+_steps)", path.stem):  # as CheckpointCallback names them
        places.append(path.with_name(f"{checkpoint[1]}_vecnormalize_{checkpoint[2]}.pkl"))
    space, last = data["observation_space"], data.get("_last_obs")
    for place in filter(Path.is_file, places):
        try:
            wrapper = pickle.loads(place.read_bytes())
        except Exception as error:
            raise InputError(f"{place} cannot be read: {error}") from None
        if not isinstance(wrapper, VecNormalize) or wrapper.observation_space.shape != space.shape:
            raise InputError(f"{place} does not hold the VecNormalize statistics of {path}")
        if not wrapper.norm_obs:
            return None
        moments: Any = wrapper.obs_rms
        return {
            "mean": moments.mean,
            "spread": np.sqrt(moments.var + wrapper.epsilon),
            "clip": wrapper.clip_obs,
        }
    # A model keeps the last observation that it saw, and a changed one mostly leaves the bounds of the space.
    if last is None or all(map(space.contains, last)):
        return None
    if data.get("_last_original_obs") is None:
        raise InputError(f"{path} saw numbers outside its space, so it was trained {BEHIND_A_WRAPPER}")
    raise InputError(
        f"{path} was trained under VecNormalize, and needs its statistics: "
        f"save them with env.save({str(places[0])!r})"
    )
