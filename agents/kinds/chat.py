"""`chat:MODEL?OPTIONS`: a model at an OpenAI-compatible server that the user names. There is no default."""

import json
import os
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import Field, model_validator

from trevite.agents.answers import ModelIdentity, Reply
from trevite.agents.kinds.chat_server import ChatServer, public_address
from trevite.agents.kinds.text import DEFAULT_CALLS, MAX_CALLS, TextAgent
from trevite.common.errors import FieldError, InputError, brief, need_extra
from trevite.common.types import Json
from trevite.common.validation import StrictModel, parse

ADDRESS_VARIABLE = "OPENAI_BASE_URL"
KEY_VARIABLE = "OPENAI_API_KEY"
JSON_OPTIONS = "stop", "chat_template_kwargs", "extra_body"
RESERVED_FIELDS = {"model", "messages", "stream", "n"}  # of a request


class RequestFields(StrictModel):
    """Sent with each call. The server decides what is left out."""

    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    reasoning_effort: str | None = None
    seed: int | None = None
    top_k: int | None = None
    min_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    repetition_penalty: float | None = None
    stop: list[str] | str | None = None
    chat_template_kwargs: Json | None = None
    extra_body: Json | None = None  # any other fields


class ChatOptions(RequestFields):
    """All that may follow the `?`."""

    brief: bool = False
    base_url: str | None = None
    api_key_env: Annotated[str, Field(min_length=1)] | None = None
    concurrency: int = Field(DEFAULT_CALLS, ge=1, le=MAX_CALLS)
    timeout: float = Field(600, gt=0, le=86_400)  # seconds
    retries: int = Field(5, ge=0, le=100)

    @model_validator(mode="after")
    def _check_extra_body(self) -> Self:
        given = RESERVED_FIELDS | (self.model_fields_set & RequestFields.model_fields.keys())
        for field in sorted(given.intersection(self.extra_body or ())):
            raise FieldError(("extra_body", field), "cannot be set here, since the request has it already")
        return self


class ChatAgent(TextAgent):
    """It reads its key from the environment for each call, so no copy or pickle of it holds the key."""

    def __init__(self, model: str, options: ChatOptions) -> None:
        self.model = model
        self.options = options
        super().__init__(self._complete, options.concurrency, _name(model, options), brief=options.brief)

    def model_identity(self) -> ModelIdentity:
        server = self.server()
        return ModelIdentity(
            name=self.name,
            source=public_address(server.address),
            listed=tuple(server.models_called(self.model)),
        )

    def server(self) -> ChatServer:
        """The server that the options and the environment name now."""
        options = self.options
        usual_address = os.environ.get(ADDRESS_VARIABLE, "").strip()
        address = usual_address if options.base_url is None else options.base_url
        _check_address(address, options)
        if options.api_key_env is not None:
            key = os.environ.get(options.api_key_env, "").strip()
            if not key:  # the message must not quote the option, which may be a key given by mistake
                raise InputError(
                    "api_key_env must name an environment variable that is set and holds the key"
                )
        elif address.rstrip("/") == usual_address.rstrip("/"):
            key = os.environ.get(KEY_VARIABLE, "").strip()
        else:
            key = ""  # the usual key belongs to the usual server
        return ChatServer(address, key, options.timeout, options.retries)

    def _complete(self, prompt: str) -> Reply:
        fields = self.options.model_dump(include=set(RequestFields.model_fields), exclude_none=True)
        extra_fields = fields.pop("extra_body", {})
        return self.server().complete(self.model, prompt, fields | extra_fields)


def open_chat(name: str) -> TextAgent:
    """The agent for what follows `chat:`, such as `llama3.2?temperature=0&concurrency=16`."""
    model, _, query = name.strip().partition("?")
    if not model:
        raise InputError("write chat:MODEL, with the server's own name for the model")
    options = parse(ChatOptions, _read_query(query), (f"chat:{model}",))
    need_extra("chat", "openai")
    if options.base_url is not None:
        _check_address(options.base_url, options)
    agent = ChatAgent(model, options)
    agent.server()  # so that a missing address or key is refused before any game
    return agent


def _read_query(query: str) -> Json:
    """The options after the `?`. A mapping is written as JSON, or key by key as in `extra_body.min_p=0.1`."""
    options: Json = {}
    for path, text in parse_qsl(query, keep_blank_values=True):
        *parents, key = path.split(".")
        within = options
        for parent in parents:
            within = within.setdefault(parent, {})
            if not isinstance(within, dict):
                raise InputError(f"the option {brief(parent)} is given twice")
        if key in within:
            raise InputError(f"the option {brief(path)} is given twice")
        is_json = bool(parents) or (key in JSON_OPTIONS and text.startswith(("[", "{")))
        within[key] = _json_or_text(text) if is_json else text
    return options


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text


def _check_address(address: str, options: ChatOptions) -> None:
    setting = ADDRESS_VARIABLE if options.base_url is None else "base_url"
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(
            f"chat: agents need {setting} to be a server's address, such as http://127.0.0.1:8000/v1"
        )
    if options.base_url is not None and (parts.username or parts.password or parts.query):
        raise InputError(
            "base_url is part of the agent's name, so it takes no password and no query. "
            "Put a key in an environment variable, and name that with api_key_env"
        )


def _name(model: str, options: ChatOptions) -> str:
    """The model, with each option that can change its replies."""
    shown = options.model_dump(include={*RequestFields.model_fields, "base_url"}, exclude_none=True)
    for key, value in shown.items():
        if isinstance(value, dict | list):
            shown[key] = json.dumps(value, separators=(",", ":"), sort_keys=True)
    if options.brief:
        shown["brief"] = "true"
    query = urlencode(shown, safe=':/{}[]"')
    return f"chat:{model}?{query}" if query else f"chat:{model}"
