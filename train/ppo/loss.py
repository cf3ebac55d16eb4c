"""The losses of PPO and of magnetic mirror descent, with their gradients at the networks' outputs."""

import math
from typing import Any, NamedTuple

import numpy as np

from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.engine.compiled import kernel, rule

STATISTICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
POLICY_LOSS, VALUE_LOSS, ENTROPY, APPROX_KL, CLIP_FRACTION = range(len(STATISTICS))
TINY = np.float32(1e-30)


class Coefficients(NamedTuple):
    clip_range: float
    clip_range_vf: float  # infinite for none
    ent_coef: float
    vf_coef: float
    magnet_coef: float
    proximal_coef: float


class Rollout(NamedTuple):
    """What the losses need of each decision."""

    masks: Masks
    actions: Integers
    played: Floats  # the probabilities at the time
    advantages: Floats
    values: Floats  # the critic's, before the update
    returns: Floats
    magnet: Floats  # its probabilities. With no rows, the loss is PPO's.


@rule
def _log_softmax(logits: Floats, mask: Masks, probabilities: Floats) -> float:
    """Turn `logits` into log probabilities, write the `probabilities`, and return the entropy."""
    highest, total, entropy = np.float32(-np.inf), np.float32(0), np.float32(0)
    for action in range(len(mask)):
        highest = max(highest, logits[action]) if mask[action] else highest
    for action in range(len(mask)):
        probabilities[action] = math.exp(min(logits[action] - highest, np.float32(0))) * mask[action]
        total += probabilities[action]
    shift = highest + math.log(total)
    for action in range(len(mask)):
        logits[action] -= shift
        probabilities[action] /= total
        entropy -= probabilities[action] * logits[action]
    return entropy  # type: ignore[return-value]


@kernel
def differentiate(
    logits: Floats,
    values: Floats,
    rows: Integers,
    rollout: Any,
    weights: Any,
    share: float,
    scratch: Floats,
    sums: Doubles,
) -> None:
    """Replace `logits` and `values` by the gradient of `share` times the loss, and add up `STATISTICS`.

    The loss is policy loss - ent_coef * entropy + vf_coef * value loss. With the ratio r and the advantage A,
    PPO's policy loss is -min(r A, clip(r) A), and that of mirror descent is
    -r A + magnet_coef * KL(policy, magnet) + proximal_coef * KL(policy, played).
    """
    probabilities, costs, mirror = scratch[0], scratch[1], len(rollout.magnet) > 0
    for place in range(len(rows)):
        row, logs = rows[place], logits[place]
        entropy = _log_softmax(logs, rollout.masks[row], probabilities)
        taken, advantage = rollout.actions[row], rollout.advantages[row]
        ratio = probabilities[taken] / (rollout.played[row, taken] + TINY)
        clipped = min(max(ratio, 1 - weights.clip_range), 1 + weights.clip_range)
        gain = ratio * advantage if mirror else min(ratio * advantage, clipped * advantage)
        slope = gain if gain == ratio * advantage else 0.0  # of the gain, in the log probability taken

        # The entropy and KL terms are the policy's mean of a cost for each action.
        mean_cost = 0.0
        for action in range(len(logs)):
            costs[action] = weights.ent_coef * logs[action]
            if mirror:
                costs[action] += weights.magnet_coef * (
                    logs[action] - math.log(rollout.magnet[row, action] + TINY)
                )
                costs[action] += weights.proximal_coef * (
                    logs[action] - math.log(rollout.played[row, action] + TINY)
                )
            mean_cost += probabilities[action] * costs[action]
        for action in range(len(logs)):
            logs[action] = share * probabilities[action] * (costs[action] - mean_cost + slope)
        logs[taken] -= share * slope

        moved = values[place, 0] - rollout.values[row]
        within = min(max(moved, -weights.clip_range_vf), weights.clip_range_vf)
        error = rollout.values[row] + within - rollout.returns[row]
        values[place, 0] = share * weights.vf_coef * 2 * error * (within == moved)

        sums[POLICY_LOSS] += share * (mean_cost + weights.ent_coef * entropy - gain)
        sums[VALUE_LOSS] += share * error * error
        sums[ENTROPY] += share * entropy
        sums[APPROX_KL] += share * (ratio - 1 - math.log(ratio + TINY))
        sums[CLIP_FRACTION] += share * (ratio != clipped)
