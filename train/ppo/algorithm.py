"""PPO and magnetic mirror descent for games of many seats, on Stable-Baselines3."""

import contextlib
import functools
import itertools
import json
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import explained_variance
from torch import nn

from trevite.agents.kinds.network import Network
from trevite.agents.kinds.trained import Trained
from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import InputError
from trevite.common.progress import Count
from trevite.common.types import Doubles, Floats, Integers
from trevite.train.config.settings import Config
from trevite.train.networks.checks import check_own_parts
from trevite.train.networks.options import EXTRACTOR, MEMORY, checked_device, policy_options
from trevite.train.networks.own_network import OwnNetwork
from trevite.train.networks.playing import PlayingPolicy
from trevite.train.networks.weights import copy_weights, move_towards
from trevite.train.ppo.fused.by_hand import ByHand, ByHandWithGru, goes_by_hand
from trevite.train.ppo.loss import APPROX_KL, STATISTICS, Coefficients, Rollout, log
from trevite.train.ppo.minibatches import minibatches, standardise
from trevite.train.ppo.passes import Passes
from trevite.train.rollout.collector import RolloutCollector
from trevite.train.sb3.callbacks import Locals, TrainingTables, stepping
from trevite.train.sb3.model import SETTINGS, CallbackModel

SAMPLE = 4096  # about so many rows give the explained variance


