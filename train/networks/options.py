"""From a config and a user's `policy_kwargs` to the arguments of the policy."""

from collections.abc import Mapping
from typing import Any

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from trevite.agents.imported import import_name
from trevite.common.errors import FieldError, InputError, brief, in_field
from trevite.train.config.settings import Config
from trevite.train.networks.policy import ACTIVATIONS
from trevite.train.networks.tape import Tape

EXTRACTOR, MEMORY = "features_extractor_class", "memory_class"
# The config's keys for a class and for its arguments, and the policy's names for them.
OWN_PARTS = (
    ("extractor", "extractor_kwargs", (EXTRACTOR, "features_extractor_kwargs")),
    ("memory_class", "memory_kwargs", (MEMORY, "memory_kwargs")),
)


def checked_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).cpu().new_zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise FieldError("device", f"PyTorch cannot use {name!r} on this machine; try cpu or auto") from None


def policy_options(
    config: Config, given: Mapping[str, Any], device: torch.device, allow_code: bool
) -> dict[str, Any]:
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
    if columns := config.critic_input[1]:
        options["state_size"] = len(columns)
    if "optimizer_class" not in given:
        options["optimizer_kwargs"] = {"eps": 1e-5, "fused": device.type in ("cpu", "cuda")}
    if config.ppo.predict:
        options["predicts"] = config.columns(config.ppo.predict)
    for key, arguments, (kind, its_arguments) in OWN_PARTS:
        if name := getattr(network, key):
            with in_field("network", key):
                if kind in given:
                    raise InputError("is also given in policy_kwargs: give it once")
                if not allow_code:
                    raise InputError("runs code, which needs --allow-code, or allow_code=True in Python")
                options[kind] = import_name(name.removeprefix("py:"))
        if values := getattr(network, arguments):
            options[its_arguments] = values
    options |= given
    _check_class(options, EXTRACTOR, BaseFeaturesExtractor, "SB3's BaseFeaturesExtractor")
    _check_class(options, MEMORY, nn.Module, "torch.nn.Module")
    if options.get("memory_kwargs") and MEMORY not in options:
        raise InputError("memory_kwargs go with a memory_class, and none is given")
    if network.tape and network.memory and MEMORY not in options:
        if EXTRACTOR in options:
            raise FieldError(
                ("network", "tape"), "stores the observation's features, so it takes no extractor"
            )
        stored = {"stores": config.columns([network.tape]), "cells": network.memory}
        # Beside a prediction, the policy's gradient is noise that keeps the tape from an exact place.
        options |= {MEMORY: Tape, "memory_kwargs": stored, "predict_alone": bool(config.ppo.predict)}
    return options


def _check_class(options: Mapping[str, Any], key: str, base: type, name: str) -> None:
    kind = options.get(key, base)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"{key} must be a subclass of {name}, not {brief(kind)}")
