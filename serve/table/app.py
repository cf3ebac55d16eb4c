"""The table's web app: the page, and the routes that it calls.

The rules run only here, so the page never holds a hidden card. A replay holds the seed, which gives away
every card, so it is refused until the game is over. A request that the page sends twice is played once.
Requests from another site's page or under another host name are refused, and none can name a file or code.
"""

import contextlib
import functools
import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

import trevite
from trevite.common.errors import FieldError, InputError
from trevite.common.types import Json
from trevite.common.validation import Real, StrictModel, Whole, parse
from trevite.envs.drawing.cards import pack_sheet
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.drawing.words import king_rank
from trevite.envs.replay import FORMAT, Replay, read_replay
from trevite.serve.faults import blaming
from trevite.serve.limits import NotJson, RequestTooLarge
from trevite.serve.schemas import schema_of
from trevite.serve.table.coach import advice
from trevite.serve.table.jobs import BackgroundJob, Progress
from trevite.serve.table.lobby import Lobby, LobbyFull, NoSuchTable
from trevite.serve.table.menu import Menu, NewGame
from trevite.serve.table.session import PERSON, Match, Outdated, ReplaySession, Session, Update
from trevite.serve.table.values import chances, why_no_values
from trevite.serve.web import json_body, refuse_as_json

STATIC = Path(__file__).with_name("static")
OWN_HOSTS = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
MAX_SLAP_MS = 60_000
Body = Annotated[object, Depends(json_body)]
After = Annotated[int | None, Query(description="The number of the last update that this tab has seen.")]
Tab = Annotated[str, Header(max_length=100, description="A name that the page draws each time it loads.")]


class Answer(StrictModel):
    """The person's move. For an open card in Manaccia, `slap_ms`, or nothing to let it pass."""

    action: Whole | None = None
    slap_ms: Annotated[Real, Field(ge=0, le=MAX_SLAP_MS)] | None = None


def table_app(menu: Menu, replay: Replay | None = None, lobby: Lobby | None = None) -> FastAPI:
    """The page and its routes. With `replay`, the page opens on it."""
    lobby = lobby or Lobby()
    app = FastAPI(title="trevite table", version=trevite.__version__, docs_url=None, redoc_url=None)
    refuse_as_json(app, {NoSuchTable: 404, Outdated: 409, LobbyFull: 429})
    app.middleware("http")(_only_own_page)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=OWN_HOSTS)
    _add_files(app)
    _add_opening_routes(app, lobby, menu, replay)
    _add_playing_routes(app, lobby)
    _add_advising_routes(app, lobby)
    return app


def _add_files(app: FastAPI) -> None:
    for suffix, media_type in TYPES.items():  # Windows' registry may say otherwise, and browsers are strict
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/packs/{faces}/{king}", include_in_schema=False)
    def pack(faces: Literal["italian", "french"], king: Annotated[int, Field(ge=10, le=13)]) -> Response:
        return Response(pack_sheet(faces, king), media_type="image/webp")


def _add_opening_routes(app: FastAPI, lobby: Lobby, menu: Menu, replay: Replay | None) -> None:
    """The routes by which a tab comes to a table, and leaves it."""

    def opened(session: Session, tab: str) -> Json:
        return {"key": lobby.open(session, tab), **_describe(session)}

    @app.get("/api/menu")
    def describe_menu() -> Json:
        return menu.describe() | {"has_replay": replay is not None}

    @app.post("/api/tables", openapi_extra=_takes(NewGame))
    def open_table(body: Body, tab: Tab = "") -> Json:
        return opened(menu.deal(parse(NewGame, body)), tab)

    @app.post("/api/replays", openapi_extra=_takes(Replay))
    def open_sent_replay(sent: Annotated[Replay, Depends(_replay_sent)], tab: Tab = "") -> Json:
        return opened(ReplaySession(sent), tab)

    @app.post("/api/replays/given")
    def open_given_replay(tab: Tab = "") -> Json:
        if replay is None:
            raise NoSuchTable("no replay was given at start-up")
        return opened(ReplaySession(replay), tab)

    @app.post("/api/tables/{key}/watch")
    def watch_replay(key: str, tab: Tab = "") -> Json:
        with lobby.visit(key, tab) as session:
            rerun = ReplaySession(_finished_replay(session), session.bot)
            rerun.coaching = session.coaching
        return opened(rerun, tab)

    @app.get("/api/tables/{key}")
    def come_back(key: str, tab: Tab = "") -> Json:
        with lobby.visit(key, tab) as session:
            session.check_alive()
            return {"key": key, **_describe(session), "log": list(session.log), "update": session.last}

    @app.post("/api/tables/{key}/leave", status_code=204)
    def leave(key: str, tab: Tab = "") -> None:
        lobby.leave(key, tab)


