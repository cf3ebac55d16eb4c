"""JSON Schemas of the views, made from the models that check them."""

from typing import Any

from pydantic import BaseModel

from trevite.envs.engine.events import Json
from trevite.envs.engine.game import Game

DIALECT = "https://json-schema.org/draft/2020-12/schema"
BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


def view_schema(game: Game) -> Json:
    """The shape of a view. It cannot say which views are possible, such as that no card is seen twice."""
    schema: Json = schema_of(game.view) | {
        "title": f"{game.title} view",
        "description": "What one player knows now.",
    }
    fields = schema["properties"]
    fields["game"] = {"type": "string", "enum": [game.name, game.id]}
    fields["rules"]["anyOf"] = [schema_of(game.rules), {"type": "null"}]
    return schema


def schema_of(model: type[BaseModel]) -> Json:
    """A model's schema, without the titles that only repeat each field's name."""
    schema: Json = _standard_bounds(model.model_json_schema())
    for field in schema["properties"].values():
        field.pop("title", None)
    return schema


def _standard_bounds(part: Any) -> Any:
    """Pydantic leaves a bound that follows a validator under its own name, which no other tool reads."""
    if isinstance(part, dict):
        return {BOUNDS.get(key, key): _standard_bounds(value) for key, value in part.items()}
    return [_standard_bounds(each) for each in part] if isinstance(part, list) else part
