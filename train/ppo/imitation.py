"""A start from an agent that has no weights to copy."""

import numpy as np
import torch

from trevite.agents.base import Agent
from trevite.common.progress import Count
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.ppo.loss import Coefficients, Rollout
from trevite.train.rollout.collector import RolloutCollector

LEARNING_RATE = 0.01


def learn_from(model: SelfPlayPPO, teacher: Agent, count: Count) -> None:
    """The config's `imitation_steps`, at tables of their own, which note what the teacher reads."""
    config, own = model.config, model.collector
    model.collector = RolloutCollector(config, teacher, allow_code=model.allow_code)
    with model.thread_pool():
        imitate(
            model, teacher, config.imitation_steps, 0.0, config.ppo.batch_size, config.ppo.n_epochs, count
        )
    model.collector, model.magnet = own, model.snapshot()


def imitate(
    model: SelfPlayPPO,
    teacher: Agent,
    decisions: int,
    doubt: float = 0.02,
    minibatch: int = 512,
    epochs: int = 4,
    count: Count = lambda _: None,
) -> None:
    """Fit the actor to what `teacher` does in the learner's seats, by cross-entropy.

    :param doubt: the share of each decision that is spread over the legal moves, so that learning can go on
    """
    cross_entropy = Coefficients(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, barrier_coef=doubt, imitation_coef=1 - doubt)
    collector, buffer = model.collector, model.collector.buffer
    optimizer, rng = torch.optim.Adam(model.policy.parameters()), np.random.default_rng(model.config.seed)
    collector.seat(teacher)
    done = 0
    while done < decisions:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / decisions)
        made = collector.play(min(decisions - done, model.config.ppo.rollout))
        done += made
        count(made)
        passes, zeros = model.passes(optimizer), np.zeros(buffer.size, np.float32)
        played = np.ones_like(buffer["probabilities"])  # there is no advantage for them to weigh
        rollout = Rollout(
            buffer["masks"], buffer["actions"], played, zeros, zeros, zeros, played[:0], played[:0]
        )
        for _ in range(epochs):
            for rows in np.array_split(rng.permutation(buffer.in_order()), 1 + buffer.size // minibatch):
                passes.backward(rows, rollout, cross_entropy, np.inf)
                passes.step()
        passes.finish()
        buffer.latest.fill(-1)  # the teacher's open decisions are not the learner's
        buffer.keep_open()