def _add_playing_routes(app: FastAPI, lobby: Lobby) -> None:
    """The routes that move a game on, each of which answers with an `Update`, and the one that saves it."""

    def play(key: str, after: int | None, tab: str, go_on: Callable[[Session], Update]) -> Json:
        with lobby.visit(key, tab) as session:
            return vars(session.update_after(after, tab, lambda: go_on(session)))

    @app.post("/api/tables/{key}/advance")
    def advance(key: str, after: After = None, tab: Tab = "") -> Json:
        return play(key, after, tab, Session.advance)

    @app.post("/api/tables/{key}/answer", openapi_extra=_takes(Answer))
    def answer(key: str, body: Body, after: After = None, tab: Tab = "") -> Json:
        given = parse(Answer, body)
        return play(key, after, tab, lambda session: _match(session).answer(given.action, given.slap_ms))

    @app.post("/api/tables/{key}/skip")
    def skip(key: str, after: After = None, tab: Tab = "") -> Json:
        return play(key, after, tab, lambda session: _match(session).skip())

    @app.get("/api/tables/{key}/replay")
    def save_replay(key: str, tab: Tab = "") -> Json:
        with lobby.visit(key, tab) as session:
            return _finished_replay(session).model_dump(mode="json", exclude_none=True)


def _add_advising_routes(app: FastAPI, lobby: Lobby) -> None:
    """The routes that value moves. Each starts a job, and answers with its progress until it is done."""

    def start(session: Session, work: Callable[[Progress], Json]) -> BackgroundJob[Json]:
        bot = session.bot

        def guarded(progress: Progress) -> Json:
            # The game waits only for an agent that cannot be asked on two threads at once.
            turn = contextlib.nullcontext() if bot is None or bot.thread_safe else session.agent_lock
            with turn, blaming(bot.name if bot else "the coach"):
                return work(progress)

        return BackgroundJob(guarded)

    @app.get("/api/tables/{key}/chances")
    def ask_chances(key: str, tab: Tab = "") -> Json:
        with lobby.visit(key, tab) as session:
            match = _match(session)
            prompt = match.last.prompt
            spec = match.live.spec
            if prompt is None or why_no_values(spec):
                return {"text": ""}
            if match.valuing is None:
                view = match.live.view(PERSON)
                match.valuing = start(
                    match, lambda _: {"text": chances(match.bot, spec, view, prompt.choices)}
                )
            job = match.valuing
        return job.poll()

    @app.get("/api/tables/{key}/coach")
    def ask_coach(key: str, tab: Tab = "") -> Json:
        with lobby.visit(key, tab) as session:
            if session.coaching is None:
                session.coaching = start(
                    session, functools.partial(advice, _finished_replay(session), session.bot)
                )
            job = session.coaching
        return job.poll()


def _finished_replay(session: Session) -> Replay:
    if isinstance(session, Match) and not session.over:
        raise InputError("a replay gives away every card, so it waits until the game is over")
    return session.record()


async def _only_own_page(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    """Other sites in the same browser can reach this machine too."""
    if request.headers.get("origin") not in (None, f"http://{request.headers['host']}"):
        return JSONResponse({"error": "the table answers only its own page, on 127.0.0.1"}, 403)
    response = await respond(request)
    response.headers.update(HEADERS)
    return response


async def _replay_sent(request: Request) -> Replay:
    """The person chose a file, and is told what is wrong with it as a file."""
    try:
        body = await json_body(request)
    except RequestTooLarge:
        raise InputError(
            "this file is over 1 MB. If it is a replay, open it with trevite play --replay"
        ) from None
    except NotJson:
        body = None
    return await run_in_threadpool(_replay_in, body)


def _replay_in(body: object) -> Replay:
    if not isinstance(body, dict) or not {"format", "game", "actions"} <= body.keys():
        raise InputError("this file is not a replay, or has been cut short")
    if isinstance(body["format"], int) and body["format"] > FORMAT:
        raise InputError("this replay was saved by a newer trevite: update yours to open it")
    try:
        return read_replay(body)
    except FieldError:
        raise InputError(
            "this replay has been damaged or edited, so its game cannot be played back"
        ) from None


def _match(session: Session) -> Match:
    if not isinstance(session, Match):
        raise InputError("this table shows a replay, which can only be advanced")
    return session


def _describe(session: Session) -> Json:
    """What stays the same throughout a game."""
    stage = session.stage
    spec = session.live.spec
    aim, *rules = rules_of(spec)
    return {
        "game": spec.game.name,
        "title": spec.game.title,
        "rules": [f"Your coins are your lives. {aim}" if stage.unit == "lives" else aim, *rules],
        "has_decisions": spec.game.has_decisions,
        "has_chances": why_no_values(spec) is None,
        "can_warm_up": session.bot is not None and session.bot.thread_safe,
        "real_time": spec.game.simultaneous,
        "notice": session.notice if isinstance(session, Match) else "",
        "clockwise": stage.clockwise,
        "faces": spec.rules.faces,
        "king": king_rank(spec),
        "names": stage.names,
        "person": stage.you,
        "length": session.length if isinstance(session, ReplaySession) else None,
        "adviser": session.adviser.name if isinstance(session, Match) else None,
    }


def _takes(model: type[BaseModel]) -> Json:
    """A route's body in OpenAPI. The routes read their own, within the limits, so FastAPI cannot tell."""
    schema = schema_of(model)
    nested = schema.pop("$defs", {})
    for field in schema["properties"].values():
        field.update(nested.get(field.pop("$ref", "").rpartition("/")[2], {}))
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
