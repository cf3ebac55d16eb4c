"""All of `SelfPlayPPO` that is not its update: the policy, the backend, callbacks and checkpoints."""

import contextlib
import functools
import inspect
import json
import math
from collections.abc import Iterator
from typing import SupportsFloat

import torch
from torch import Tensor

from trevite.agents.base import Agent
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.trained import Trained
from trevite.agents.stored.tensor_file import Tensors
from trevite.common.errors import FieldError, InputError
from trevite.common.progress import Count, say
from trevite.common.types import Json
from trevite.train.algorithm import Algorithm, RunContext
from trevite.train.capture.state import StateCapture
from trevite.train.config.settings import Config
from trevite.train.dataset import Collector
from trevite.train.networks.building import build_policy, policy_options
from trevite.train.networks.hooks import has_added_hooks
from trevite.train.networks.playing import PlayingPolicy
from trevite.train.networks.policy import PolicyOutputs
from trevite.train.networks.process_state import flushes_denormals
from trevite.train.networks.weights import (
    copy_weights,
    load_optimizer,
    load_weights,
    optimizer_arrays,
    weight_arrays,
    weights_of,
)
from trevite.train.ppo.autograd import AutogradBackend
from trevite.train.ppo.backend import Backend
from trevite.train.ppo.batches import Minibatch
from trevite.train.ppo.fused.backend import FusedBackend, why_not_fused
from trevite.train.ppo.fused.check import edited_source
from trevite.train.ppo.hyperparameters import Hyperparameters
from trevite.train.ppo.imitation import Cloning, imitate
from trevite.train.rollout.collector import RolloutCollector
from trevite.train.sb3.callback_state import callback_state, restore_callback_state
from trevite.train.sb3.callbacks import Callbacks
from trevite.train.sb3.model import CallbackModel


