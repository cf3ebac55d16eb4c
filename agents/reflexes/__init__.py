"""Games against the clock, where a move has a moment. Such a game registers its `Reflexes`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trevite.agents.protocol import Policy
from trevite.common.types import Doubles, Floats, Json
from trevite.envs.engine.game import Game
from trevite.envs.registry import all_versions, part


class Reflexes(NamedTuple):
    """What a game against the clock adds to every agent."""

    #: `(probabilities, observations, level)`: make the first, in place, those of a slower player.
    slow_down: Callable[[Doubles, Floats, int], None]
    #: `(agent, question, rng)`: the answer of `Agent.react`.
    delay: Callable[[Any, object, np.random.Generator], int | None]
    #: `(agent, question, rng, events and memory)`: the answer of `Agent.reaction`.
    reaction: Callable[[Any, object, np.random.Generator, Json], Json]


@functools.lru_cache(maxsize=64)
def reflexes_of(game: Game) -> Reflexes | None:
    """Those of `game`, or of the game that it was made from, whose observations it still has."""
    relatives = [game, *(other for other in all_versions() if other.layout is game.layout)]
    return _first_reflexes(relatives)


def reflexes_for(agent: Policy) -> Reflexes:
    """Those of the agent's own game, or else of the first game that has any."""
    reflexes = reflexes_of(agent.spec.game) if agent.spec else None
    reflexes = reflexes or _first_reflexes(all_versions())
    assert reflexes is not None  # a shipped game has them
    return reflexes


def _first_reflexes(games: list[Game]) -> Reflexes | None:
    return next(filter(None, (part(game, "reflexes") for game in games)), None)
