"""From a config and a user's `policy_kwargs` to a new policy."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from trevite.agents.imported import import_name
from trevite.common.errors import FieldError, InputError, brief, in_field
from trevite.train.config.settings import NEEDS_ALLOW_CODE, Config
from trevite.train.networks.checks import check_own_parts
from trevite.train.networks.playing import PlayingPolicy
from trevite.train.networks.policy import ACTIVATIONS
from trevite.train.networks.process_state import PrivateInitialisation, torch_threads
from trevite.train.networks.tape import Tape

ADAM_EPSILON = 1e-5  # as in SB3


class OwnPart(NamedTuple):
    """A part of the network that a user may supply, with its names in a config and in `policy_kwargs`."""

    config_class: str
    config_kwargs: str
    policy_class: str
    policy_kwargs: str
    base: type[nn.Module]


EXTRACTOR = OwnPart(
    "extractor",
    "extractor_kwargs",
    "features_extractor_class",
    "features_extractor_kwargs",
    BaseFeaturesExtractor,
)
MEMORY = OwnPart("memory_class", "memory_kwargs", "memory_class", "memory_kwargs", nn.Module)


def policy_options(config: Config, given: Mapping[str, Any], allow_code: bool) -> dict[str, Any]:
    """The keyword arguments of `PlayingPolicy`: those that the config implies, and the `given` ones."""
    network = config.network
    options: dict[str, Any] = {
        "net_arch": list(network.hidden),
        "activation_fn": ACTIVATIONS[network.activation],
        "table": {
            "game": config.game,
            "players": config.spec.players,
            "rules": config.rules,
            "observation": config.observation,
        },
        "variants": config.variants,
        "temperature": config.temperature,
        "seed": config.seed,
    }
    if network.memory:
        options["memory"] = network.memory
    _, critic_columns = config.critic_input
    if critic_columns:
        options["state_size"] = len(critic_columns)
    if config.ppo.predict:
        options["predicts"] = config.columns(config.ppo.predict)
    if "optimizer_class" not in given:
        has_fused_adam = checked_device(config.device).type in ("cpu", "cuda")
        options["optimizer_kwargs"] = {"eps": ADAM_EPSILON, "fused": has_fused_adam}
    for part in EXTRACTOR, MEMORY:
        options |= _named_in_config(config, part, given, allow_code)
    options |= given

    for part in EXTRACTOR, MEMORY:
        part_class = options.get(part.policy_class, part.base)
        if not (isinstance(part_class, type) and issubclass(part_class, part.base)):
            base = f"{part.base.__module__}.{part.base.__name__}"
            raise InputError(f"{part.policy_class} must be a subclass of {base}, not {brief(part_class)}")
    if options.get(MEMORY.policy_kwargs) and MEMORY.policy_class not in options:
        raise InputError("memory_kwargs go with a memory_class, and none is given")
    if network.tape and network.memory and MEMORY.policy_class not in options:
        options |= _tape_options(config, network.tape, options)
    return options


def _named_in_config(
    config: Config, part: OwnPart, given: Mapping[str, Any], allow_code: bool
) -> dict[str, Any]:
    options = {}
    if name := getattr(config.network, part.config_class):
        with in_field("network", part.config_class):
            if part.policy_class in given:
                raise InputError("is also given in policy_kwargs: give it once")
            if not allow_code:
                raise InputError(NEEDS_ALLOW_CODE)
            options[part.policy_class] = import_name(name.removeprefix("py:"))
    if arguments := getattr(config.network, part.config_kwargs):
        options[part.policy_kwargs] = arguments
    return options


def _tape_options(config: Config, feature: str, options: Mapping[str, Any]) -> dict[str, Any]:
    if EXTRACTOR.policy_class in options:
        raise FieldError(("network", "tape"), "stores the observation's features, so it takes no extractor")
    return {
        "memory_class": Tape,
        "memory_kwargs": {"stores": config.columns([feature]), "cells": config.network.memory},
        # Beside a prediction, the policy's gradient is noise that keeps the tape from an exact address.
        "predict_alone": bool(config.ppo.predict),
    }


def build_policy(config: Config, options: Mapping[str, Any]) -> PlayingPolicy:
    """A policy on the config's device. A faulty part of the user's is refused by name, before any play."""
    observation_space = spaces.Box(*config.spec.layout.bounds(config.slots))
    action_space: spaces.Space[Any] = spaces.Discrete(len(config.spec.moves))
    device = checked_device(config.device)
    try:
        # The QR decomposition of orthogonal weights rounds differently on more threads.
        with PrivateInitialisation(config.seed), torch_threads(1):
            policy = PlayingPolicy(observation_space, action_space, config.ppo.learning_rate, **options)
    except Exception as error:  # in the user's code, or from the user's arguments to SB3's
        names = [
            options[part.policy_class].__name__
            for part in (EXTRACTOR, MEMORY)
            if part.policy_class in options
        ]
        problem = error if isinstance(error, InputError) else repr(error)
        raise InputError(
            f"cannot make the network from {' with '.join(names) or 'policy_kwargs'}: {problem}"
        ) from error
    policy.to(device)
    if policy.activation is None:
        check_own_parts(policy, config)
    nn.init.zeros_(policy.value_net.weight)  # so that values start at the shaping potential
    return policy


def checked_device(name: str) -> torch.device:
    """The config's `device`, if a tensor can go there and back."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.zeros(1, device=name)
        probe.cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise FieldError("device", f"PyTorch cannot use {name!r} on this machine; try cpu or auto") from None
    return probe.device
