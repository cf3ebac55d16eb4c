"""Stable-Baselines3's callbacks, stepped once for each update."""

import contextlib
import functools
import math
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from sb3_contrib.common.maskable.utils import is_masking_supported
from stable_baselines3.common import callbacks as sb3
from stable_baselines3.common.vec_env import VecEnv

from trevite.common.errors import InputError, brief
from trevite.train.config.settings import Config
from trevite.train.networks.process_state import torch_turn
from trevite.train.rollout.collector import RolloutCollector
from trevite.train.sb3.model import NO_ROWS, CallbackModel

NOT_THE_SAME_TYPE = "Training and eval env are not of the same type"  # a warning of SB3's. They cannot be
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


class Callbacks:
    """Calls a run's callbacks when SB3's `learn` would, and keeps their `model` up to date.

    :param given: a callback, a function of (locals, globals), a list of those, or None
    """

    def __init__(self, model: CallbackModel, given: object, config: Config) -> None:
        self.listed = _as_list(given)
        self._model = model
        self._all = sb3.CallbackList(self.listed)
        self._policy_parts = self._parts_of_policy()
        self._total_steps = config.steps
        for callback in with_children(self._all):
            _check_can_act(callback, updates=math.ceil(config.steps / config.ppo.rollout))

    @contextlib.contextmanager
    def session(self, steps_done: int) -> Iterator[None]:
        """From `on_training_start` to `on_training_end`."""
        model = self._model
        model.show_steps(steps_done)
        model._num_timesteps_at_start = steps_done
        model.start_time = time.time_ns()
        self._locals = Locals(
            self=model,
            callback=self._all,
            env=model.env,
            total_timesteps=self._total_steps,
            iteration=0,
            log_interval=1,
            tb_log_name="SelfPlayPPO",
            reset_num_timesteps=False,
        )
        if not self.listed:
            yield
            return
        with torch_turn(seed=0), warnings.catch_warnings():  # the filters belong to the whole process
            warnings.filterwarnings("ignore", NOT_THE_SAME_TYPE)
            self._all.init_callback(model)
        with self._strict_steps():
            self._call(self._all.on_training_start, self._locals, globals())
            yield
            self._call(self._all.on_training_end)

    def on_rollout_start(self, remaining: float) -> None:
        """`remaining` is the share of the run that is still to go."""
        self._model.show_progress(remaining)
        self._locals["iteration"] += 1
        self._call(self._all.on_rollout_start)

    def on_rollout_end(self, collector: RolloutCollector) -> None:
        model = self._model
        assert model.env is not None
        # SB3's progress bar moves on by this at each step, so it ends at the total.
        model.env.num_envs = max(min(collector.steps, self._total_steps) - model.num_timesteps, 0)
        model.show_steps(collector.steps)
        buffer = collector.buffer
        ended = buffer.terminal_rows()
        model.record_rollout(self._locals["iteration"], buffer.payoffs(ended), buffer.decision_counts[ended])
        self._call(self._all.on_rollout_end)

    def on_step(self) -> bool:
        """Whether training goes on."""
        self._call(self._all.update_locals, self._locals)
        return self._call(self._all.on_step) is not False

    def _call(self, method: Callable[..., object], *arguments: object) -> object:
        """Call a method of all the callbacks, and then take in what they have done to the policy."""
        if not self.listed:
            return None
        answer = method(*arguments)
        if list(map(id, self._parts_of_policy())) != list(map(id, self._policy_parts)):
            raise InputError(
                "a callback has replaced the policy or a part of it, which no checkpoint could restore: give "
                "policy_kwargs to train, or copy weights in with policy.load_state_dict"
            )
        self._model.adopt_optimizers_rate()
        return answer

    def _parts_of_policy(self) -> list[object]:
        policy = self._model.policy
        return [*policy.modules(), *policy.parameters(), policy.optimizer]

    @contextlib.contextmanager
    def _strict_steps(self) -> Iterator[None]:
        """Within the block, every callback's `on_step` goes through `_step`."""
        distinct = {id(callback): callback for callback in with_children(self._all)}.values()
        with contextlib.ExitStack() as undo:
            for callback in distinct:
                step = functools.partial(self._step, callback.on_step, _env_with_masks(callback))
                vars(callback)["on_step"] = step
                undo.callback(vars(callback).pop, "on_step")
            yield

    def _step(self, on_step: Callable[[], object], evaluating: VecEnv | None) -> bool:
        """No answer means go on. In SB3's lists it would overrule an earlier False."""
        evaluating_before = self._model.evaluating
        vars(self._model)["evaluating"] = evaluating
        answer = on_step()
        vars(self._model)["evaluating"] = evaluating_before
        return answer is None or bool(answer)


def with_children(callback: sb3.BaseCallback) -> Iterator[sb3.BaseCallback]:
    """It and all the callbacks that it steps."""
    yield callback
    if isinstance(callback, sb3.CallbackList):
        children: list[Any] = callback.callbacks
    else:
        children = [getattr(callback, name, None) for name in ("callback", "callback_on_new_best")]
    for child in children:
        if isinstance(child, sb3.BaseCallback):
            yield from with_children(child)


def _as_list(given: object) -> list[sb3.BaseCallback]:
    if given is None:
        return []
    if isinstance(given, list | tuple):
        return [callback for item in given for callback in _as_list(item)]
    if isinstance(given, sb3.BaseCallback):
        return [given]
    if isinstance(given, type) or not callable(given):
        raise InputError(
            f"a callback is a BaseCallback object or a function of (locals, globals), not {brief(given)}"
        )
    return [sb3.ConvertCallback(given)]


def _check_can_act(callback: sb3.BaseCallback, updates: int) -> None:
    """Refuse one that could never do its work in a run of so many updates."""
    name = type(callback).__name__
    if isinstance(callback, sb3.StopTrainingOnMaxEpisodes):
        raise InputError(f"{name} counts each environment's episodes, and seats have their own: set steps")
    for setting in "eval_freq", "save_freq":
        every = getattr(callback, setting, 0)
        if isinstance(every, int) and every > updates:
            problem = (
                f"{name} would never act: a callback steps once for each update, and this run has "
                f"{updates:,}. Divide {setting}={every:,} by ppo.rollout, as you would by n_envs"
            )
            if isinstance(callback, sb3.EvalCallback):
                raise InputError(problem)
            warnings.warn(problem, stacklevel=2)


def _env_with_masks(callback: sb3.BaseCallback) -> VecEnv | None:
    """The environment of an `EvalCallback`, if its action masks can and should be used."""
    if isinstance(callback, sb3.EvalCallback) and getattr(callback, "use_masking", True):
        return callback.eval_env if is_masking_supported(callback.eval_env) else None
    return None
