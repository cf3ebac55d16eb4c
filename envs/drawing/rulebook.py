"""A game's rules and options, in words for somebody who has never played it."""

import re

from trevite.common.types import Json
from trevite.envs.drawing import words
from trevite.envs.drawing.artists import stage_for
from trevite.envs.engine.game import Game
from trevite.envs.live import LiveTable
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

# A label and a line for each option that several games have.
COMMON = {
    "lives": ("Lives each", "How many lives each player starts with."),
    "faces": ("Cards", "Only the pictures change."),
    "max_steps": ("Longest game", "After so many moves, those still in share the result."),
}
SHOWN_LAST = "faces", "max_steps"
HOUSE_RULES_HOLD = "Where a house rule differs from the usual rules, which follow, the house rule holds."


def options_of(game: Game) -> list[Json]:
    """The fields of a set-up form: the game's own options first, and those that every game has last."""
    schemas = game.rules.model_json_schema()["properties"]
    names = [name for name in schemas if name not in SHOWN_LAST]
    return [_option(game, name, schemas[name]) for name in (*names, *SHOWN_LAST)]


def _option(game: Game, name: str, schema: Json) -> Json:
    """One field, from the option's JSON Schema. An option of several types has no choices and no range."""
    stage = stage_for(game)
    types = [
        alternative for alternative in schema.get("anyOf", [schema]) if alternative.get("type") != "null"
    ]
    only_type = types[0] if len(types) == 1 else {}
    described = {**COMMON, **stage.options}.get(name)
    label, about = described or (_spoken(name).capitalize(), schema.get("description", ""))
    values = (True, False) if only_type.get("type") == "boolean" else only_type.get("enum", ())
    is_integer = only_type.get("type") == "integer"
    return {
        "name": name,
        "label": label,
        "about": about,
        "default": None if name in stage.usual_rules(DEFAULT_PLAYERS) else schema.get("default"),
        "choices": [[value, _spoken(value)] for value in values],
        "range": [only_type.get("minimum"), only_type.get("maximum")] if is_integer else None,
    }


def _spoken(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = str(value).replace("_", " ")
    return text.capitalize() if text in ("italian", "french") else text


def in_words(message: str, game: Game) -> str:
    """`message`, with each "ties=all_lose" in it as the set-up form shows that option."""
    labels = {option["name"]: option["label"] for option in options_of(game)}

    def as_shown(setting: re.Match[str]) -> str:
        booleans = {"True": True, "False": False}
        values = [_spoken(booleans.get(value, value)) for value in setting["values"].split(" or ")]
        return f'"{labels[setting["name"]]}: {" or ".join(values)}"'

    name = "|".join(map(re.escape, labels))
    value = r"(?:\[[^]]*]|[\w.]*\w)"
    return re.sub(rf"\b(?P<name>{name})=(?P<values>{value}(?: or {value})*)", as_shown, message)


def rules_of(spec: Spec) -> list[str]:
    """Paragraphs: the aim, any house rules, the play, the cards' values, and each unusual option."""
    stage = stage_for(spec.game)(LiveTable(spec).reset(0), None)
    paragraphs = [f"The last player with {stage.unit} {'wins' if spec.game.last_wins else 'loses'}."]
    paragraphs += _house_rules(spec)
    if spec.game.house_rules and stage.how_to_play:
        paragraphs.append(HOUSE_RULES_HOLD)
    paragraphs += stage.explain().splitlines()
    paragraphs.append(_card_values(spec))
    usual = stage.usual_rules(spec.players)
    for option, value in _changed_options(spec):
        if value != usual.get(option["name"]):
            paragraphs.append(f"{option['label']}: {_spoken(value)}. {option['about']}")
    return [stage.retell(paragraph) for paragraph in paragraphs]


def rules_in_brief(spec: Spec) -> str:
    """The game's name, and all that sets this table apart from the standard rules.

    The lives at the start are left out, since a position shows those that are left.
    """
    sentences = [f"{spec.game.title}.", *_house_rules(spec)]
    for option, value in _changed_options(spec):
        if option["name"] != "lives":
            sentences.append(f"{option['label']}: {_spoken(value)}.")
    return " ".join(sentences)


def _house_rules(spec: Spec) -> list[str]:
    return [f"House rule: {text}" for text in spec.game.house_rules]


def _card_values(spec: Spec) -> str:
    king = words.king_rank(spec)
    if spec.rules.faces == "french":
        return f"A counts 1, and J, Q and K count {king - 2}, {king - 1} and {king}."
    return f"The Asso counts 1, the Fante {king - 2}, the Cavallo {king - 1} and the Re {king}."


def _changed_options(spec: Spec) -> list[tuple[Json, object]]:
    """Each option that differs from the standard rules, with its value. The cards' faces change no play."""
    changed = {name: value for name, value in spec.changed_rules.items() if name != "faces"}
    return [
        (option, changed[option["name"]]) for option in options_of(spec.game) if option["name"] in changed
    ]
