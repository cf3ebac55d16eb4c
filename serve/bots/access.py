"""Who may ask the HTTP bot: the bearer token, and the origins that a browser may call from."""

import re
import secrets
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, params
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from trevite.common.errors import InputError, brief
from trevite.serve.web import is_loopback

TOKEN = re.compile(r"[!-~]+")  # what a header can carry unchanged
ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s]+")


def check_token(host: str, token: str | None) -> None:
    """Refuse to listen beyond this machine without a token."""
    if token is not None and not TOKEN.fullmatch(token):
        raise InputError("the token must be one or more ASCII characters, with no spaces")
    if token is None and not is_loopback(host):
        raise InputError(
            f"others can reach {brief(host)}, so it needs a bearer token: set TREVITE_TOKEN or --token"
        )


def token_checks(token: str | None) -> list[params.Depends]:
    """The dependencies of a route that needs `token`."""
    if token is None:
        return []
    wanted = token.encode()
    bearer = HTTPBearer(auto_error=False)

    async def has_token(given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> None:
        if given is None or not secrets.compare_digest(given.credentials.encode(), wanted):
            problem = "this server needs its token, in the header Authorization: Bearer TOKEN"
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})

    return [Depends(has_token)]


def allow_origins(app: FastAPI, origins: Sequence[str]) -> None:
    """Let pages from `origins` read the answers. With none, browsers let no other page do so."""
    origins = [origin.lower().removesuffix("/") for origin in origins]
    for origin in origins:
        if not ORIGIN.fullmatch(origin):
            raise InputError(
                f"--cors takes * or an origin such as http://localhost:5173, not {brief(origin)}"
            )
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
        )
