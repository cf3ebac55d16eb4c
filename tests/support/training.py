"""Configs small enough to train in a test."""

import hashlib

from trevite.agents import baselines
from trevite.train.config import load_config

TINY = {
    "game": "stop",
    "players": 3,
    "steps": 6000,
    "checkpoint_every": 2000,
    "tables": 32,
    "network": {"hidden": [16]},
    "ppo": {"rollout": 1000, "batch_size": 250},
    "evaluation": {"games": 60, "points": 0, "against": ["casual"]},
}


def tiny(**overrides):
    return load_config(TINY, {key.replace("__", "."): value for key, value in overrides.items()})


def weights_hash(network):
    return hashlib.sha256(b"".join(part.tobytes() for layer in network.layers for part in layer)).hexdigest()


def newer_versions(monkeypatch, *names):
    """Ship new versions of built-in agents, as a later release might. They play at random."""
    makers = baselines.makers
    monkeypatch.setattr(
        baselines, "makers", lambda game: makers(game) | dict.fromkeys(names, makers(game)["random-v0"])
    )
