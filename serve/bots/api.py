"""The bot over HTTP."""

import asyncio
from collections.abc import Mapping, Sequence

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline

import trevite
from trevite.agents.base import Agent
from trevite.common.errors import InputError
from trevite.envs.spec import Spec
from trevite.envs.views import read_view
from trevite.serve.bots.access import allow_origins, token_checks
from trevite.serve.bots.examples import games_served, move_examples, reaction_examples
from trevite.serve.bots.openapi import (
    NO_TOKEN,
    REFUSALS,
    Health,
    Move,
    Reaction,
    Served,
    move_body,
    reaction_body,
)
from trevite.serve.bots.protocol import Ask, Exchange, ask_move, ask_reaction
from trevite.serve.positions import first_position
from trevite.serve.web import UNUSABLE, json_body, refuse_as_json

GONE = 499  # nobody reads it


def bot_app(agents: Mapping[str, Agent], *, token: str | None = None, origins: Sequence[str] = ()) -> FastAPI:
    """Serves `agents` and no others. The first answers the requests that name none."""
    if not agents:
        raise InputError("name at least one agent to serve")
    app = FastAPIOffline(
        redoc_url=None,
        title="trevite bot",
        version=trevite.__version__,
        description="Describe a position in the game's own words, and get a move.",
    )
    refuse_as_json(app, {})
    allow_origins(app, origins)
    guarded = token_checks(token)

    # Agents run on the event loop, one question at a time, so none of them need be safe for threads.
    async def respond(request: Request, ask: Ask) -> JSONResponse:
        exchange = Exchange(await json_body(request), agents, ask)
        for _ in exchange.steps():
            await asyncio.sleep(0)  # a long list must not hold up other clients
            if await request.is_disconnected():
                return JSONResponse({"error": "the client has gone"}, GONE)
        return JSONResponse(exchange.reply, UNUSABLE if exchange.refused else 200)

    _warm_up(agents)

    @app.post(
        "/v1/move",
        response_model=Move | list[Move],
        responses=REFUSALS,
        dependencies=guarded,
        openapi_extra=move_body(move_examples(agents)),
    )
    async def move(request: Request) -> JSONResponse:
        """A move for a view, or a list of moves for a list of views."""
        return await respond(request, ask_move)

    @app.post(
        "/v1/react",
        response_model=Reaction | list[Reaction],
        responses=REFUSALS,
        dependencies=guarded,
        openapi_extra=reaction_body(reaction_examples(agents)),
    )
    async def react(request: Request) -> JSONResponse:
        """In Manaccia, when the agent slaps a card, if it does."""
        return await respond(request, ask_reaction)

    @app.get("/v1/agents", responses=NO_TOKEN, dependencies=guarded)
    async def served_agents() -> list[Served]:
        """The agents named at start-up. The first is the default."""
        return [_describe(name, agent) for name, agent in agents.items()]

    @app.get("/health")
    async def health() -> Health:
        """Needs no token."""
        return Health(status="ok", version=trevite.__version__)

    @app.get("/", include_in_schema=False)
    async def front_page() -> RedirectResponse:
        return RedirectResponse("docs")

    return app


def _warm_up(agents: Mapping[str, Agent]) -> None:
    """Compile or load now what the first request would wait for, with every other client behind it."""
    for game in games_served(agents):
        read_view(first_position(Spec.of(game.id)).view).observe()
    for agent in agents.values():
        if agent.spec and agent.built_in:  # any other might count its calls, or charge for them
            position = first_position(agent.spec)
            agent.move(position.view, seed=0, events=position.events)


def _describe(name: str, agent: Agent) -> Served:
    if agent.spec is None:
        return Served(name=name, agent=agent.name, game=None, players=None)
    return Served(name=name, agent=agent.name, game=agent.spec.game.name, players=agent.spec.players)
