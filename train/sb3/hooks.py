"""Torch hooks that a callback puts on the policy. They fire in updates, and copies play without them."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from trevite.common.errors import InputError
from trevite.train.networks.policy import SeatPolicy

Part = TypeVar("Part")
# Torch has no public way to list hooks.
OF_MODULES = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
OF_TENSORS = "_backward_hooks", "_post_accumulate_grad_hooks"


def _added(policy: SeatPolicy) -> Iterator[tuple[str, Any]]:
    """Each with its module's name. Those that the network came with, as for `spectral_norm`, are its own."""
    for name, module in policy.named_modules():
        for kind in OF_MODULES:
            yield from (
                (name, hook) for key, hook in getattr(module, kind).items() if key >= policy.first_hook
            )


def is_hooked(policy: SeatPolicy) -> bool:
    return (
        any(_added(policy))
        or any(getattr(each, kind) for each in policy.parameters() for kind in OF_TENSORS)
        or any(getattr(nn.modules.module, f"_global{kind}") for kind in OF_MODULES)
    )


def copy_of(part: Part, policy: SeatPolicy) -> Part:
    """A copy of some `part` of the policy, without the added hooks."""
    instead: dict[int, Any] = {id(hook): _no_hook for _, hook in _added(policy)}
    for module in policy.modules():  # torch cannot copy a weight that a parametrization has worked out
        held = [each for each in (*vars(module).values(), *module.buffers(False)) if isinstance(each, Tensor)]
        instead |= {id(each): each.detach().clone() for each in held if not each.is_leaf}
    return copy.deepcopy(part, instead)


def check_hooks(policy: SeatPolicy, logits: Callable[[SeatPolicy], Tensor]) -> None:
    """Refuse hooks that would never fire, or that would make updates see other logits than were played."""
    names = list(dict.fromkeys(f"policy.{name}".rstrip(".") for name, _ in _added(policy)))
    for name in {"policy", "policy.mlp_extractor"}.intersection(names):
        raise InputError(
            f"a torch hook on {name} would never fire, since only its parts are called: put it on "
            "policy.mlp_extractor.policy_net, policy.action_net or another of those"
        )
    if names and not torch.allclose(logits(policy), logits(copy_of(policy, policy)), equal_nan=True):
        raise InputError(
            f"a torch hook on {' or '.join(names)} changes the policy's output, but games are played without "
            "hooks: make that change in a features extractor"
        )


def _no_hook(*_: Any) -> None:
    return
