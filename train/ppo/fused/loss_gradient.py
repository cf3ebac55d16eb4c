"""The gradient of `../loss.py` at the logits and the values, derived by hand.

With p = softmax(logits), two rules give all of it:

    d log p[a] / d logits = onehot(a) - p
    d (sum of p * cost) / d logits = p * (cost - sum of p * cost)

The second holds for the entropy and the KL terms, although their costs depend on log p, because
the sum of p * d log p is zero.
"""

import math
from typing import NamedTuple

import numpy as np

from trevite.agents.kinds.perceptron import ONE, ZERO, exp, mask_logits, normalise
from trevite.common.compute.jit import kernel
from trevite.common.compute.matmul import shaped
from trevite.common.compute.primitives import opaque
from trevite.common.types import Doubles, Floats, Integers
from trevite.train.ppo.batches import LossInputs
from trevite.train.ppo.hyperparameters import Hyperparameters

TERMS = (
    "policy_loss",
    "value_loss",
    "entropy",
    "barrier",
    "proximal_kl",
    "magnet_kl",
    "approx_kl",
    "clip_fraction",
)
POLICY_LOSS, VALUE_LOSS, ENTROPY, BARRIER, PROXIMAL_KL, MAGNET_KL, APPROX_KL, CLIP_FRACTION = range(
    len(TERMS)
)
ILLEGAL_LOG_PROB = np.float32(-1e9)


class Coefficients(NamedTuple):
    """The `Hyperparameters` of the loss, as a kernel takes them."""

    clip_range: np.float32
    clip_range_vf: np.float32  # infinite for none
    ent_coef: np.float32
    barrier_coef: np.float32
    vf_coef: np.float32
    proximal_coef: np.float32
    magnet_coef: np.float32

    @classmethod
    def of(cls, settings: Hyperparameters) -> "Coefficients":
        values = (getattr(settings, name) for name in cls._fields)
        return cls(*(np.float32(math.inf if value is None else value) for value in values))


def named_terms(means: list[float], settings: Hyperparameters, has_magnet: bool) -> dict[str, float]:
    """The means of the `TERMS` as `ppo_loss` logs them, with the loss itself."""
    terms = dict(zip(TERMS, means, strict=False))
    terms["loss"] = terms["ppo_loss"] = (
        terms["policy_loss"]
        + settings.proximal_coef * terms["proximal_kl"]
        + settings.magnet_coef * terms["magnet_kl"]
        - settings.ent_coef * terms["entropy"]
        + settings.barrier_coef * terms["barrier"]
        + settings.vf_coef * terms["value_loss"]
    )
    if not has_magnet:
        del terms["proximal_kl"], terms["magnet_kl"]
    if not settings.barrier_coef:
        del terms["barrier"]
    return terms


@kernel
def loss_gradient(
    inputs: LossInputs,
    rows: Integers,
    coefficients: Coefficients,
    row_weight: np.float32,
    logits: Floats,
    values: Floats,
    scratch: Floats,
    terms: Doubles,
) -> None:
    """Replace `logits` (rows, actions) and `values` (rows, 1) by the gradient of the loss at them.

    :param rows: where `inputs` has each of these decisions
    :param row_weight: 1 / the rows of the whole minibatch
    :param scratch: flat, and at least as large as `logits`
    :param terms: these rows' part of the mean of each of the `TERMS` is added to it
    """
    # The softmax begins in loops of its own, so that `exp` runs in vectors.
    for index in range(np.uint64(len(rows))):
        mask_logits(logits[index], inputs.masks[np.uint64(rows[index])])
    for index in range(np.uint64(logits.size)):
        scratch[index] = exp(logits.flat[index])
    odds = shaped(scratch, len(logits), logits.shape[1])

    has_magnet = len(inputs.magnet_log_probs) > 0
    action_count = np.uint64(logits.shape[1])
    for index in range(np.uint64(len(rows))):
        row = np.uint64(rows[index])
        probs = odds[index]
        log_total = np.log(normalise(probs))

        # The surrogate objective, and its derivative in the log probability of the action taken.
        taken = np.uint64(inputs.actions[row])
        advantage = inputs.advantages[row]
        log_ratio = logits[index, taken] - log_total - inputs.old_log_probs[row, taken]
        ratio = np.exp(log_ratio)
        clipped_ratio = min(max(ratio, ONE - coefficients.clip_range), ONE + coefficients.clip_range)
        is_clipped = np.float32((not has_magnet) & ((ratio - clipped_ratio) * advantage > 0))
        surrogate_gradient = (ONE - is_clipped) * ratio * advantage
        surrogate = surrogate_gradient + is_clipped * clipped_ratio * advantage

        # The entropy and the KL terms are each the policy's mean of a cost for each action.
        costs = logits[index]
        mean_cost = entropy = proximal_kl = magnet_kl = legal_log_probs = legal_count = ZERO
        for number in range(action_count):
            action = opaque(number)
            log_prob = max(costs[action] - log_total, ILLEGAL_LOG_PROB)
            cost = coefficients.ent_coef * log_prob
            entropy -= probs[action] * log_prob
            if has_magnet:
                above_old = log_prob - inputs.old_log_probs[row, action]
                above_magnet = log_prob - inputs.magnet_log_probs[row, action]
                cost += coefficients.proximal_coef * above_old + coefficients.magnet_coef * above_magnet
                proximal_kl += probs[action] * above_old
                magnet_kl += probs[action] * above_magnet
            costs[action] = cost
            mean_cost += probs[action] * cost
            is_legal = np.float32(inputs.masks[row, action])
            legal_count += is_legal
            legal_log_probs += is_legal * log_prob

        per_legal_action = ONE / legal_count
        for number in range(action_count):
            action = opaque(number)
            uniform = np.float32(inputs.masks[row, action]) * per_legal_action
            gradient = probs[action] * (costs[action] - mean_cost + surrogate_gradient)
            gradient += coefficients.barrier_coef * (probs[action] - uniform)
            logits[index, action] = row_weight * gradient
        logits[index, taken] -= row_weight * surrogate_gradient

        change = values[index, 0] - inputs.old_values[row]
        clipped_change = min(max(change, -coefficients.clip_range_vf), coefficients.clip_range_vf)
        error = inputs.old_values[row] + clipped_change - inputs.returns[row]
        value_gradient = coefficients.vf_coef * (error + error) * np.float32(change == clipped_change)
        values[index, 0] = row_weight * value_gradient

        terms[POLICY_LOSS] -= row_weight * surrogate
        terms[VALUE_LOSS] += row_weight * error * error
        terms[ENTROPY] += row_weight * entropy
        terms[BARRIER] -= row_weight * legal_log_probs * per_legal_action
        terms[PROXIMAL_KL] += row_weight * proximal_kl
        terms[MAGNET_KL] += row_weight * magnet_kl
        terms[APPROX_KL] += row_weight * (ratio - ONE - log_ratio)
        terms[CLIP_FRACTION] += row_weight * np.float32(ratio != clipped_ratio)
