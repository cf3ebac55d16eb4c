"""What every HTTP server here shares: bounded bodies, refusals as JSON, and the listening socket."""

import asyncio
import ipaddress
import logging
import socket

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from trevite.common.errors import InputError, brief, whole_number
from trevite.serve.bots.protocol import refusal
from trevite.serve.limits import MAX_BYTES, NotJson, RequestTooLarge, read_json

LOOPBACK = "127.0.0.1"
STATUS: dict[type, int] = {NotJson: 400, RequestTooLarge: 413}
UNUSABLE = 422


async def json_body(request: Request) -> object:
    """The request's JSON. Reading stops at the size limit, whether or not a length was declared."""

    async def read(scope: Scope, receive: Receive, _: Send) -> None:
        request.state.body = await Request(scope, receive).body()

    async def refuse(_: Message) -> None:
        raise RequestTooLarge  # in place of Starlette's own answer, which is not JSON

    try:
        await RequestBodyLimitMiddleware(read, MAX_BYTES)(request.scope, request.receive, refuse)
    except ClientDisconnect:
        raise NotJson("the request was cut short") from None
    return read_json(request.state.body)


def refuse_as_json(app: FastAPI, statuses: dict[type, int]) -> None:
    """Answer every `InputError` and `HTTPException` of `app` with `{"error": ...}`."""

    @app.exception_handler(InputError)
    async def bad_input(_: Request, error: InputError) -> JSONResponse:
        return JSONResponse(refusal(error), (STATUS | statuses).get(type(error), UNUSABLE))

    @app.exception_handler(HTTPException)
    async def bad_request(_: Request, error: HTTPException) -> JSONResponse:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach `host`. No name but `localhost` is trusted to stay so."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, on any free port if `port` is 0."""
    port = whole_number("--port", port, 0, 65_535)
    address = (LOOPBACK if host == "localhost" else host, port)
    try:
        bound = socket.create_server(address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        problem = getattr(error, "strerror", error)
        raise InputError(f"cannot listen on {brief(host)}, port {port}: {problem}") from None
    # asyncio turns Nagle's delay off only for sockets that name TCP. With it, each answer waits 40 ms.
    return socket.socket(bound.family, bound.type, socket.IPPROTO_TCP, bound.detach())


def url_of(listener: socket.socket) -> str:
    """The address at which a client reaches `listener`."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    """Start it with `.run([listener])`."""
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=3)
    logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
    return uvicorn.Server(config)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """A request that is still open when the server stops is cancelled, which is no fault of anyone's."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
