"""The loss that training minimises.

An edit here acts on the next run. The fused backend holds a gradient that was derived from it by hand, and
is used only while this file is as it was then: see `fused/check.py`.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from trevite.train.networks.policy import PolicyOutputs
from trevite.train.ppo.batches import Minibatch
from trevite.train.ppo.hyperparameters import Hyperparameters


def ppo_loss(
    batch: Minibatch, outputs: PolicyOutputs, settings: Hyperparameters, log: Callable[[str, Tensor], None]
) -> Tensor:
    """The loss of PPO (Schulman and others, 2017), or of magnetic mirror descent (Sokota and others, 2023).

    Log probabilities and masks have the shape (rows, actions). Actions, advantages, values and returns have
    the shape (rows,).

    :param batch: what was recorded in play
    :param outputs: what the policy makes of it now
    :param settings: the coefficients, as they stand in this update
    :param log: takes the name and the value of each term, for the run's log
    :return: a scalar, the mean over the rows
    """
    log_probs = outputs.log_probs
    log_ratio = (log_probs - batch.old_log_probs).gather(1, batch.actions[:, None])[:, 0]
    ratio = log_ratio.exp()
    clipped_ratio = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)

    if batch.magnet_log_probs is None:
        # PPO's clipped surrogate objective.
        policy_loss = -torch.minimum(ratio * batch.advantages, clipped_ratio * batch.advantages).mean()
        loss = policy_loss
    else:
        # Mirror descent does not clip. It stays near the policy that played, and near the magnet.
        policy_loss = -(ratio * batch.advantages).mean()
        proximal_kl = kl_divergence(log_probs, batch.old_log_probs)
        magnet_kl = kl_divergence(log_probs, batch.magnet_log_probs)
        loss = policy_loss + settings.proximal_coef * proximal_kl + settings.magnet_coef * magnet_kl
        log("proximal_kl", proximal_kl)
        log("magnet_kl", magnet_kl)
    log("policy_loss", policy_loss)

    entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()
    loss = loss - settings.ent_coef * entropy
    log("entropy", entropy)

    if settings.barrier_coef:
        # Unlike the entropy's, its gradient does not vanish where the policy is sure.
        barrier = log_barrier(log_probs, batch.masks)
        loss = loss + settings.barrier_coef * barrier
        log("barrier", barrier)

    values = outputs.values
    if settings.clip_range_vf is not None:
        change = (values - batch.old_values).clamp(-settings.clip_range_vf, settings.clip_range_vf)
        values = batch.old_values + change
    value_loss = torch.nn.functional.mse_loss(values, batch.returns)
    loss = loss + settings.vf_coef * value_loss
    log("value_loss", value_loss)

    if outputs.predictions is not None and batch.prediction_targets is not None:
        # An auxiliary task for a memory. A target of all zeros is one that is not known.
        is_known = batch.prediction_targets.any(dim=1)
        squared_errors = (outputs.predictions - batch.prediction_targets).square().sum(dim=1)
        prediction_loss = (squared_errors * is_known).mean()
        loss = loss + settings.predict_coef * prediction_loss
        log("prediction_loss", prediction_loss)

    with torch.no_grad():
        log("approx_kl", (ratio - 1 - log_ratio).mean())
        log("clip_fraction", (ratio != clipped_ratio).float().mean())
    log("ppo_loss", loss)
    return loss


def kl_divergence(log_probs: Tensor, other_log_probs: Tensor) -> Tensor:
    """KL(policy || other), in the mean over the rows."""
    return (log_probs.exp() * (log_probs - other_log_probs)).sum(dim=1).mean()


def log_barrier(log_probs: Tensor, masks: Tensor) -> Tensor:
    """The cross-entropy from the uniform policy over the legal actions, in the mean over the rows."""
    return -((masks * log_probs).sum(dim=1) / masks.sum(dim=1)).mean()
