"""JSON Schemas of the views, made from the models that check them."""

from pydantic import BaseModel

from trevite.common.types import Json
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


def schema_of(model: type[BaseModel]) -> Json:
    """A model's schema, without the titles that only repeat each field's name."""
    schema: Json = model.model_json_schema()
    for field in schema["properties"].values():
        field.pop("title", None)
    return schema
