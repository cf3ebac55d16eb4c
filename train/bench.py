"""How fast training runs."""

import tempfile
from pathlib import Path

from trevite.arena.bench import Trial, sized_to_time
from trevite.envs.engine.game import Game
from trevite.train import train

MIN_STEPS = 50_000


def training_trial(game: Game, players: int) -> Trial:
    """Decisions a second of the game's shipped config on one thread, updates included."""

    def learn(steps: int) -> float:
        overrides = {"players": players, "steps": steps, "threads": 1, "evaluation.against": []}
        with tempfile.TemporaryDirectory() as folder:
            return train(game.name, Path(folder, "run"), overrides=overrides, progress=False).steps_per_second

    return sized_to_time(learn, MIN_STEPS)
