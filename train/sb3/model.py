"""The model as a callback sees it: each thing that SB3 documents either works, or is refused by name."""

import collections
import copy
import difflib
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv
from torch.optim import Optimizer

from trevite.common.errors import InputError, brief
from trevite.common.types import Doubles, Integers
from trevite.train.config.settings import Config
from trevite.train.networks.playing import PlayingPolicy
from trevite.train.ppo.hyperparameters import (
    NAMES,
    OPTIONAL,
    WHOLE_NUMBERS,
    Hyperparameters,
    Setting,
    configured,
    hyperparameters_at,
)
from trevite.train.sb3.logger import ReadableLogger
from trevite.train.sb3.training_env import TrainingTables

NO_ROWS = "each seat has its own trajectory here. Read ep_info_buffer or the logger, or use a Collector"
#: SB3's attributes that a callback cannot change, with what to do instead.
FIXED = {
    "device": "set device in the config",
    "env": "set game, rules and opponents in the config",
    "n_envs": "set ppo.rollout and tables in the config",
    "n_steps": "set ppo.rollout and tables in the config",
    "num_timesteps": "set steps in the config, or return False to stop",
    "policy_kwargs": "give them to train",
    "rollout_buffer": NO_ROWS,
    "sde_sample_freq": "that is for continuous actions",
    "seed": "set seed in the config",
    "tensorboard_log": "the run writes to its own tensorboard folder. To add one, call set_logger",
    "use_sde": "that is for continuous actions",
}
#: What other libraries call a setting, where that is too unlike ours to pass for a slip of the hand.
OTHER_NAMES = {
    "lr": "learning_rate",
    "entropy_coef": "ent_coef",
    "clip_coef": "clip_range",
    "value_coef": "vf_coef",
}
SCHEDULES_IN_SB3 = "learning_rate", "clip_range"  # a callback may call these, so they stay functions
FRACTIONS = "gamma", "gae_lambda", "magnet_rate"


