"""A callback's `training_env`."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from trevite.common.errors import InputError


class TrainingTables(VecEnv):
    """Its step is a whole rollout, so `num_envs` is the decisions in one. It has little else."""

    def __init__(
        self, num_envs: int, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
    ) -> None:
        self.num_envs = num_envs
        self.observation_space = observation_space
        self.action_space = action_space
        self.render_mode = None

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError("training_env has only num_envs and its spaces: the trainer alone plays its tables")

    reset = step_async = step_wait = get_attr = set_attr = env_method = _refuse
    env_is_wrapped = get_images = render = seed = set_options = _refuse

    def close(self) -> None:
        """There is nothing to release."""
