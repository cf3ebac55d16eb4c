"""Hand-written agents. Every game has `random`, and registers its own `casual` and `expert`.

A versioned name never changes its play: a better rule is registered beside it, as `expert-v1`.
"""

from collections.abc import Callable, Mapping

from trevite.agents.base import Agent
from trevite.agents.baselines import giardino_fiorito, manaccia, salta_cavallo, stop
from trevite.agents.baselines.heuristic import Heuristic, Random, certain
from trevite.envs.spec import Spec

__all__ = ["Heuristic", "certain", "register"]

Maker = Callable[[Spec], Agent]

_BY_GAME: dict[str, dict[str, Maker]] = {}


def register(game: str, baselines: Mapping[str, Maker]) -> None:
    """Offer a game's baselines by versioned name, as in `{"casual-v0": Casual, "expert-v0": Expert}`."""
    _BY_GAME.setdefault(game, {}).update(baselines)


def makers(game: str) -> dict[str, Maker]:
    """What builds each baseline of `game` for a table, by versioned name."""
    return {"random-v0": lambda _: Random(), **_BY_GAME.get(game, {})}


register("stop", stop.BASELINES)
register("giardino_fiorito", giardino_fiorito.BASELINES)
register("salta_cavallo", salta_cavallo.BASELINES)
register("manaccia", manaccia.BASELINES)
