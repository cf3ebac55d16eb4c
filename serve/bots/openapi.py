"""The OpenAPI description of the bot's requests and answers.

The routes read their own bodies, so that a fault is worded as it is in Python and on standard input.
FastAPI therefore cannot work these out from their signatures.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from trevite.agents.reflexes.manaccia import TurnedCard
from trevite.common.types import Json
from trevite.envs.engine.game import Game
from trevite.envs.manaccia import GAME as MANACCIA
from trevite.envs.registry import games
from trevite.serve.bots.protocol import MAX_QUESTIONS, Choice, Envelope
from trevite.serve.schemas import event_schemas, schema_of, view_schema


class ReplyWithId(BaseModel):
    id: str | float | None = Field(None, description="The request's, if it had one.")


class ReplyWithMemory(ReplyWithId):
    memory: str | None = Field(
        None,
        description="Only from an agent that needs it: send it with this seat's next request in this game.",
    )


class Move(ReplyWithMemory):
    action: int = Field(description="The sampled action.")
    move: str = Field(description="Its name in the game's own words.")
    probabilities: list[float] = Field(description="The chance of each action; 0 for an illegal one.")


class Reaction(ReplyWithMemory):
    slap: bool
    delay_ms: int | None = Field(description="From the card to the slap; null if there is none.")


class Refusal(ReplyWithId):
    error: str
    field: list[str | int] = Field([], description="The path to the fault in the request.")


class Served(BaseModel):
    name: str = Field(description="What a request gives as `agent`.")
    agent: str = Field(description="What results call it, with its version.")
    game: str | None = Field(description="The game that it was loaded for, if any.")
    players: int | None = Field(description="The table size that it was loaded for, if any.")


class Health(BaseModel):
    status: str
    version: str


NO_TOKEN: dict[int | str, dict[str, Any]] = {
    401: {"model": Refusal, "description": "The server has a token, and the request does not."}
}
REFUSALS = NO_TOKEN | {
    400: {"model": Refusal, "description": "The body is not JSON, or is nested too deeply."},
    413: {"model": Refusal, "description": "The body is over 1 MB."},
    422: {"model": Refusal, "description": "The request is impossible, or the agent does not cover it."},
}


def move_body(examples: Mapping[str, object]) -> Json:
    """The request body of `/v1/move`: a view of any game, a list of them, or an envelope."""
    view = {"oneOf": [_with_choice(view_schema(game), game) for game in games()]}
    choice: Json = schema_of(Choice) | {"description": Envelope.__doc__}

    def envelope(key: str, content: Json) -> Json:
        properties = choice["properties"] | {key: content}
        return choice | {"title": f"Envelope with {key}", "properties": properties, "required": [key]}

    views = _list_of(view)
    return _body([view, views, envelope("view", view), envelope("views", views)], examples)


def reaction_body(examples: Mapping[str, object]) -> Json:
    """The request body of `/v1/react`: a card, or a list of them."""
    card = _with_choice(schema_of(TurnedCard), MANACCIA)
    return _body([card, _list_of(card)], examples)


def choice_schema(game: Game) -> Json:
    """The keys that may stand beside a question's own, with the shapes of this game's events."""
    schema = schema_of(Choice)
    schema["properties"]["events"]["anyOf"][0]["items"] = {"anyOf": list(event_schemas(game).values())}
    return schema


def _with_choice(schema: Json, game: Game) -> Json:
    return schema | {"properties": schema["properties"] | choice_schema(game)["properties"]}


def _list_of(schema: Json) -> Json:
    return {"type": "array", "items": schema, "maxItems": MAX_QUESTIONS}


def _body(forms: list[Json], examples: Mapping[str, object]) -> Json:
    content = {
        "schema": {"anyOf": forms},
        "examples": {name: {"value": example} for name, example in examples.items()},
    }
    return {"requestBody": {"required": True, "content": {"application/json": content}}}
