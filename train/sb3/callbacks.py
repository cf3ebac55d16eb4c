"""Stable-Baselines3's callbacks, stepped once for each update."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from gymnasium import spaces
from sb3_contrib.common.maskable.utils import is_masking_supported
from stable_baselines3.common import callbacks as sb3
from stable_baselines3.common.vec_env import VecEnv

from trevite.common.errors import InputError, brief
from trevite.train.sb3.model import NO_ROWS, CallbackModel

NOT_THE_SAME_TYPE = "Training and eval env are not of the same type"  # they cannot be
# SB3's local variables in one step of its environments.
STEP_LOCALS = {
    *("action_masks", "actions", "clipped_actions", "dones", "infos", "log_probs", "n_rollout_steps"),
    *("n_steps", "new_obs", "obs_tensor", "rewards", "rollout_buffer", "values"),
}


class Locals(dict[str, Any]):
    """A callback's `locals`. Even a guarded look for the `STEP_LOCALS` is refused: it would find none."""

    def _checked(self, name: Any) -> Any:
        if name in STEP_LOCALS:
            raise InputError(f"a callback steps once for each update, and has no locals[{name!r}]: {NO_ROWS}")
        return name

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(self._checked(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self._checked(name))

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(self._checked(name), default)


class TrainingTables(VecEnv):
    """A callback's `training_env`. Its step is a whole rollout, so `num_envs` is the decisions in one."""

    def __init__(self, num_envs: int, observation_space: spaces.Box, action_space: spaces.Space[Any]) -> None:
        self.num_envs, self.observation_space, self.action_space = num_envs, observation_space, action_space
        self.render_mode = None

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError("training_env has only num_envs and its spaces: the trainer alone plays its tables")

    reset = step_async = step_wait = get_attr = set_attr = env_method = _refuse
    env_is_wrapped = get_images = render = seed = set_options = _refuse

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
        if not isinstance(each, sb3.BaseCallback):
            listed[place] = sb3.ConvertCallback(each)
    for each in within(sb3.CallbackList(listed)):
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


def within(callback: sb3.BaseCallback) -> Iterator[sb3.BaseCallback]:
    """It and all that it steps."""
    yield callback
    children = [getattr(callback, name, None) for name in ("callback", "callback_on_new_best")]
    for child in callback.callbacks if isinstance(callback, sb3.CallbackList) else children:
        if isinstance(child, sb3.BaseCallback):
            yield from within(child)


@contextlib.contextmanager
def stepping(model: CallbackModel, given: Any) -> Iterator[sb3.BaseCallback]:
    """`given` as one callback. Within the block, it and each of its parts answer `on_step` with a bool."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", NOT_THE_SAME_TYPE)
        callback = model._init_callback(given)
    with contextlib.ExitStack() as undo:
        for each in {id(each): each for each in within(callback)}.values():
            masked = isinstance(each, sb3.EvalCallback) and getattr(each, "use_masking", True)
            env = vars(each)["eval_env"] if masked else None
            step = functools.partial(
                _step, model, each.on_step, env if env and is_masking_supported(env) else None
            )
            vars(each)["on_step"] = step
            undo.callback(vars(each).pop, "on_step")
        yield callback


def _step(model: CallbackModel, on_step: Callable[[], Any], evaluating: VecEnv | None) -> bool:
    """No answer means go on. SB3's lists would let it overrule an earlier False."""
    before, model.evaluating = model.evaluating, evaluating
    answer = on_step()
    model.evaluating = before
    return answer is None or bool(answer)
