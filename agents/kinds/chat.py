"""`chat:MODEL`: a model at the OpenAI-compatible server that `OPENAI_BASE_URL` names. There is no default."""

import functools
import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode

from pydantic import Field

from trevite.agents.kinds.text import DEFAULT_CALLS, MAX_CALLS, TextAgent
from trevite.common.errors import InputError, brief, need_extra, one_line
from trevite.common.validation import StrictModel, parse

ADDRESS, KEY = "OPENAI_BASE_URL", "OPENAI_API_KEY"
NO_KEY = "none"  # the client wants one, and a local server does not
SHORTEST_SECRET = 8  # a shorter key is a stand-in, such as "x", and may well be part of a reply


class Sampling(StrictModel):
    """Sent with each call. The server decides what is left out."""

    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    reasoning_effort: str | None = None


class Options(Sampling):
    concurrency: int = Field(DEFAULT_CALLS, ge=1, le=MAX_CALLS)
    timeout: float = Field(600, gt=0, le=86_400)  # seconds
    retries: int = Field(5, ge=0, le=100)


@dataclass(frozen=True)
class Chat:
    """It holds no address and no key, so neither goes where a copy of it is sent."""

    model: str
    options: Options

    @property
    def sampling(self) -> dict[str, Any]:
        return self.options.model_dump(include=set(Sampling.model_fields), exclude_none=True)

    def __call__(self, prompt: str) -> str:
        address, key = _address(), os.environ.get(KEY, "").strip()
        try:
            client = _client(address, key or NO_KEY, self.options.timeout, self.options.retries)
            messages = [{"role": "user", "content": prompt}]
            answer = client.chat.completions.create(model=self.model, messages=messages, **self.sampling)
            if not getattr(answer, "choices", None):
                raise ValueError(f"it sent no reply, but {answer!r}")
            reply: str = answer.choices[0].message.content or ""
            return _without(key, reply) if len(key) >= SHORTEST_SECRET else reply
        except Exception as error:
            problem = one_line(
                _without(key, f"{type(error).__name__}: {getattr(error, 'body', None) or error}")
            )
        # Raised out here, so that it does not carry the client's error, which may quote the key.
        raise InputError(f"the call to the server at {ADDRESS} failed: {problem}")


def open_chat(name: str) -> TextAgent:
    """For what follows `chat:`, such as `llama3.2?temperature=0&concurrency=16`."""
    model, _, query = name.strip().partition("?")
    if not model:
        raise InputError("write chat:MODEL, with the server's own name for the model")
    pairs = parse_qsl(query, keep_blank_values=True)
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"an option is given twice in {brief(query)}")
    chat = Chat(model, parse(Options, dict(pairs), (f"chat:{model}",)))
    _address()
    need_extra("chat", "openai")
    shown = f"chat:{model}?{urlencode(chat.sampling)}".removesuffix("?")
    return TextAgent(chat, chat.options.concurrency, shown)


def _address() -> str:
    address = os.environ.get(ADDRESS, "").strip()
    if not address.lower().startswith(("http://", "https://")):
        raise InputError(
            f"chat: agents need {ADDRESS} to be a server's address, such as http://127.0.0.1:8000/v1"
        )
    return address


@functools.lru_cache(maxsize=8)
def _client(address: str, key: str, timeout: float, retries: int) -> Any:
    import openai

    http = openai.DefaultHttpxClient(follow_redirects=False)  # to a machine that the user has not named
    return openai.OpenAI(
        base_url=address, api_key=key, timeout=timeout, max_retries=retries, http_client=http
    )


def _without(key: str, text: str) -> str:
    return text.replace(key, "***") if key else text
