"""The bot over HTTP."""

import asyncio
from collections.abc import Mapping, Sequence

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline

import trevite
from trevite.agents.base import Agent
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.registry import games
from trevite.envs.spec import Spec
from trevite.envs.views import read_view
from trevite.serve.bots.access import allow_origins, token_checks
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
from trevite.serve.bots.protocol import Ask, Questions, ask_move, ask_reaction
from trevite.serve.positions import real_positions
from trevite.serve.web import json_body, refuse_as_json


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
    refuse_as_json(app)
    allow_origins(app, origins)
    guarded = token_checks(token)

    # Agents run on the event loop, one question at a time, so none of them need be safe for threads.
    async def respond(request: Request, ask: Ask) -> JSONResponse:
        questions, answers = Questions(await json_body(request)), []
        for answer in questions.answers(agents, ask):
            answers.append(answer)
            if questions.many:
                await asyncio.sleep(0)  # a long list must not hold up other clients
        return JSONResponse(answers if questions.many else answers[0])

    @app.post(
        "/v1/move",
        response_model=Move | list[Move],
        responses=REFUSALS,
        dependencies=guarded,
        openapi_extra=move_body(_example_views()),
    )
    async def move(request: Request) -> JSONResponse:
        """A move for a view, or a list of moves for a list of views."""
        return await respond(request, ask_move)

    @app.post(
        "/v1/react",
        response_model=Reaction | list[Reaction],
        responses=REFUSALS,
        dependencies=guarded,
        openapi_extra=reaction_body(),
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


def _example_views() -> dict[str, Json]:
    """A view of each game. Reading it back loads the compiled rules before the first request."""
    views = {game.title: next(real_positions(Spec.of(game.id))).view for game in games()}
    for view in views.values():
        read_view(view).observe()
    return views


def _describe(name: str, agent: Agent) -> Served:
    game, players = (agent.spec.game.name, agent.spec.players) if agent.spec else (None, None)
    return Served(name=name, agent=agent.name, game=game, players=players)
