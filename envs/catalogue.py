"""What each game declares, as JSON: for `trevite games`, and for the tables in the manual."""

from typing import Any

from pydantic import BaseModel

from trevite.common.types import Json
from trevite.envs.engine.game import Game
from trevite.envs.spec import Spec

KINDS = {"boolean": "true or false", "object": "a mapping", "integer": "a whole number", "string": "text"}


def describe(game: Game) -> Json:
    """All that `game` declares: its options, actions, observations, views and events."""
    return {
        "name": game.name,
        "id": game.id,
        "title": game.title,
        "summary": game.summary,
        "players": [2, game.most_players],
        "has_decisions": game.has_decisions,
        "simultaneous": game.simultaneous,
        "last_player": "wins" if game.last_wins else "loses",
        "options": _keys(game.rules),
        "set_up": _keys(game.setup),
        "actions": list(Spec.of(game.id, 2).moves),
        "observation": game.layout.describe(),
        "raw_observation": game.raw.layout.describe() if game.raw else None,
        "recall_observation": game.recall.layout.describe() if game.recall else None,
        "state": game.state.layout.describe() if game.state else None,
        "view": [key for key in _keys(game.view) if key["name"] != "steps" or game.reads_steps],
        "events": [
            {"type": kind.name, "fields": list(kind.fields), "private": kind.private, "meaning": kind.meaning}
            for kind in game.events.kinds
        ],
    }


def _keys(model: type[BaseModel]) -> list[Json]:
    """Each key of a model, with its values, default and meaning."""
    schema = model.model_json_schema()["properties"]
    return [
        {
            "name": name,
            "values": _values(schema[name]),
            "required": field.is_required(),
            "default": schema[name].get("default"),
            "meaning": field.description or "",
        }
        for name, field in model.model_fields.items()
    ]


def _values(schema: dict[str, Any]) -> str:
    """A JSON Schema in a few words."""
    if "anyOf" in schema:
        return " or ".join(_values(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    if "enum" in schema:
        return " / ".join(map(str, schema["enum"]))
    if schema.get("type") == "array":
        return f"list, each {_values(schema['items'])}"
    low = schema.get("minimum")
    high = schema.get("maximum")
    if low is not None and high is not None:
        return f"{low:,.12g} to {high:,.12g}"
    kind = str(schema.get("type", "any"))
    return "a card" if "pattern" in schema else KINDS.get(kind, kind)
