"""Torch hooks that a callback puts on the policy. They fire in updates, and copies play without them."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import optimizer as optimizer_module
from torch.utils.hooks import RemovableHandle

from trevite.common.errors import InputError
from trevite.common.types import Floats
from trevite.train.networks.policy import SeatPolicy

Part = TypeVar("Part", bound=nn.Module)
# Torch has no public way to list hooks.
MODULE_HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
TENSOR_HOOKS = "_backward_hooks", "_post_accumulate_grad_hooks"
NEVER_CALLED = "policy", "policy.mlp_extractor"


class _AddedHook(NamedTuple):
    module_name: str
    function: object


def _added_hooks(policy: SeatPolicy) -> Iterator[_AddedHook]:
    """Those on its modules, but for any that the network came with, as for `spectral_norm`."""
    if RemovableHandle.next_id == policy.first_added_hook:  # the process has made none since
        return
    for name, module in policy.named_modules(prefix="policy"):
        for kind in MODULE_HOOKS:
            for number, function in getattr(module, kind).items():
                if number >= policy.first_added_hook:
                    yield _AddedHook(name, function)


def has_added_hooks(policy: SeatPolicy) -> bool:
    """Whether a hook waits on its modules, its parameters or its optimiser. A global one counts."""
    if any(getattr(nn.modules.module, f"_global{kind}") for kind in MODULE_HOOKS):
        return True
    if any(getattr(optimizer_module, f"_global_optimizer_{when}_hooks") for when in ("pre", "post")):
        return True
    return RemovableHandle.next_id > policy.first_added_hook and (
        any(_added_hooks(policy))
        or any(getattr(parameter, kind) for parameter in policy.parameters() for kind in TENSOR_HOOKS)
        or any(getattr(policy.optimizer, f"_optimizer_step_{when}_hooks") for when in ("pre", "post"))
    )


def copy_without_hooks(part: Part, policy: SeatPolicy) -> Part:
    """A deep copy of some `part` of the policy, in which the added hooks do nothing."""
    replacements: dict[int, Any] = {id(hook.function): _no_hook for hook in _added_hooks(policy)}
    for module in policy.modules():
        for value in *vars(module).values(), *module.buffers(recurse=False):
            # Torch cannot copy a weight that a parametrization has worked out.
            if isinstance(value, Tensor) and not value.is_leaf:
                replacements[id(value)] = value.detach().clone()
    return copy.deepcopy(part, replacements)


def check_hooks(policy: SeatPolicy, observations: Floats, memory: Floats) -> None:
    """Refuse hooks that would never fire, or that would make updates see other logits than were played."""
    names = list(dict.fromkeys(hook.module_name for hook in _added_hooks(policy)))
    if not names:
        return
    for name in NEVER_CALLED:
        if name in names:
            raise InputError(
                f"a torch hook on {name} would never fire, since only its parts are called: put it on "
                "policy.mlp_extractor.policy_net, policy.action_net or another of those"
            )
    hooked = policy.logits_at(observations, memory)
    unhooked = copy_without_hooks(policy, policy).logits_at(observations, memory)
    if not torch.allclose(hooked, unhooked, equal_nan=True):
        raise InputError(
            f"a torch hook on {' or '.join(names)} changes the policy's output, but games are played without "
            "hooks: make that change in a features extractor"
        )


def _no_hook(*_: object) -> None:
    return
