"""How fast training runs."""

import tempfile
from pathlib import Path

from trevite.arena.bench import Trial, sized_to_time
from trevite.common.types import Json
from trevite.envs.engine.game import Game
from trevite.train import train
from trevite.train.config import load_config

MIN_STEPS = 50_000


def without_evaluation(name: str) -> Json:
    """A shipped config that only trains."""
    return load_config(name).model_dump(mode="json") | {"evaluation": {"against": [], "points": 0}}


def training_trial(game: Game, players: int) -> Trial:
    """Decisions a second of the game's shipped config on one thread, updates included.

    Each decision is played once, as by any PPO, so that rates can be compared.
    """
    config = without_evaluation(game.name)

    def learn(steps: int) -> float:
        overrides = {"players": players, "steps": steps, "threads": 1, "ppo.both_actions": False}
        with tempfile.TemporaryDirectory() as folder:
            return train(config, Path(folder, "run"), overrides=overrides, progress=False).steps_per_second

    return sized_to_time(learn, MIN_STEPS)