class SelfPlayPPO(CallbackModel):
    """`MaskablePPO` whose rollouts follow each seat's own trajectory, at many compiled tables.

    The policy, the settings, the logger and the callbacks are SB3's. A callback steps once for each update.
    Nothing here reads or changes a global generator: every draw is keyed by the seed and the step.
    """

    policy: PlayingPolicy  # type: ignore[assignment]

    def __init__(
        self,
        config: Config,
        opponents: Mapping[str, Any] | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        allow_code: bool = False,
    ) -> None:
        self.config, self.spec, ppo = config, config.spec, config.ppo
        self.allow_code, device = allow_code, checked_device(config.device)
        settings: Any = {key: value for key, value in ppo if key in SETTINGS} | {"ent_coef": ppo.ent_coef(1)}
        super().__init__(
            PlayingPolicy,
            env=None,  # type: ignore[arg-type]
            n_steps=1,
            **settings,
            policy_kwargs=policy_options(config, policy_kwargs or {}, device, allow_code),
            device=device,
            _init_setup_model=False,
        )
        self.observation_space = spaces.Box(*self.spec.layout.bounds(config.slots))
        self.action_space, self.n_envs = spaces.Discrete(len(self.spec.moves)), 1
        self.own_options = json.dumps(policy_kwargs or {}, default=_named, sort_keys=True)
        self._make_policy()
        self.n_envs = ppo.rollout
        self.env = TrainingTables(ppo.rollout, self.observation_space, self.action_space)
        self.magnet = self.snapshot()
        self.collector = RolloutCollector(config, self.magnet, opponents, allow_code=allow_code)
        self.hand_over()

    def _make_policy(self) -> None:
        with self._own_luck(self.config.seed):
            try:
                self._setup_model()
            except Exception as error:  # the user's code, or the user's arguments to SB3's
                own = [
                    self.policy_kwargs[key].__name__
                    for key in (EXTRACTOR, MEMORY)
                    if key in self.policy_kwargs
                ]
                problem = error if isinstance(error, InputError) else repr(error)
                raise InputError(
                    f"cannot make the network from {' with '.join(own) or 'policy_kwargs'}: {problem}"
                ) from error
            if self.policy.activation is None:
                check_own_parts(self.policy, self.config)
        nn.init.zeros_(self.policy.value_net.weight)  # so that values start at the shaping potential
        self._structure = self._parts()

    @contextlib.contextmanager
    def _own_luck(self, seed: int) -> Iterator[None]:
        """For first weights, and for a user's dropout."""
        with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
            torch.default_generator.manual_seed(seed)
            if self.device.type == "cuda":
                torch.cuda.default_generators[self.device.index or 0].manual_seed(seed)
            yield

    def _parts(self) -> list[object]:
        return [*self.policy.modules(), *self.policy.parameters(), self.policy.optimizer]

    def _check_parts(self) -> None:
        if list(map(id, self._parts())) != list(map(id, self._structure)):
            raise InputError(
                "a callback has replaced the policy or a part of it, which no checkpoint could restore: give "
                "policy_kwargs to train, or copy weights in with policy.load_state_dict"
            )

    def snapshot(self) -> Trained:
        """A copy of the policy as it is now."""
        return self.policy.snapshot()

    def agent(self) -> Trained:
        """A `snapshot` at the config's temperature: what the run is measured by."""
        return self.policy.as_agent()

    def stored(self) -> Trained:
        """The `agent` in a form that can be written to a file."""
        agent = self.agent()
        with self._own_luck(0):
            return agent.as_onnx() if isinstance(agent, OwnNetwork) else agent

    def start_from(self, agent: Network) -> None:
        """Take the weights of `agent`. Slots that it did not read get zeros, and the critic starts afresh."""
        copy_weights(agent, self.snapshot(), self.policy)
        self.magnet = self.snapshot()

    def thread_pool(self) -> ThreadPool:
        """Its threads, which flush tiny numbers to zero if this one does."""
        flushes = not torch.tensor(1e-30).mul(1e-10).item()
        self.collector.thread_pool.prepare = functools.partial(torch.set_flush_denormal, flushes)
        return self.collector.thread_pool

    def learn(  # type: ignore[override]
        self, total_timesteps: int, callback: MaybeCallback = None, count: Count = lambda _: None
    ) -> Self:
        """Go on until `total_timesteps` decisions have been made in all, or a callback returns False."""
        self._total_timesteps, self._num_timesteps_at_start = total_timesteps, self.num_timesteps
        self.start_time = time.time_ns()
        with stepping(self, callback) as callback, self.thread_pool():
            names = Locals(self=self, callback=callback, env=self.env, total_timesteps=total_timesteps)
            names.update(iteration=0, log_interval=1, tb_log_name="SelfPlayPPO", reset_num_timesteps=False)
            callback.on_training_start(names, globals())
            while self.num_timesteps < total_timesteps:
                self._check_parts()
                self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
                if "ent_coef" not in self.assigned:
                    vars(self)["ent_coef"] = self.config.ppo.ent_coef(self._current_progress_remaining)
                callback.on_rollout_start()
                before, every = self.num_timesteps, self.config.pool.every
                names["iteration"] += 1
                self._play(names["iteration"])
                callback.on_rollout_end()
                self.train()
                count(self.num_timesteps - before)
                if self.collector.opponents.uses_pool and self.num_timesteps // every > before // every:
                    self.collector.opponents.remember(self.snapshot())
                callback.update_locals(names)
                if not callback.on_step():
                    break
            callback.on_training_end()
        self._check_parts()
        return self

    def _play(self, iteration: int) -> None:
        collector, learner = self.collector, self.snapshot()
        if collector.opponents.uses_pool and not collector.opponents.pool:
            collector.opponents.remember(learner)
        collector.seat(learner)
        left = self._total_timesteps - self.num_timesteps
        played = collector.play(min(self.config.ppo.rollout, left))
        self.num_timesteps += played
        self.env.num_envs = min(played, left)  # type: ignore[union-attr]
        buffer = collector.buffer
        ended = buffer.in_order(followed=False, still_open=False)
        self.record_rollout(
            iteration, buffer.payoffs(ended, collector.tables.players), buffer["counts"][ended]
        )

    def _now(self, setting: Any) -> float:
        return float(setting(self._current_progress_remaining) if callable(setting) else setting)

    def train(self) -> None:
        """Learn from the decisions whose next step is known."""
        buffer = self.collector.buffer
        rows = buffer.complete()
        if len(rows) > 1:
            self._update_learning_rate(self.policy.optimizer)
            order = np.random.default_rng([self.config.seed, self.num_timesteps])
            with np.errstate(all="ignore"), self._own_luck(int(order.spawn(1)[0].integers(1 << 62))):
                self._after_update(self._update(rows, order))  # which names a run that diverges
        else:
            buffer.keep_open()

    def passes(self, optimizer: torch.optim.Optimizer | None = None) -> Passes:
        policy, collector = self.policy, self.collector
        given = policy, optimizer or policy.optimizer, collector.buffer, self.config.ppo
        if goes_by_hand(policy):
            return (ByHandWithGru if policy.memory else ByHand)(*given, collector.thread_pool)
        return Passes(*given)

    def _update(self, rows: Integers, order: np.random.Generator) -> list[Doubles]:
        """It returns the `STATISTICS` of each minibatch, and drops all but the open decisions."""
        epochs = (self._minibatches(rows, order) for _ in range(self.n_epochs))
        first = self.collector.thread_pool.start(
            lambda *_: next(epochs, ()), 1
        )  # while this one is at Python
        passes, seen = self.passes(), []
        if self.policy.predicts and self.num_timesteps > self.config.ppo.predict_after * self.config.steps:
            passes.add_prediction_loss()
        values, keep_open = passes.values(), self.collector.buffer.set_open_aside(self.collector.thread_pool)
        rollout, weights = self._rollout(rows, values), self._coefficients()
        for minibatch in itertools.chain(*first(), itertools.chain.from_iterable(epochs)):
            seen.append(passes.backward(minibatch, rollout, weights, self.max_grad_norm))
            if self.target_kl is not None and seen[-1][APPROX_KL] > 1.5 * self.target_kl:
                break
            passes.step()
        keep_open()
        if not (passes.finish() and np.isfinite(seen).all()):
            raise InputError(
                f"training diverged after {self.num_timesteps:,} decisions: the loss or the weights are no "
                "longer finite. Lower ppo.learning_rate"
            )
        if passes.prediction_losses:
            self.logger.record("train/prediction_loss", float(np.mean(passes.prediction_losses)))
        return seen

    def _minibatches(self, rows: Integers, order: np.random.Generator) -> Iterator[Integers]:
        buffer, unroll = self.collector.buffer, self.config.ppo.unroll
        units = buffer.first_rows(unroll) if self.policy.memory else rows
        count = min(len(units), max(1, round(len(rows) / (self.batch_size or len(rows)))))
        self._n_updates += 1
        drawn = minibatches(units, count, order)
        return (buffer.stretches(unroll, each) if self.policy.memory else each for each in drawn)

    def _rollout(self, rows: Integers, values: Floats) -> Rollout:
        buffer = self.collector.buffer
        advantages, returns = buffer.targets(values, self.config.shaping, self.gamma, self.gae_lambda)
        some = rows[:: 1 + len(rows) // SAMPLE]
        self.logger.record("train/explained_variance", float(explained_variance(values[some], returns[some])))
        if self.normalize_advantage:
            standardise(advantages, rows)
        magnet = buffer["probabilities"][:0]
        if self.config.algorithm == "mmd":
            memory = [buffer["memory"].copy()] if self.policy.memory else []
            magnet = self.magnet.probabilities(buffer["observations"], buffer["masks"], *memory)
        masks, actions, played = buffer["masks"], buffer["actions"], buffer["probabilities"]
        return Rollout(
            masks, actions, played, advantages, values, returns, log(magnet), log(played[: len(magnet)])
        )

    def _coefficients(self) -> Coefficients:
        mmd, clip_range_vf = self.config.mmd, math.inf if self.clip_range_vf is None else self.clip_range_vf
        settings = (
            self.clip_range,
            clip_range_vf,
            self.ent_coef,
            self.vf_coef,
            mmd.magnet_coef,
            mmd.proximal_coef,
            self.config.ppo.barrier_coef,
        )
        return Coefficients(*map(self._now, settings))

    def _after_update(self, statistics: list[Doubles]) -> None:
        found = dict(zip(STATISTICS, np.mean(statistics, axis=0).tolist(), strict=True))
        ent_coef, vf_coef = self._now(self.ent_coef), self._now(self.vf_coef)
        found |= {
            "policy_gradient_loss": found["policy_loss"],  # SB3's names
            "entropy_loss": -found["entropy"],
            "loss": found["policy_loss"] - ent_coef * found["entropy"] + vf_coef * found["value_loss"],
            "ent_coef": ent_coef,
            "clip_range": self._now(self.clip_range),
            "n_updates": self._n_updates,
        }
        for name, value in found.items():
            self.logger.record(f"train/{name}", value)
        if self.config.algorithm == "mmd":
            move_towards(self.magnet, self.snapshot(), self.config.mmd.magnet_rate)

    def _excluded_save_params(self) -> list[str]:
        own = ["config", "spec", "collector", "magnet", "own_options", "_structure"]
        return [*super()._excluded_save_params(), *own]


def _named(value: Any) -> str:
    return str(getattr(value, "__name__", type(value).__name__))
