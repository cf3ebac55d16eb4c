"""The model as a callback sees it: each thing that SB3 documents either works, or is refused by name."""

import collections
import copy
import time
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv

from trevite.common.errors import InputError
from trevite.common.types import Doubles, Integers
from trevite.train.sb3.logger import ReadableLogger

SETTINGS = {
    "batch_size",
    "clip_range",
    "clip_range_vf",
    "ent_coef",
    "gae_lambda",
    "gamma",
    "learning_rate",
    "lr_schedule",
    "max_grad_norm",
    "n_epochs",
    "normalize_advantage",
    "target_kl",
    "vf_coef",
}
NO_ROWS = "each seat has its own trajectory here. Read ep_info_buffer or the logger, or use a Collector"
FIXED = {  # with what to do instead
    "device": "set device in the config",
    "env": "set game, rules and opponents in the config",
    "n_envs": "set ppo.rollout and tables in the config",
    "n_steps": "set ppo.rollout and tables in the config",
    "policy_kwargs": "give them to train",
    "rollout_buffer": NO_ROWS,
    "seed": "set seed in the config",
    "tensorboard_log": "the run writes to its own tensorboard folder. To add one, call set_logger",
    "use_sde": "that is for continuous actions",
}


class CallbackModel(MaskablePPO):
    """From `hand_over` on, `assigned` holds the `SETTINGS` that callbacks put in place of the config's."""

    assigned: dict[str, Any]
    logger: ReadableLogger
    evaluating: VecEnv | None = None  # where `predict` finds the masks that a plain `EvalCallback` leaves out

    def hand_over(self) -> None:
        self._logger = ReadableLogger()
        self.ep_info_buffer = collections.deque(maxlen=self._stats_window_size)
        self.ep_success_buffer = collections.deque()
        self.assigned = {}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED and hasattr(self, "assigned"):
            raise InputError(f"a callback cannot change {name}: {FIXED[name]}")
        if name in SETTINGS and hasattr(self, "assigned"):
            value = self.assigned[name] = value if callable(value) else np.asarray(value).item()
            if name == "learning_rate":
                self.assigned.pop("lr_schedule", None)
                vars(self)["lr_schedule"] = FloatSchedule(value)
        super().__setattr__(name, value)

    @property
    def rollout_buffer(self) -> Any:
        raise InputError(f"a callback has no rollout_buffer: {NO_ROWS}")

    @rollout_buffer.setter
    def rollout_buffer(self, _: Any) -> None:
        """SB3 makes one, which cannot link a seat's decisions."""

    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        raise InputError(f"a callback cannot call collect_rollouts: {NO_ROWS}")

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        raise InputError(f"a callback cannot call set_env: {FIXED['env']}")

    def set_random_seed(self, seed: int | None = None) -> None:
        if seed is not None:
            raise InputError(f"a callback cannot call set_random_seed: {FIXED['seed']}")

    def set_logger(self, logger: Logger) -> None:
        """Its outputs join the run's own."""
        self.logger.output_formats += [
            each for each in logger.output_formats if each not in self.logger.output_formats
        ]
        self.logger.dir = logger.dir

    def dump_logs(self, iteration: int = 0) -> None:
        self.logger.dump(self.num_timesteps)

    def record_rollout(self, iteration: int, payoffs: Doubles, lengths: Integers) -> None:
        """Log the time, and the trajectories that have ended in this rollout."""
        seconds, record = max((time.time_ns() - self.start_time) / 1e9, 1e-9), self.logger.record
        record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / seconds))
        record("time/iterations", iteration, "tensorboard")
        record("time/time_elapsed", int(seconds), "tensorboard")
        record("time/total_timesteps", self.num_timesteps, "tensorboard")

        # The last ones would be no fair sample: they are the seats whose outcome came soonest.
        episodes, window = self.ep_info_buffer, self._stats_window_size
        assert episodes is not None
        spread = np.linspace(0, len(payoffs) - 1, min(len(payoffs), window)).astype(np.int64)
        for payoff, length in zip(payoffs[spread].tolist(), lengths[spread].tolist(), strict=True):
            episodes.append({"r": payoff, "l": length, "t": seconds})
        if episodes:
            for name, key, own in ("ep_rew_mean", "r", payoffs), ("ep_len_mean", "l", lengths):
                sample = own if len(own) >= window else [each[key] for each in episodes]
                record(f"rollout/{name}", float(np.mean(sample)))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        if (
            action_masks is None
            and self.evaluating
            and np.shape(observation)[:-1] == (self.evaluating.num_envs,)
        ):
            action_masks = get_action_masks(self.evaluating)
        return super().predict(observation, state, episode_start, deterministic, action_masks)

    def save(self, *given: Any, **named: Any) -> None:
        """As a stock `MaskablePPO` with one environment, which `MaskablePPO.load` opens."""
        stock = copy.copy(self)
        vars(stock).update(n_steps=self.n_envs, n_envs=1)
        MaskablePPO.save(stock, *given, **named)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "assigned", "evaluating"]
