"""Advantages from playing both actions of each decision on the same deal: `ppo.both_actions`.

The search's rollouts play each action to the end of the round, with the same cards and the same random
numbers, and the critic values what follows. The luck of the deal cancels in their difference, as in the vine
estimator of Schulman and others (2015).

With two actions, the policy gradient over both of them is the gradient of p(a) * (Q(a) - Q(b)), whichever of
them is called a. So the action that was played gets the advantage p(a) * (Q(a) - Q(b)), and PPO's usual loss
gives that gradient. The policy then learns about an action that it hardly ever samples.
"""

from collections.abc import Callable

import numpy as np

from trevite.common.types import Floats, Integers
from trevite.envs.engine.layout import FAIR_SHARE, STANDING
from trevite.train.ppo.batches import ABSENT, NetworkInputs
from trevite.train.ppo.hyperparameters import Hyperparameters
from trevite.train.rollout.buffer import Targets
from trevite.train.rollout.collector import RolloutCollector
from trevite.train.rollout.round_ends import round_ends


def both_action_targets(
    collector: RolloutCollector,
    rows: Integers,
    critic: Callable[[NetworkInputs], Floats],
    settings: Hyperparameters,
) -> Targets:
    """The advantages and the critic's targets of `rows`, in the units of `SeatBuffer.gae`."""
    buffer = collector.buffer
    shaping = settings.shaping * (1 if collector.config.spec.game.last_wins else -1)
    ends = round_ends(collector, rows)
    later_values = critic(NetworkInputs(ends.observations, ends.critic_inputs, memory=ABSENT))
    later_values += shaping * ends.observations[:, STANDING]
    later_values *= ends.observations[:, FAIR_SHARE]
    action_values = (ends.outcomes + settings.gamma * ends.goes_on * later_values).reshape(-1, 2)
    action_values /= buffer.observations[rows, FAIR_SHARE, None]

    actions = buffer.actions[rows]
    probabilities = buffer.probabilities[rows, actions]
    played = action_values[np.arange(len(rows)), actions]
    other = action_values[np.arange(len(rows)), 1 - actions]
    advantages = probabilities * (played - other)
    if settings.normalize_advantage:  # taking their mean away would bring the sampling's noise back
        advantages /= np.sqrt(np.mean(advantages**2)) + 1e-8
    expected = probabilities * played + (1 - probabilities) * other

    targets = Targets(*np.zeros((2, buffer.size), np.float32))
    targets.advantages[rows] = advantages
    targets.returns[rows] = expected - shaping * buffer.observations[rows, STANDING]
    return targets
