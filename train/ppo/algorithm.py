"""PPO for games of many seats: collect a rollout, estimate its advantages, and take gradient steps."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import numpy as np
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from trevite.common.types import Floats, Integers
from trevite.train.dataset import Collector
from trevite.train.networks.policy import PolicyOutputs
from trevite.train.networks.weights import move_towards
from trevite.train.ppo.actor_critic import ActorCritic
from trevite.train.ppo.batches import (
    LossInputs,
    Minibatch,
    NetworkInputs,
    PackedRows,
    safe_log,
    shuffled_epochs,
    standardised,
)
from trevite.train.ppo.both_actions import both_action_targets
from trevite.train.ppo.loss import ppo_loss
from trevite.train.ppo.prediction import prediction_targets

EXPLAINED_VARIANCE_ROWS = 4096  # about so many are enough to estimate it


class SelfPlayPPO(ActorCritic):
    """PPO with action masks, in which each seat learns along its own trajectory. It also runs `mmd`.

    For a loss of your own, override `loss`, and set `algorithm: py:mine.py:MyLoss` in a config::

        class MyLoss(SelfPlayPPO):
            def loss(self, batch, outputs):
                penalty = outputs.logits.square().mean()
                self.log("logit_penalty", penalty)
                return super().loss(batch, outputs) + 0.01 * penalty

    A subclass's `__init__` takes `spec` and the config's `algorithm_kwargs`. Its attributes go into
    checkpoints, and any parameters that it makes are trained too.

    :param spec: the largest table of the run
    """

    def loss(self, batch: Minibatch, outputs: PolicyOutputs) -> Tensor:
        """The scalar that a gradient step minimises. Its coefficients are in `self.settings`.

        :param batch: the decisions of this step, as they were recorded in play
        :param outputs: the policy's logits, log probabilities and values for them, with gradients
        """
        return ppo_loss(batch, outputs, self.settings, self.log)

    def update(self, collector: Collector) -> dict[str, float]:
        """Play one rollout with the current policy, and learn from it."""
        self.collect_rollout(collector)
        buffer = collector.buffer
        # GAE needs a decision's next step or outcome. One that has neither yet waits for the next rollout.
        rows = buffer.new_rows() if self._plays_both_actions else buffer.complete_rows()
        drop_complete_rows = buffer.start_keeping_pending(collector.thread_pool)
        figures = self._optimise(collector, rows) if len(rows) > 1 else {}
        drop_complete_rows()
        if self.magnet is not None:
            move_towards(self.magnet, self.frozen_agent(), self.settings.magnet_rate)
        return figures

    def _optimise(self, collector: Collector, rows: Integers) -> dict[str, float]:
        """Take a gradient step on each minibatch of `rows`, and return the mean of each logged term."""
        buffer = collector.buffer
        settings = self.settings
        rng = np.random.default_rng([self.config.seed, collector.steps])  # so that a resumed run repeats it
        epochs = shuffled_epochs(buffer, rows, settings, rng, collector.thread_pool)
        terms: dict[str, list[float]] = defaultdict(list)
        with self.backend.updating(settings, collector.thread_pool):
            values = self.backend.values(buffer)
            network_inputs = NetworkInputs.of(buffer)
            loss_inputs = self._loss_inputs(collector, rows, values)
            for minibatch in self._minibatches(epochs):
                # The forward pass, `self.loss`, and the backward pass: see autograd.py.
                step_terms = self.backend.backward(network_inputs, loss_inputs, minibatch)
                for name, value in step_terms.items():
                    terms[name].append(value)
                approx_kl = step_terms.get("approx_kl", 0.0)
                if settings.target_kl is not None and approx_kl > 1.5 * settings.target_kl:
                    break
                self.backend.step()  # clip the gradient's norm, and step the optimiser

        sample = rows[:: 1 + len(rows) // EXPLAINED_VARIANCE_ROWS]
        explained = explained_variance(values[sample], loss_inputs.returns[sample])
        self.sb3_model.logger.record("train/explained_variance", float(explained))
        return self.finish_update({name: fmean(history) for name, history in terms.items()})

    def _loss_inputs(self, collector: Collector, rows: Integers, values: Floats) -> LossInputs:
        """The advantages, by GAE (Schulman and others, 2016) or both actions, and all else that is fixed."""
        buffer = collector.buffer
        settings = self.settings
        if self._plays_both_actions:
            advantages, returns = both_action_targets(collector, rows, self.backend.values_at, settings)
        else:
            advantages, returns = buffer.gae(values, settings.shaping, settings.gamma, settings.gae_lambda)
            if settings.normalize_advantage:
                advantages = standardised(advantages, rows)
        inputs = LossInputs(
            masks=buffer.masks,
            actions=buffer.actions,
            old_log_probs=safe_log(buffer.probabilities),
            advantages=advantages,
            old_values=values,
            returns=returns,
        )
        if self.magnet is not None:
            memory = [buffer.memory.copy()] if self.magnet.seat_memory else []  # which it would change
            probabilities = self.magnet.probabilities(buffer.observations, buffer.masks, *memory)
            inputs = inputs._replace(magnet_log_probs=safe_log(probabilities))
        if self.policy.predicts and collector.steps > self.config.ppo.predict_after * self.config.steps:
            inputs = inputs._replace(prediction_targets=prediction_targets(buffer, self.policy.predicts))
        return inputs

    def _minibatches(self, epochs: Iterator[list[PackedRows]]) -> Iterator[PackedRows]:
        """Those of one epoch after another. It counts the epochs that are begun."""
        for minibatches in epochs:
            self.epochs_done += 1
            yield from minibatches
