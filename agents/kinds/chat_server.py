"""Calls to an OpenAI-compatible server. Failed calls are tried again. The key is in no reply or message."""

import functools
import ipaddress
import os
import ssl
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from trevite.agents.answers import Reply
from trevite.common.errors import InputError, one_line
from trevite.common.types import Json
from trevite.envs.drawing.replies import is_failed, text_of

if TYPE_CHECKING:
    import openai

NO_KEY = "none"  # the client wants one, and a local server does not
MIN_SECRET_LENGTH = 8  # a shorter key is a stand-in, such as "x", and may well be part of a reply
LISTING_SECONDS = 5
BAD_GATEWAY = 502


@dataclass(frozen=True)
class ChatServer:
    """A server, and how to call it.

    :param timeout: seconds for one try
    :param retries: further tries after a call has failed
    """

    address: str
    key: str = field(repr=False)
    timeout: float
    retries: int

    def complete(self, model: str, prompt: str, fields: Json) -> Reply:
        """The reply to `prompt` as one user message. `fields` go into the request as they are."""
        try:
            response = _client(self, os.getpid()).chat.completions.with_raw_response.create(
                model=model, messages=[{"role": "user", "content": prompt}], extra_body=fields
            )
            reply = _reply_in(response.http_response.json())
        except Exception as error:
            details = getattr(error, "body", None) or error
            problem = one_line(self._without_key(f"{type(error).__name__}: {details}"))
        else:
            is_secret = len(self.key) >= MIN_SECRET_LENGTH
            text = self._without_key(reply.text) if is_secret else reply.text
            return Reply(text, reply.finish_reason, reply.model)
        # Raised out here, so that it does not carry the client's error, which may quote the key.
        raise InputError(f"the call to the server at {public_address(self.address)} failed: {problem}")

    def models_called(self, model: str) -> list[str]:
        """What the server lists under the name `model`, or nothing if it gives no list.

        vLLM lists the weights behind a name as `root`. llama.cpp answers to any name, and lists its file.
        """
        client = _client(self, os.getpid()).with_options(timeout=LISTING_SECONDS, max_retries=0)
        try:
            listed = {
                entry.id: getattr(entry, "root", None) or entry.id for entry in client.models.list().data
            }
        except Exception:
            return []
        if model in listed:
            return [str(listed[model])]
        return [str(weights) for weights in listed.values()] if len(listed) == 1 else []

    def _without_key(self, text: str) -> str:
        return text.replace(self.key, "***") if self.key else text


def public_address(address: str) -> str:
    """`address` without a password or a query, for files and messages."""
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


@functools.lru_cache(maxsize=64)
def _client(server: ChatServer, process_id: int) -> "openai.OpenAI":
    """Each process has its own client, since a forked child would share its parent's connections."""
    import openai

    is_local = _is_this_machine(urlsplit(server.address).hostname or "")
    http_client = openai.DefaultHttpxClient(
        follow_redirects=False,  # to a machine that the user has not named
        trust_env=not is_local,  # a proxy has no business with a local call, or with its key
        verify=ssl.create_default_context() if is_local else True,  # which still heeds SSL_CERT_FILE
        event_hooks={"response": [_mark_failure]},
    )
    return openai.OpenAI(
        base_url=server.address,
        api_key=server.key or NO_KEY,
        timeout=server.timeout,
        max_retries=server.retries,
        http_client=http_client,
    )


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _mark_failure(response: Any) -> None:
    """Gateways report a failed call under HTTP 200. As a 502, the client tries it again like any other."""
    if response.is_success and response.request.method == "POST":
        response.read()
        try:
            _reply_in(response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            response.status_code = BAD_GATEWAY


def _reply_in(completion: Json) -> Reply:
    """The first choice of a chat completion. It raises if the call failed."""
    choice = completion["choices"][0]
    finish_reason = choice.get("finish_reason")
    if completion.get("error") or choice.get("error") or is_failed(finish_reason):
        raise ValueError("the call failed")
    model = completion.get("model")
    return Reply(text_of(choice["message"]), finish_reason, model if isinstance(model, str) else None)