class ActorCritic(Algorithm):
    """The base of `SelfPlayPPO`, as `OnPolicyAlgorithm` is of SB3's `PPO`.

    Its attributes are set by `setup_run`, which follows the constructor.
    """

    uses_ppo_settings = True

    #: The run's config.
    config: Config
    #: The actor and the critic, as a `MaskableActorCriticPolicy` of sb3-contrib.
    policy: PlayingPolicy
    #: The hyperparameters of the current update.
    settings: Hyperparameters
    #: The share of the run's steps that were done when the current update began.
    progress: float
    #: How many passes over a rollout have been begun, which SB3 logs as `n_updates`.
    epochs_done: int
    #: Works out the gradients.
    backend: Backend
    #: Under `algorithm: mmd`, a slow average of the policy. Else None.
    magnet: Trained | None
    #: The `MaskablePPO` that callbacks see as their `model`.
    sb3_model: CallbackModel

    def setup_run(self, context: RunContext) -> None:
        if type(self).forward is not ActorCritic.forward:
            raise InputError(
                f"{type(self).__name__}.forward would not be used: change PPO's network with "
                "network.extractor or policy_kwargs"
            )
        subclass_attributes = self._attribute_names()
        if taken := sorted(subclass_attributes & inspect.get_annotations(ActorCritic).keys()):
            raise InputError(
                f"{type(self).__name__}.{taken[0]} would be replaced by the trainer's: rename it"
            )
        loss_parameters = list(self.parameters())

        self.config = config = context.config
        self._context = context
        options = policy_options(config, context.policy_kwargs, context.allow_code)
        self.policy = build_policy(config, options)
        self.magnet = self.frozen_agent() if config.algorithm == "mmd" else None
        self.sb3_model = CallbackModel(config, self.policy, options, context.logger)
        self._callbacks = Callbacks(self.sb3_model, context.callbacks, config)
        self.progress = 0.0
        self.epochs_done = 0
        self.settings = self.sb3_model.hyperparameters()
        self._optimizers = [self.policy.optimizer]
        if loss_parameters:
            self._optimizers.append(torch.optim.Adam(loss_parameters))
        self._choose_backend()

        # A subclass's own attributes are saved as those of any `Algorithm` are.
        skipped = self._attribute_names() - subclass_attributes | {"_run_state", *self.unsaved_attributes}
        shared = {"algorithm": self, "config": config, "policy": self.policy, "logger": context.logger}
        self._run_state = StateCapture(self, skipped, shared)

    def _attribute_names(self) -> set[str]:
        return {*vars(self), *self._modules}

    def forward(self, observations: Tensor) -> Tensor:
        """The actor's logits (rows, actions), for a network with no memory."""
        if self.policy.memory:
            raise InputError("a network with a memory needs more than observations: use outputs.logits")
        logits: Tensor = self.policy.actor(self.policy.pi_features_extractor(observations))
        return logits

    def loss(self, batch: Minibatch, outputs: PolicyOutputs) -> Tensor:
        raise NotImplementedError

    def log(self, name: str, value: Tensor | SupportsFloat) -> None:
        """From `loss`, note a term. Its mean over the update goes to the run's log as `train/NAME`."""
        self._autograd.log(name, value)

    # The backend

    def _choose_backend(self) -> None:
        """By the config, the class and the network."""
        self._autograd = AutogradBackend(self.policy, self.loss, self._optimizers)
        self.backend = self._autograd
        self._why_autograd: str | None = None
        if self.config.ppo.backend == "autograd":
            return
        if self._has_own_loss:
            self._use_autograd(f"{type(self).__name__} has a loss of its own")
        elif reason := why_not_fused(self.policy):
            self._use_autograd(reason)
        else:
            self.backend = FusedBackend(self.policy)
            self._check_backend()

    @property
    def _has_own_loss(self) -> bool:
        """Whether `loss` comes from outside this package."""
        return getattr(self.loss, "__globals__", {}).get("__package__") != __package__

    def _check_backend(self) -> None:
        """Leave the fused backend, and say so, where it would ignore a hook or an edit."""
        if self.backend is self._autograd:
            return
        if has_added_hooks(self.policy):
            reason = "a torch hook has been added"
        elif source := edited_source(type(self).loss):
            reason = f"{source} has been changed"
        else:
            return
        self._use_autograd(reason)
        say(f"Updates now use the autograd backend, which is slower than the fused one: {reason}.")

    def _use_autograd(self, reason: str) -> None:
        if self.config.ppo.backend == "fused":
            raise FieldError(
                ("ppo", "backend"), f"cannot be fused, since {reason}: set it to auto or autograd"
            )
        self.backend = self._autograd
        self._why_autograd = reason

    def is_self_contained(self) -> bool:
        """True where no code of the user's, and no memory that is exported, runs in an update."""
        return type(self).__module__.startswith(f"{__package__}.") and self.policy.activation is not None

    @property
    def _plays_both_actions(self) -> bool:
        """A callback may have asked for GAE, and `policy_kwargs` may have given the network a memory."""
        return self.config.plays_both_actions and not (self.settings.gae_lambda or self.policy.memory)

    def run_facts(self) -> Json:
        reason = {"backend_reason": self._why_autograd} if self._why_autograd else {}
        advantages = "both_actions" if self._plays_both_actions else "gae"
        return {"backend": self.backend.name, "advantages": advantages} | reason

    # Around an update

    @contextlib.contextmanager
    def training_session(self, collector: Collector) -> Iterator[None]:
        collector.thread_pool.prepare = functools.partial(torch.set_flush_denormal, flushes_denormals())
        with collector.thread_pool, self._callbacks.session(collector.steps):
            yield

    def collect_rollout(self, collector: Collector) -> None:
        """Play `ppo.rollout` decisions into the collector's buffer, and fix the `settings` of this update."""
        config = self.config
        self.progress = min(collector.steps / config.steps, 1.0)
        self._callbacks.on_rollout_start(remaining=1 - self.progress)
        if self._callbacks.listed:  # which may have changed the weights
            collector.seat(self.exploring_agent())
        steps_left = config.steps - collector.steps
        wanted = steps_left if 0 < steps_left < config.ppo.rollout else config.ppo.rollout
        collector.play(wanted)
        self._callbacks.on_rollout_end(collector)
        self.settings = self.sb3_model.hyperparameters()
        self.sb3_model.set_learning_rate(self.settings.learning_rate, self._optimizers)
        self._check_backend()

    def finish_update(self, terms: dict[str, float]) -> dict[str, float]:
        """The figures to log: the loss's `terms`, and the rest of SB3's. Divergence is an error."""
        if not (math.isfinite(terms["loss"]) and self.backend.weights_are_finite()):
            raise InputError(
                f"training diverged after {self.sb3_model.num_timesteps:,} decisions: the loss or the "
                "weights are no longer finite. Lower ppo.learning_rate"
            )
        self.sb3_model._n_updates = self.epochs_done
        figures = terms | {
            "learning_rate": self.settings.learning_rate,
            "ent_coef": self.settings.ent_coef,
            "clip_range": self.settings.clip_range,
            "n_updates": self.epochs_done,
        }
        if (built_in_loss := figures.pop("ppo_loss", None)) is not None:
            figures["policy_gradient_loss"] = figures["policy_loss"]
            figures["entropy_loss"] = -figures["entropy"]
            if self._has_own_loss:
                figures["added_loss"] = figures["loss"] - built_in_loss
        return figures

    def keep_training(self) -> bool:
        return self._callbacks.on_step()

    # Agents

    def frozen_agent(self) -> Trained:
        return self.policy.snapshot()

    def evaluated_agent(self) -> Trained:
        return self.policy.as_agent()

    def start_from_agent(self, agent: Agent, count: Count) -> None:
        """Copy the agent's weights, or with `imitation_steps` clone its play. The critic starts afresh."""
        config = self.config
        if config.imitation_steps:
            cloning = Cloning(
                config.imitation_steps, config.ppo.batch_size, config.ppo.n_epochs, label_smoothing=0.0
            )
            imitate(
                self.policy,
                RolloutCollector(config, agent, allow_code=self._context.allow_code),
                cloning,
                count,
            )
        else:
            assert isinstance(agent, Network)
            copy_weights(agent, self.frozen_agent(), self.policy)
        if self.magnet is not None:
            self.magnet = self.frozen_agent()

    # Checkpoints

    def checkpoint_state(self, collector: Collector) -> tuple[Json, Tensors]:
        header, arrays = super().checkpoint_state(collector)
        arrays |= weight_arrays("policy", self.policy.state_dict())
        for prefix, optimizer, names in self._named_optimizers():
            arrays |= optimizer_arrays(prefix, optimizer, names)
        if self.magnet is not None:
            arrays |= weight_arrays("magnet", weights_of(self.magnet))
        header |= {
            "updates": self.epochs_done,
            "policy_kwargs": self._policy_kwargs_as_text(),
            "why_autograd": self._why_autograd,
            "notes": {"callbacks": callback_state(self.sb3_model, self._callbacks.listed)},
        }
        return header, arrays

    def restore_checkpoint(self, collector: Collector, header: Json, arrays: Tensors) -> None:
        if (options := header.get("policy_kwargs", "{}")) != self._policy_kwargs_as_text():
            raise InputError(
                f"the run was started with policy_kwargs={options}: give the same to train, in Python"
            )
        if "algorithm.tree" in arrays:  # earlier releases had no subclasses
            super().restore_checkpoint(collector, header, arrays)
        load_weights("policy", self.policy.state_dict(), arrays)
        for prefix, optimizer, names in self._named_optimizers():
            load_optimizer(prefix, optimizer, names, arrays)
        if self.magnet is not None:
            load_weights("magnet", weights_of(self.magnet), arrays)
        self.epochs_done = self.sb3_model._n_updates = header.get("updates", 0)
        self.sb3_model.show_steps(collector.steps)
        if saved_callbacks := header["notes"].get("callbacks"):
            restore_callback_state(self.sb3_model, self._callbacks.listed, saved_callbacks)
        # The backends round differently, so a run that has left the fused one does not go back.
        if header.get("why_autograd") and self.config.ppo.backend == "auto":
            self._use_autograd(header["why_autograd"])

    def _named_optimizers(self) -> Iterator[tuple[str, torch.optim.Optimizer, dict[Tensor, str]]]:
        """Each optimiser, with the prefix of its arrays and the names of its parameters."""
        for prefix, optimizer, owner in zip(
            ("adam", "loss_adam"), self._optimizers, (self.policy, self), strict=False
        ):
            yield prefix, optimizer, {parameter: name for name, parameter in owner.named_parameters()}

    def _policy_kwargs_as_text(self) -> str:
        def name_of(value: object) -> str:
            return str(getattr(value, "__name__", type(value).__name__))

        return json.dumps(dict(self._context.policy_kwargs), default=name_of, sort_keys=True)