class CallbackModel(MaskablePPO):
    """A `MaskablePPO` around the run's policy. It does not train: it holds the settings that updates read.

    :param policy_kwargs: that `policy` was made with, for the zips that `save` writes
    """

    policy: PlayingPolicy
    logger: ReadableLogger
    #: What callbacks have put in place of the config's settings.
    assigned: dict[str, Setting]
    #: While an `EvalCallback` steps, its environment, where `predict` finds the masks that it leaves out.
    evaluating: VecEnv | None = None

    def __init__(
        self, config: Config, policy: PlayingPolicy, policy_kwargs: Mapping[str, Any], logger: ReadableLogger
    ) -> None:
        super().__init__(
            PlayingPolicy,
            env=None,  # type: ignore[arg-type]
            learning_rate=config.ppo.learning_rate,
            n_steps=1,
            clip_range=FloatSchedule(config.ppo.clip_range),
            policy_kwargs=dict(policy_kwargs),
            device=policy.device,
            _init_setup_model=False,
        )
        self.policy = policy
        self.observation_space = policy.observation_space
        self.action_space = policy.action_space
        self.n_envs = config.ppo.rollout
        self.env = TrainingTables(config.ppo.rollout, policy.observation_space, policy.action_space)
        self.lr_schedule = FloatSchedule(config.ppo.learning_rate)
        self.ep_info_buffer = collections.deque(maxlen=self._stats_window_size)
        self.ep_success_buffer = collections.deque()
        self._logger = logger
        self._total_timesteps = config.steps

        self._config = config
        self._configured = configured(config)
        self._rate_in_optimizer: float | None = policy.optimizer.param_groups[0]["lr"]
        self.assigned = {}  # from here on, `__setattr__` takes an assignment for a callback's
        self.show_progress(remaining=1.0)

    # What the trainer calls

    def hyperparameters(self) -> Hyperparameters:
        """The settings as they stand now."""
        assigned = dict(self.assigned)
        if "lr_schedule" in assigned:
            assigned["learning_rate"] = assigned.pop("lr_schedule")
        return hyperparameters_at(self._configured | assigned, self._current_progress_remaining)

    def show_progress(self, remaining: float) -> None:
        """Move the config's schedules on, so that a callback reads their current values."""
        vars(self)["_current_progress_remaining"] = remaining
        for name, setting in self._configured.items():
            if name not in self.assigned and name not in SCHEDULES_IN_SB3:
                vars(self)[name] = setting(remaining) if callable(setting) else setting

    def show_steps(self, steps: int) -> None:
        vars(self)["num_timesteps"] = steps

    def set_learning_rate(self, rate: float, optimizers: Sequence[Optimizer]) -> None:
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
        vars(self)["_rate_in_optimizer"] = rate

    def restore_assigned(self, settings: Mapping[str, Setting]) -> None:
        """Assign a checkpoint's settings again, but for any with no effect, which earlier releases took."""
        for name in sorted(settings):  # which puts lr_schedule after learning_rate
            if not self._why_unused(name):
                setattr(self, name, settings[name])

    def adopt_optimizers_rate(self) -> None:
        """A rate that a callback wrote into the optimiser counts as assigned. SB3 would write over it."""
        rate = self.policy.optimizer.param_groups[0]["lr"]
        if self._rate_in_optimizer not in (None, rate):
            self.learning_rate = float(rate)
        vars(self)["_rate_in_optimizer"] = rate

    def record_rollout(self, iteration: int, payoffs: Doubles, lengths: Integers) -> None:
        """Log the time, and the trajectories that have ended in this rollout, under SB3's names."""
        seconds = max((time.time_ns() - self.start_time) / 1e9, 1e-9)
        record = self.logger.record
        record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / seconds))
        record("time/iterations", iteration, exclude="tensorboard")
        record("time/time_elapsed", int(seconds), exclude="tensorboard")
        record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")

        # The last ones would be no fair sample: they are the seats whose outcome came soonest.
        episodes = self.ep_info_buffer
        assert episodes is not None
        window = self._stats_window_size
        sample = np.linspace(0, len(payoffs) - 1, min(len(payoffs), window)).astype(np.int64)
        for payoff, length in zip(payoffs[sample].tolist(), lengths[sample].tolist(), strict=True):
            episodes.append({"r": payoff, "l": length, "t": seconds})
        if len(payoffs) < window:
            payoffs = np.array([episode["r"] for episode in episodes])
            lengths = np.array([episode["l"] for episode in episodes])
        if episodes:
            record("rollout/ep_rew_mean", float(payoffs.mean()))
            record("rollout/ep_len_mean", float(lengths.mean()))

    # What a callback assigns

    def __setattr__(self, name: str, value: Any) -> None:
        if "assigned" in vars(self):
            if name in NAMES or name == "lr_schedule":
                value = self._assign(name, value)
            else:
                self._refuse_if_meant_as_setting(name, value)
        super().__setattr__(name, value)

    def _assign(self, name: str, value: object) -> Setting:
        if reason := self._why_unused(name):
            raise InputError(f"a callback's {name} would have no effect: {reason}")
        setting = self.assigned[name] = value if callable(value) else _checked_number(name, value)
        if name == "learning_rate":
            self.assigned.pop("lr_schedule", None)
            vars(self)["lr_schedule"] = FloatSchedule(setting or 0.0)
        if name in ("learning_rate", "lr_schedule"):
            vars(self)["_rate_in_optimizer"] = None  # it has the say, if the optimiser's rate was written too
        return setting

    def _why_unused(self, name: str) -> str | None:
        is_mmd = self._config.algorithm == "mmd"
        if name in type(self._config.mmd).model_fields and not is_mmd:
            return "it belongs to algorithm: mmd"
        if name == "clip_range" and is_mmd:
            return "algorithm: mmd does not clip. Assign proximal_coef"
        if name == "predict_coef" and not self.policy.predicts:
            return "the config has no ppo.predict"
        if name == "unroll" and not self.policy.memory:
            return "the network has no memory"
        return None

    def _refuse_if_meant_as_setting(self, name: str, value: object) -> None:
        """Any other attribute is the callback's own, as in SB3."""
        if name in FIXED:
            raise InputError(f"a callback cannot change {name}: {FIXED[name]}")
        if name.startswith("_") or name in vars(self) or (callable(value) and hasattr(type(self), name)):
            return
        config = self._config
        for prefix, section in ("", config), ("ppo.", config.ppo), ("network.", config.network):
            if name in type(section).model_fields:
                raise InputError(f"a callback cannot change {name}: set {prefix}{name} in the config")
        for meant in (
            [OTHER_NAMES[name]] if name in OTHER_NAMES else difflib.get_close_matches(name, NAMES, 1, 0.88)
        ):
            raise InputError(f"a callback assigns {name}, which is no setting: did you mean {meant}?")

    # What a callback calls

    @property
    def rollout_buffer(self) -> Any:
        raise InputError(f"a callback has no rollout_buffer: {NO_ROWS}")

    @rollout_buffer.setter
    def rollout_buffer(self, _: Any) -> None:
        """SB3's constructor may assign one, which could not link a seat's decisions."""

    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        raise InputError(f"a callback cannot call collect_rollouts: {NO_ROWS}")

    def train(self) -> None:
        raise InputError("a callback cannot call train: assign n_epochs for more passes over a rollout")

    def learn(self, *_: Any, **__: Any) -> Any:
        raise InputError("a callback cannot call learn: set steps in the config")

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        raise InputError(f"a callback cannot call set_env: {FIXED['env']}")

    def set_random_seed(self, seed: int | None = None) -> None:
        if seed is not None:
            raise InputError(f"a callback cannot call set_random_seed: {FIXED['seed']}")

    def set_logger(self, logger: Logger) -> None:
        """Its outputs join the run's own."""
        outputs = self.logger.output_formats
        outputs += [output for output in logger.output_formats if output not in outputs]
        self.logger.dir = logger.dir

    def dump_logs(self, iteration: int = 0) -> None:
        self.logger.dump(self.num_timesteps)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        env = self.evaluating
        if action_masks is None and env and np.shape(observation)[:-1] == (env.num_envs,):
            action_masks = get_action_masks(env)
        return super().predict(observation, state, episode_start, deterministic, action_masks)

    def save(self, *arguments: Any, **keywords: Any) -> None:
        """As a stock `MaskablePPO` with one environment, which `MaskablePPO.load` opens."""
        stock = copy.copy(self)
        vars(stock).update(n_steps=self.n_envs, n_envs=1)
        MaskablePPO.save(stock, *arguments, **keywords)

    def _excluded_save_params(self) -> list[str]:
        not_in_stock = ["assigned", "evaluating", "_config", "_configured", "_rate_in_optimizer"]
        return [*super()._excluded_save_params(), *not_in_stock]


def _checked_number(name: str, value: object) -> float | None:
    """`value` as a plain number, which a checkpoint can hold, if it is within the setting's range."""
    if value is None and name in OPTIONAL:
        return None
    number = value.item() if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1 else value
    lowest = 1 if name in WHOLE_NUMBERS else 0
    highest = 1 if name in FRACTIONS else math.inf
    if not (isinstance(number, int | float) and lowest <= number <= highest):
        limits = "from 0 to 1" if name in FRACTIONS else f"from {lowest} up"
        raise InputError(f"a callback's {name} must be a number {limits}, or a schedule, not {brief(value)}")
    return number
