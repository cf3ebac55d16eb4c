"""Training by self-play, from a config."""

import importlib
from typing import TYPE_CHECKING

from trevite.arena.lower_bounds import LowerBound
from trevite.train.best_response import learn_best_reply
from trevite.train.dataset import Collector, Decisions, Trajectories
from trevite.train.runs.run import Run, train

if TYPE_CHECKING:
    from trevite.train.algorithm import Algorithm, RunContext
    from trevite.train.networks.policy import PolicyOutputs
    from trevite.train.ppo.algorithm import SelfPlayPPO
    from trevite.train.ppo.batches import Minibatch

__all__ = [
    "Algorithm",
    "Collector",
    "Decisions",
    "LowerBound",
    "Minibatch",
    "PolicyOutputs",
    "Run",
    "RunContext",
    "SelfPlayPPO",
    "Trajectories",
    "learn_best_reply",
    "train",
]

# These import torch, which takes seconds, so they load when they are first used.
_MODULES = {
    "Algorithm": "algorithm",
    "RunContext": "algorithm",
    "SelfPlayPPO": "ppo.algorithm",
    "Minibatch": "ppo.batches",
    "PolicyOutputs": "networks.policy",
}


def __getattr__(name: str) -> type:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    loaded: type = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return loaded


def __dir__() -> list[str]:
    """With the names that have not loaded yet, for completion and for the API reference."""
    return sorted({*globals(), *_MODULES})
