"""JSON Schemas of the views and events, made from the declarations that check them."""

from pydantic import BaseModel

from trevite.common.types import Json
from trevite.envs.engine.events import MAX_FIELD, Reader, _numbers
from trevite.envs.engine.game import Game

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def view_schema(game: Game) -> Json:
    """The shape of a view. It cannot say which views are possible, such as that no card is seen twice."""
    schema: Json = schema_of(game.view) | {
        "title": f"{game.title} view",
        "description": "What one player knows now. Number the seats from 0 in playing order, so that "
        "seat + 1 plays next: numbered the other way round, a view can be possible and get a wrong move.",
    }
    fields = schema["properties"]
    fields["game"] = {"type": "string", "enum": [game.name, game.id]}
    fields["rules"]["anyOf"] = [schema_of(game.rules), {"type": "null"}]
    return schema


def event_schemas(game: Game) -> dict[str, Json]:
    """The shape of each kind of event, by its `type`."""
    return {
        kind.name: {
            "type": "object",
            "description": kind.meaning,
            "properties": {"type": {"enum": [kind.name]}}
            | {name: _values_of(reader) for name, reader in kind.fields.items()},
            "required": ["type", *kind.fields],
            "additionalProperties": False,
        }
        for kind in game.events.kinds
    }


def _values_of(reader: Reader) -> Json:
    """What an event's field can hold: a few named values, or any small number and perhaps null."""
    values = [reader(number) for number in _numbers(reader).values()]
    if len(values) < MAX_FIELD:
        return {"enum": values}
    number = {"type": "integer", "minimum": 0, "maximum": MAX_FIELD}
    return {"anyOf": [number, {"type": "null"}]} if None in values else number


def schema_of(model: type[BaseModel]) -> Json:
    """A model's schema, without the titles that only repeat each field's name."""
    schema: Json = model.model_json_schema()
    for field in schema["properties"].values():
        field.pop("title", None)
    return schema
