"""The loss of PPO and of magnetic mirror descent: the formula, and its gradient as updates work it out."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trevite.agents.kinds.perceptron import ONE, ZERO, below_highest, exp, normalise
from trevite.common.compute.jit import kernel
from trevite.common.compute.matmul import shaped
from trevite.common.compute.primitives import opaque
from trevite.common.types import Doubles, Floats, Integers, Masks

STATISTICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
POLICY_LOSS, VALUE_LOSS, ENTROPY, APPROX_KL, CLIP_FRACTION = range(len(STATISTICS))
TINY = np.float32(1e-30)
LOG_TINY = np.log(TINY)


class Coefficients(NamedTuple):
    clip_range: float
    clip_range_vf: float  # infinite for none
    ent_coef: float
    vf_coef: float
    magnet_coef: float
    proximal_coef: float
    barrier_coef: float = 0.0
    imitation_coef: float = 0.0  # of the log probability of the move that was made


class Rollout(NamedTuple):
    """What the losses need of each decision."""

    masks: Masks
    actions: Integers
    played: Floats  # the probabilities at the time
    advantages: Floats
    values: Floats  # the critic's, before the update
    returns: Floats
    log_magnet: Floats  # with no rows, the loss is PPO's.
    log_played: Floats  # the same: only mirror descent needs them all


def log(probabilities: Floats) -> Floats:
    logs: Floats = np.log(probabilities + TINY)
    return logs


def loss(rollout: Rollout, weights: Coefficients, logits: Tensor, values: Tensor) -> Tensor:
    """For each decision of the rollout. `differentiate` is tested against this."""
    masks, actions, _, advantages, before, returns, log_magnet, _ = map(torch.tensor, rollout)
    log_played = torch.tensor(log(rollout.played))
    logs = logits.masked_fill(masks == 0, -1e9).log_softmax(1)
    policy, ratio = logs.exp(), (logs - log_played).gather(1, actions[:, None])[:, 0].exp()
    if len(log_magnet):
        to_magnet, to_played = ((policy * (logs - other)).sum(1) for other in (log_magnet, log_played))
        gain = ratio * advantages - weights.magnet_coef * to_magnet - weights.proximal_coef * to_played
    else:
        clipped = ratio.clamp(1 - weights.clip_range, 1 + weights.clip_range)
        gain = torch.minimum(ratio * advantages, clipped * advantages)
    gain = gain + weights.imitation_coef * logs.gather(1, actions[:, None])[:, 0]
    entropy = -(policy * logs).sum(1)
    barrier = -(masks * logs).sum(1) / masks.sum(1)  # whose gradient does not vanish where the policy is sure
    error = before + (values - before).clamp(-weights.clip_range_vf, weights.clip_range_vf) - returns
    return -gain - weights.ent_coef * entropy + weights.barrier_coef * barrier + weights.vf_coef * error**2


@kernel
def differentiate(
    rollout: Rollout,
    weights: Coefficients,
    share: float,
    sums: Doubles,
    logits: Floats,
    values: Floats,
    rows: Integers,
    room: Floats,
) -> None:
    """Replace these rows' `logits` and `values` by `share` of the gradient of `loss`; add up `STATISTICS`.

    `room` is flat, and as large as `logits`.
    """
    policy, mirror = shaped(room, len(logits), logits.shape[1]), len(rollout.log_magnet) > 0
    for place in range(np.uint64(len(rows))):
        below_highest(logits[place], rollout.masks[np.uint64(rows[place])])
    for place in range(np.uint64(logits.size)):
        room[place] = exp(logits.flat[place])
    part, ent_coef = np.float32(share), np.float32(weights.ent_coef)
    lowest, highest = np.float32(1 - weights.clip_range), np.float32(1 + weights.clip_range)
    for place in range(np.uint64(len(rows))):
        row, probabilities, costs = np.uint64(rows[place]), policy[place], logits[place]
        log_total = np.log(normalise(probabilities))
        taken, advantage = np.uint64(rollout.actions[row]), rollout.advantages[row]
        ratio = probabilities[taken] / (rollout.played[row, taken] + TINY)
        clipped = min(max(ratio, lowest), highest)
        held = np.float32((not mirror) & ((ratio - clipped) * advantage > 0))
        log_taken = max(costs[taken] - log_total, LOG_TINY)
        imitation = np.float32(weights.imitation_coef)
        slope = ratio * advantage * (ONE - held)  # of the gain, in the log probability taken
        gain, slope = slope + held * clipped * advantage + imitation * log_taken, slope + imitation
        sums[APPROX_KL] += part * (ratio - ONE - np.log(ratio + TINY))
        sums[CLIP_FRACTION] += part * np.float32(ratio != clipped)

        # The entropy and KL terms are the policy's mean of a cost for each action.
        entropy = mean_cost = log_sum = legal = ZERO
        for each in range(np.uint64(len(costs))):
            action = opaque(each)
            own, allowed = max(costs[action] - log_total, LOG_TINY), np.float32(rollout.masks[row, action])
            legal, log_sum, cost = legal + allowed, log_sum + allowed * own, ent_coef * own
            if mirror:
                cost += np.float32(weights.magnet_coef) * (own - rollout.log_magnet[row, action])
                cost += np.float32(weights.proximal_coef) * (own - rollout.log_played[row, action])
            entropy -= probabilities[action] * own
            costs[action], mean_cost = cost, mean_cost + probabilities[action] * cost
        barrier = np.float32(weights.barrier_coef) / legal
        for each in range(np.uint64(len(costs))):
            action = opaque(each)
            pull = barrier * (legal * probabilities[action] - np.float32(rollout.masks[row, action]))
            costs[action] = part * (probabilities[action] * (costs[action] - mean_cost + slope) + pull)
        costs[taken] -= part * slope
        sums[POLICY_LOSS] += part * (mean_cost + ent_coef * entropy - gain - barrier * log_sum)
        sums[ENTROPY] += part * entropy

        moved = np.float64(values[place, 0] - rollout.values[row])
        within = min(max(moved, -weights.clip_range_vf), weights.clip_range_vf)
        error = rollout.values[row] + within - rollout.returns[row]
        values[place, 0] = share * weights.vf_coef * 2 * error * (within == moved)
        sums[VALUE_LOSS] += share * error * error
