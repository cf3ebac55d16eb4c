"""Example requests for the OpenAPI page, each of which one of the agents served can answer."""

from collections.abc import Mapping
from typing import Any

from trevite.agents.base import Agent
from trevite.agents.reflex import TurnedCard
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.engine.game import Game
from trevite.envs.registry import find, games
from trevite.envs.spec import Spec
from trevite.serve.positions import real_positions

SMALLEST = 2  # players: the table that `solved` works out soonest


def move_examples(agents: Mapping[str, Agent]) -> dict[str, Any]:
    """By title: a view of each game that is played here, and the same views in a list and in an envelope."""
    views: Json = {}
    for game in dict.fromkeys([*(each.spec.game for each in agents.values() if each.spec), *games()]):
        if found := _first_to_play(agents, game):
            choice, spec = found
            views.setdefault(game.title, choice | next(real_positions(spec)).view)
    every = list(views.values())
    return views | {"A list": every, "An envelope": {"id": "request-1", "seed": 1, "views": every}}


def reaction_examples(agents: Mapping[str, Agent]) -> dict[str, Any]:
    found = _first_to_play(agents, find(TurnedCard.model_fields["game"].default))
    if found is None:
        return {}
    choice, spec = found
    table = choice | {"players": spec.players}
    return {"A match": {"card": "3B", "count": 3} | table, "No match": {"card": "10D", "count": 1} | table}


def _first_to_play(agents: Mapping[str, Agent], game: Game) -> tuple[Json, Spec] | None:
    """The keys that choose the first agent to play `game`, and a table that it covers."""
    for place, (name, agent) in enumerate(agents.items()):
        spec = agent.spec or Spec.of(game.id, SMALLEST)
        try:
            agent.for_table(spec)
        except InputError:
            continue
        if spec.game is game:
            return {"agent": name} if place else {}, spec
    return None
