"""Example requests for the OpenAPI page, each of which one of the agents served can answer."""

from collections.abc import Mapping

from trevite.agents.base import Agent
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.engine.game import Game
from trevite.envs.manaccia import GAME as MANACCIA
from trevite.envs.registry import games
from trevite.envs.spec import Spec
from trevite.serve.positions import first_position

MIN_PLAYERS = 2  # the table that `solved` works out soonest


def games_served(agents: Mapping[str, Agent]) -> list[Game]:
    """The games that the agents were loaded for, and all the others if one was loaded for none."""
    named = [agent.spec.game for agent in agents.values() if agent.spec]
    others = games() if len(named) < len(agents) else []
    return list(dict.fromkeys([*named, *others]))


def move_examples(agents: Mapping[str, Agent]) -> Json:
    """By title: a view of each game that is played here, and the same views in a list and in an envelope."""
    by_title: Json = {}
    for game in games_served(agents):
        if request := _first_request(agents, game):
            by_title.setdefault(game.title, request)
    views = list(by_title.values())
    return by_title | {"A list": views, "An envelope": {"id": "request-1", "seed": 1, "views": views}}


def reaction_examples(agents: Mapping[str, Agent]) -> Json:
    """By title: the first card of a game, as a match and as none."""
    request = _first_request(agents, MANACCIA)
    if request is None:
        return {}
    table: Json = {key: request[key] for key in ("agent", "events") if key in request}
    table["players"] = len(request["stacks"])
    if "events" in request:
        stacks = request["stacks"]
        turner = request["turner"]
        if not request["pile"]:  # the count is yet to be spoken
            stacks[turner] -= 1
            said = {"type": "say", "seat": turner, "number": 1}
            turned = {"type": "turn", "seat": turner, "count": 1}
            table["events"] = [*table["events"], said, turned]
        table |= {"seat": request["seat"], "stacks": stacks, "pile": 1, "turner": turner}
    return {"A match": {"card": "1B", "count": 1} | table, "No match": {"card": "10D", "count": 1} | table}


def _first_request(agents: Mapping[str, Agent], game: Game) -> Json | None:
    """The first move of `game`, put to the first agent that plays it, at a table that it covers."""
    default_name = next(iter(agents))
    for name, agent in agents.items():
        spec = agent.spec or Spec.of(game.id, MIN_PLAYERS)
        if spec.game is not game:
            continue
        try:
            seated = agent.for_table(spec)
        except InputError:
            continue
        position = first_position(spec)
        request: Json = {} if name == default_name else {"agent": name}
        request |= position.view
        if seated.needs_events:
            request["events"] = position.events
        return request
    return None
