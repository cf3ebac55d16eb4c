"""What Stable-Baselines3's callbacks expect of a model, where a model of many seats has no such thing."""

import warnings
from collections.abc import Iterator
from typing import Any

from gymnasium import spaces
from stable_baselines3.common import callbacks as sb3
from stable_baselines3.common.vec_env import VecEnv

from trevite.common.errors import InputError, brief

NOT_THE_SAME_TYPE = "Training and eval env are not of the same type"  # they cannot be


class TrainingTables(VecEnv):
    """A callback's `training_env`. Its step is a whole rollout, so `num_envs` is the decisions in one."""

    def __init__(self, num_envs: int, observation_space: spaces.Box, action_space: spaces.Space[Any]) -> None:
        self.num_envs, self.observation_space, self.action_space = num_envs, observation_space, action_space
        self.render_mode = None

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError("training_env has only num_envs and its spaces: the trainer alone plays its tables")

    reset = step_async = step_wait = get_attr = set_attr = env_method = env_is_wrapped = _refuse

    def close(self) -> None:
        """There is nothing to release."""


def listed_callbacks(given: Any, updates: int) -> list[sb3.BaseCallback]:
    """It refuses what could never do its work in a run of so many updates."""
    listed = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    for place, each in enumerate(listed):
        if isinstance(each, type) or not (callable(each) or isinstance(each, sb3.BaseCallback)):
            raise InputError(
                f"a callback is a BaseCallback object or a function of (locals, globals), not {brief(each)}"
            )
        if not isinstance(each, sb3.BaseCallback):  # only False stops the run, as for a lone one in SB3
            listed[place] = sb3.ConvertCallback(lambda *names, call=each: call(*names) is not False)
    for each in _within(sb3.CallbackList(listed)):
        name = type(each).__name__
        if isinstance(each, sb3.StopTrainingOnMaxEpisodes):
            raise InputError(
                f"{name} counts each environment's episodes, and seats have their own: set steps"
            )
        for setting in "eval_freq", "save_freq":
            if isinstance(every := getattr(each, setting, 0), int) and every > updates:
                problem = (
                    f"{name} would never act: a callback steps once for each update, and this run has "
                    f"{updates:,}. Divide {setting}={every:,} by ppo.rollout, as you would by n_envs"
                )
                if isinstance(each, sb3.EvalCallback):
                    raise InputError(problem)
                warnings.warn(problem, stacklevel=2)
    return listed


def _within(callback: sb3.BaseCallback) -> Iterator[sb3.BaseCallback]:
    yield callback
    listed = isinstance(callback, sb3.CallbackList)
    for child in vars(callback)["callbacks"] if listed else [getattr(callback, "callback", None)]:
        if isinstance(child, sb3.BaseCallback):
            yield from _within(child)
