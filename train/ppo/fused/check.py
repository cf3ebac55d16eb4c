"""The check, made in every run, that the fused backend follows the gradient of the torch loss.

A researcher who edits `../loss.py` must see that edit act. So both backends are tried on a made-up
minibatch that is far off the policy, where clipping and any added KL term or penalty come into play.
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from trevite.common.compute.threads import ThreadPool
from trevite.common.types import Floats, Masks
from trevite.train.networks.policy import SeatPolicy
from trevite.train.ppo.backend import Backend
from trevite.train.ppo.batches import ABSENT, LossInputs, NetworkInputs, PackedRows, safe_log
from trevite.train.ppo.hyperparameters import Hyperparameters

CHUNKS = 48
STEPS = 3
ROWS = CHUNKS * STEPS
TOLERANCE = 2e-5  # relative. Rounding in float32 makes about a twentieth of that


class Trial(NamedTuple):
    network_inputs: NetworkInputs
    loss_inputs: LossInputs
    minibatch: PackedRows


def with_every_term(settings: Hyperparameters) -> Hyperparameters:
    """`settings` with no coefficient at zero, as a schedule or a callback may leave them later."""
    return dataclasses.replace(
        settings,
        clip_range=0.3,
        clip_range_vf=0.8,
        ent_coef=0.4,
        barrier_coef=0.2,
        vf_coef=0.6,
        proximal_coef=0.7,
        magnet_coef=0.5,
    )


def agree(
    fused: Backend, autograd: Backend, policy: SeatPolicy, settings: Hyperparameters, has_magnet: bool
) -> bool:
    """Whether they give the same terms, and the same gradient at the last layers. `policy` is left as it was.

    Deeper gradients follow from those, and would jump where rounding takes a ReLU's input across zero.
    """
    rng = np.random.default_rng(0)
    trial = _random_trial(policy, has_magnet, rng)
    with _random_weights(policy, rng):
        expected_terms, expected_gradients = _results(autograd, policy, settings, trial)
        terms, gradients = _results(fused, policy, settings, trial)
    if terms.keys() != expected_terms.keys():
        return False
    scale = max(map(abs, terms.values()))
    terms_agree = all(abs(terms[name] - expected_terms[name]) <= TOLERANCE * scale for name in terms)
    return terms_agree and all(
        np.linalg.norm(gradient - expected) <= TOLERANCE * np.linalg.norm(gradient)
        for gradient, expected in zip(gradients, expected_gradients, strict=True)
    )


def _results(
    backend: Backend, policy: SeatPolicy, settings: Hyperparameters, trial: Trial
) -> tuple[dict[str, float], list[Floats]]:
    with backend.updating(settings, ThreadPool(1)):
        terms = backend.backward(*trial)
    heads = policy.action_net.weight, policy.value_net.weight
    gradients = [
        np.zeros(head.shape, np.float32) if head.grad is None else head.grad.numpy().copy() for head in heads
    ]
    return terms, gradients


@contextlib.contextmanager
def _random_weights(policy: SeatPolicy, rng: np.random.Generator) -> Iterator[None]:
    """A new policy is nearly uniform and its critic is zero, which would hide many edits."""
    saved = [(parameter, parameter.detach().clone(), parameter.grad) for parameter in policy.parameters()]
    try:
        for parameter in policy.parameters():
            values = (
                rng.standard_normal(tuple(parameter.shape), np.float32) * (1.5 / parameter.shape[-1]) ** 0.5
            )
            parameter.detach().copy_(torch.from_numpy(values))
        yield
    finally:
        for parameter, weights, gradient in saved:
            parameter.detach().copy_(weights)
            parameter.grad = gradient


def _random_trial(policy: SeatPolicy, has_magnet: bool, rng: np.random.Generator) -> Trial:
    def normal(*shape: int) -> Floats:
        return rng.standard_normal((ROWS, *shape), np.float32)

    def log_probs(masks: Masks) -> Floats:
        odds = np.exp(normal(masks.shape[1])) * masks
        return safe_log(odds / odds.sum(axis=1, keepdims=True))

    action_count = policy.action_net.out_features
    actions = rng.integers(action_count, size=ROWS)
    masks = (rng.random((ROWS, action_count)) < 0.8).astype(np.int8)
    masks[np.arange(ROWS), actions] = 1
    network_inputs = NetworkInputs(
        observations=normal(policy.features_dim),
        critic_inputs=normal(policy.state_size),
        memory=np.tanh(normal(policy.memory)),
    )
    loss_inputs = LossInputs(
        masks=masks,
        actions=actions,
        old_log_probs=log_probs(masks),
        advantages=normal() ** 3 / 2,  # with outliers
        old_values=normal(),
        returns=2 * normal(),
        magnet_log_probs=log_probs(masks) if has_magnet else ABSENT,
    )
    return Trial(
        network_inputs,
        loss_inputs,
        PackedRows(np.arange(ROWS), [CHUNKS] * STEPS if policy.memory else [ROWS]),
    )
