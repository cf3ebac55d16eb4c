"""Agents from a saved Stable-Baselines3 model: `sb3:model.zip`. Opening one unpickles it."""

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
from stable_baselines3.dqn.policies import DQNPolicy

from trevite.agents.base import Agent
from trevite.common.errors import InputError
from trevite.common.types import Floats, Masks
from trevite.envs.spec import Spec

PLAYABLE = (ActorCriticPolicy, MaskableActorCriticPolicy, DQNPolicy)


class Model(Agent):
    """An actor's own chances among the legal moves, or a DQN's best legal move."""

    def __init__(self, policy: Any, name: str) -> None:
        self.policy, self.name = policy, name
        self.size, self.actions = int(policy.observation_space.shape[0]), int(policy.action_space.n)

    def for_table(self, spec: Spec) -> Agent:
        layout = spec.game.layout
        slots, odd = divmod(self.size - layout.head_size, layout.slot_size)
        if odd or slots < 2 or self.actions != len(spec.moves):
            raise InputError(
                f"{self.name} takes {self.size} numbers and has {self.actions} actions, "
                f"but {spec} has {spec.size} and {len(spec.moves)}"
            )
        if slots < spec.players:
            raise InputError(f"{self.name} observes at most {slots} players, not {spec.players}")
        return self

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        padded = np.zeros((len(observations), self.size), np.float32)
        padded[:, : observations.shape[1]] = observations[:, : self.size]
        inputs, masked = torch.from_numpy(padded), torch.from_numpy(np.asarray(masks) == 0)
        with torch.no_grad():
            if isinstance(self.policy, DQNPolicy):
                best = self.policy.q_net(inputs).masked_fill(masked, -torch.inf).argmax(dim=1)
                return torch.eye(self.actions)[best].numpy()
            logits = self.policy.get_distribution(inputs).distribution.logits
            chances: Floats = logits.masked_fill(masked, -torch.inf).softmax(dim=1).numpy()
        return chances


def read_model(path: Path) -> Model:
    """Rebuild the policy alone. The algorithm's own `load` would reseed the global generators."""
    zipped = Path(f"{path}.zip")  # as `save` names it
    path = zipped if zipped.is_file() and not path.is_file() else path
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    foreign = f"{path} is not a Stable-Baselines3 model"
    if not zipfile.is_zipfile(path):
        raise InputError(f"{foreign}: it is not a whole zip file")
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{foreign} that can be read here: {error}") from None
    if not data or not isinstance(data.get("policy_class"), type) or "policy" not in weights:
        raise InputError(f"{foreign}: it holds no policy")
    kind, observed, acted = data["policy_class"], data["observation_space"], data["action_space"]
    if not issubclass(kind, PLAYABLE) or issubclass(kind, RecurrentActorCriticPolicy):
        raise InputError(f"{path} is not from PPO, MaskablePPO, A2C or DQN: it holds a {kind.__name__}")
    if not (
        isinstance(observed, spaces.Box) and len(observed.shape) == 1 and isinstance(acted, spaces.Discrete)
    ):
        raise InputError(f"{path} must have a flat Box of observations and Discrete actions, as gym_env has")
    with torch.random.fork_rng(devices=[]):  # a new policy draws its first weights
        policy = kind(observed, acted, lambda _: 0.0, **data.get("policy_kwargs", {}))
    policy.load_state_dict(weights["policy"])
    policy.set_training_mode(False)
    return Model(policy, f"sb3:{path}")
