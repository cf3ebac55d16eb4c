"""Behaviour cloning: a start from an agent that has no weights to copy."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trevite.common.progress import Count
from trevite.train.networks.policy import SeatPolicy, masked_log_softmax
from trevite.train.rollout.buffer import SeatBuffer
from trevite.train.rollout.collector import RolloutCollector

LEARNING_RATE = 0.01  # at first. It falls linearly to zero


class Cloning(NamedTuple):
    """How to clone.

    :param decisions: how many of the teacher's to learn from
    :param label_smoothing: the share of each label that is spread over the legal actions. It keeps the
        policy from becoming so sure that it cannot learn on.
    """

    decisions: int
    batch_size: int = 512
    n_epochs: int = 4
    label_smoothing: float = 0.02


def imitate(
    policy: SeatPolicy, collector: RolloutCollector, cloning: Cloning, count: Count = lambda _: None
) -> None:
    """Fit the actor, by cross-entropy, to the actions of the agent that `collector` has seated."""
    actor = nn.Sequential(policy.pi_features_extractor, policy.actor).train()
    optimizer = torch.optim.Adam(actor.parameters(), fused=policy.device.type in ("cpu", "cuda"))
    rng = np.random.default_rng(collector.config.seed)
    buffer = collector.buffer
    done = 0
    while done < cloning.decisions:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / cloning.decisions)
        with collector.thread_pool:
            played = collector.play(min(cloning.decisions - done, collector.config.ppo.rollout))
        observations, masks, labels = _examples(buffer, cloning.label_smoothing, policy.device)
        for _ in range(cloning.n_epochs):
            order = torch.as_tensor(rng.permutation(buffer.all_rows()), device=policy.device)
            for rows in order.tensor_split(1 + buffer.size // cloning.batch_size):
                logits = actor(observations.index_select(0, rows))
                log_probs = masked_log_softmax(logits, masks.index_select(0, rows))
                cross_entropy = -(labels.index_select(0, rows) * log_probs).sum() / len(rows)
                optimizer.zero_grad()
                cross_entropy.backward()
                optimizer.step()
        buffer.clear()
        done += played
        count(played)


def _examples(buffer: SeatBuffer, smoothing: float, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The observations (rows, inputs), and the masks and smoothed labels (rows, actions)."""
    observations = torch.as_tensor(buffer.observations, device=device)
    masks = torch.as_tensor(buffer.masks != 0, device=device)
    taken = nn.functional.one_hot(torch.as_tensor(buffer.actions, device=device), masks.shape[1])
    uniform = masks / masks.sum(dim=1, keepdim=True)
    return observations, masks, (1 - smoothing) * taken + smoothing * uniform
