"""Hand-written agents. Every game has `random`, and registers its own `casual` and `expert`.

A versioned name never changes its play: a better rule is registered beside it, as `expert-v1`.
"""

from collections.abc import Callable

from trevite.agents.base import Agent
from trevite.agents.kinds.heuristic import Heuristic, Random, certain
from trevite.envs.engine.game import Game
from trevite.envs.registry import parts
from trevite.envs.spec import Spec

__all__ = ["Heuristic", "certain"]

Maker = Callable[[Spec], Agent]


def makers(game: Game) -> dict[str, Maker]:
    """What builds each baseline of `game` for a table, by versioned name."""
    by_name: dict[str, Maker] = {"random-v0": lambda _: Random()}
    for registered in parts(game, "baselines"):
        by_name.update(registered)
    return by_name
