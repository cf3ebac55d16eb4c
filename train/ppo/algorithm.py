"""PPO and magnetic mirror descent for games of many seats, on Stable-Baselines3."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import MaybeCallback
from torch import Tensor, nn

from trevite.agents.base import Agent
from trevite.agents.stored.network import Layer, Network
from trevite.common.errors import FieldError, InputError
from trevite.train.config.settings import Config
from trevite.train.ppo.collector import Collector

ILLEGAL = -1e8  # the logit of a masked action, as in sb3-contrib
TINY = 1e-30
STATISTICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


def checked_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).cpu().new_zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise FieldError("device", f"PyTorch cannot use {name!r} on this machine; try cpu or auto") from None


class SelfPlayPPO(MaskablePPO):
    """`MaskablePPO` whose rollouts follow each seat's own trajectory, at many compiled tables.

    The policy, the schedules, the logger and the callbacks are SB3's. A callback steps once a rollout.
    Nothing here reads or changes a global generator: every draw is keyed by the seed and the step.
    """

    def __init__(self, config: Config, opponents: Mapping[str, Agent] | None = None) -> None:
        self.config, self.spec, ppo = config, config.spec, config.ppo
        device = checked_device(config.device)
        super().__init__(
            "MlpPolicy",
            env=None,  # type: ignore[arg-type]
            learning_rate=ppo.learning_rate,
            n_steps=1,  # SB3's own buffer stays unused: it cannot link a seat's decisions
            batch_size=ppo.batch_size,
            n_epochs=ppo.n_epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            normalize_advantage=ppo.normalize_advantage,
            vf_coef=ppo.vf_coef,
            max_grad_norm=ppo.max_grad_norm,
            policy_kwargs={
                "net_arch": list(config.network.hidden),
                "activation_fn": {"relu": nn.ReLU, "tanh": nn.Tanh}[config.network.activation],
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            device=device,
            _init_setup_model=False,
        )
        self.observation_space = spaces.Box(*self.spec.game.layout.bounds(config.slots))
        self.action_space, self.n_envs = spaces.Discrete(len(self.spec.moves)), 1
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self._setup_model()
        self.set_logger(Logger(None, []))
        parts = self.policy.mlp_extractor
        self.actor = nn.Sequential(*parts.policy_net, self.policy.action_net)
        self.critic = nn.Sequential(*parts.value_net, self.policy.value_net)
        nn.init.zeros_(self.policy.value_net.weight)  # so that values start at the shaping potential
        for module in self.policy.modules():
            if isinstance(module, nn.ReLU):
                module.inplace = True
        self.collector = Collector(config, opponents)
        self.magnet = self.snapshot()

    def _linears(self) -> list[nn.Linear]:
        return [module for module in self.actor if isinstance(module, nn.Linear)]

    def snapshot(self) -> Network:
        """A copy of the policy as it is now, which plays without torch."""
        layers = [(m.weight.detach().cpu().numpy().T, m.bias.detach().cpu().numpy()) for m in self._linears()]
        return self.network(layers)

    def network(self, layers: list[Layer]) -> Network:
        return Network(self.spec, layers, self.config.network.activation)

    @torch.no_grad()
    def start_from(self, agent: Network) -> None:
        """Take the weights of `agent`. Slots that it did not read get zeros, and the critic starts afresh."""
        hidden, own = [len(bias) for _, bias in agent.layers[:-1]], self.config.network
        same_game = agent.spec.game is self.spec.game and len(agent.layers[-1][1]) == len(self.spec.moves)
        if not same_game:
            raise FieldError(
                "start_from", f"{agent.name} plays {agent.spec}, with other moves than {self.spec}"
            )
        if (hidden, agent.activation) != (own.hidden, own.activation):
            problem = (
                f"{agent.name} needs network.hidden: {hidden} and network.activation: {agent.activation}"
            )
            raise FieldError("start_from", problem)
        for module, (weight, bias) in zip(self._linears(), agent.layers, strict=True):
            shared = torch.tensor(weight[: module.in_features].T)
            module.weight.zero_()[:, : shared.shape[1]] = shared
            module.bias.copy_(torch.tensor(bias))
        self.magnet = self.snapshot()

    def learn(self, total_timesteps: int, callback: MaybeCallback = None) -> Self:  # type: ignore[override]
        """Go on until `total_timesteps` decisions have been made in all, or a callback returns False."""
        self._total_timesteps = total_timesteps
        callback = self._init_callback(callback)
        callback.on_training_start(locals(), globals())
        opponents, every = self.collector.opponents, self.config.pool.every
        while self.num_timesteps < total_timesteps:
            self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
            learner, before = self.snapshot(), self.num_timesteps
            wanted = min(self.config.ppo.rollout, total_timesteps - before)
            if opponents.uses_pool and not opponents.pool:
                opponents.remember(learner)
            callback.on_rollout_start()
            self.num_timesteps += self.collector.collect(learner, wanted)
            callback.on_rollout_end()
            self.train()
            if opponents.uses_pool and self.num_timesteps // every > before // every:
                opponents.remember(self.snapshot())
            if not callback.on_step():
                break
        callback.on_training_end()
        return self

    def train(self) -> None:
        """Learn from the decisions whose sequel is known."""
        buffer = self.collector.buffer
        rows = buffer.complete()
        if len(rows) > 1:
            self._update_learning_rate(self.policy.optimizer)
            columns = self._columns(rows)
            order, seen = np.random.default_rng([self.config.seed, self.num_timesteps]), []
            batches = max(1, round(len(rows) / self.config.ppo.batch_size))
            for _ in range(self.n_epochs):
                for batch in torch.as_tensor(order.permutation(rows), device=self.device).tensor_split(
                    batches
                ):
                    seen.append(self._descend(*(column.index_select(0, batch) for column in columns)))
            self._after_update(torch.stack(seen).mean(0).tolist())
        buffer.keep_open()

    @torch.no_grad()
    def _columns(self, rows: Any) -> list[Tensor]:
        """The arguments of `_descend`, for every row of the buffer."""
        buffer, held = self.collector.buffer, slice(self.collector.buffer.size)
        observations = torch.as_tensor(buffer.observations[held], device=self.device)
        values = torch.cat([self.critic(part) for part in observations.split(2048)]).flatten().cpu().numpy()
        with np.errstate(all="ignore"):  # a diverging run is named after the update
            advantages, returns = buffer.targets(values, self.config.shaping, self.gamma, self.gae_lambda)
            if self.normalize_advantage:
                advantages = (advantages - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
        penalties = np.float32(ILLEGAL) * (1 - buffer.masks[held])
        columns = [
            penalties,
            buffer.actions[held, None],
            np.log(buffer.chances[held] + TINY),
            advantages,
            returns,
        ]
        if self.config.algorithm == "mmd":
            columns.append(
                np.log(self.magnet.probabilities(buffer.observations[held], buffer.masks[held]) + TINY)
            )
        return [observations, *(torch.as_tensor(column, device=self.device) for column in columns)]

    def _descend(
        self,
        observations: Tensor,
        penalties: Tensor,
        actions: Tensor,
        log_played: Tensor,
        advantages: Tensor,
        returns: Tensor,
        log_magnet: Tensor | None = None,
    ) -> Tensor:
        """One gradient step. Returns its `STATISTICS`."""
        remaining, ppo, mmd = self._current_progress_remaining, self.config.ppo, self.config.mmd
        # With actions along the first axis, softmax and sums run across the batch in SIMD: much the quicker.
        log_chances = (self.actor(observations) + penalties).T.contiguous().log_softmax(0)
        chances = log_chances.exp()
        change = log_chances - log_played.T
        log_ratio = change.gather(0, actions.T)[0]
        ratio, clip = log_ratio.exp(), ppo.clip_range(remaining)
        entropy = -(chances * log_chances).sum(0).mean()
        if log_magnet is None:
            policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()
        else:
            pulls = (
                mmd.magnet_coef(remaining) * (log_chances - log_magnet.T)
                + mmd.proximal_coef(remaining) * change
            )
            policy_loss = ((chances * pulls).sum(0) - ratio * advantages).mean()
        value_loss = nn.functional.mse_loss(self.critic(observations).flatten(), returns)
        self.policy.optimizer.zero_grad()
        (policy_loss - ppo.ent_coef(remaining) * entropy + self.vf_coef * value_loss).backward()
        nn.utils.clip_grad_norm_(
            self.policy.optimizer.param_groups[0]["params"], self.max_grad_norm, foreach=True
        )
        self.policy.optimizer.step()
        with torch.no_grad():
            moved = (ratio - 1 - log_ratio).mean(), ((ratio - 1).abs() > clip).float().mean()
            return torch.stack([policy_loss, value_loss, entropy, *moved])

    def _after_update(self, statistics: list[float]) -> None:
        if not (np.isfinite(statistics).all() and all(p.isfinite().all() for p in self.policy.parameters())):
            raise InputError(
                f"training diverged after {self.num_timesteps:,} decisions: the loss or the weights are no "
                "longer finite. Lower ppo.learning_rate"
            )
        self._n_updates += self.n_epochs
        for name, value in zip(STATISTICS, statistics, strict=True):
            self.logger.record_mean(f"train/{name}", value)
        self.logger.record("train/ent_coef", self.config.ppo.ent_coef(self._current_progress_remaining))
        if self.config.algorithm == "mmd":
            for old, new in zip(self.magnet.layers, self.snapshot().layers, strict=True):
                for slow, fast in zip(old, new, strict=True):
                    slow += np.float32(self.config.mmd.magnet_rate) * (fast - slow)
