"""A game's rules and options, in words for somebody who has never played it."""

import re

from trevite.common.types import Json
from trevite.envs.drawing import words
from trevite.envs.drawing.artists import stage_for
from trevite.envs.engine.game import Game
from trevite.envs.live import LiveTable
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

COMMON = {
    "lives": ("Lives each", "How many lives each player starts with."),
    "faces": ("Cards", "Only the pictures change."),
    "max_steps": ("Longest game", "After so many moves, those still in share the result."),
}


def options_of(game: Game) -> list[Json]:
    """The set-up's fields: the game's own first, and those that every game has last."""
    fields, said = game.rules.model_json_schema()["properties"], {**COMMON, **stage_for(game).options}
    usual, options = stage_for(game).usual_rules(DEFAULT_PLAYERS), []
    for name in sorted(fields, key=lambda name: {"faces": 1, "max_steps": 2}.get(name, 0)):
        schema = fields[name]
        kinds = [kind for kind in schema.get("anyOf", [schema]) if kind.get("type") != "null"]
        kind = {} if kinds[1:] else kinds[0]
        label, about = said.get(name) or (_spoken(name).capitalize(), schema.get("description", ""))
        values = (True, False) if kind.get("type") == "boolean" else kind.get("enum", ())
        options.append(
            {"name": name, "label": label, "about": about}
            | {"default": None if name in usual else schema.get("default")}
            | {"choices": [[value, _spoken(value)] for value in values]}
            | {"range": [kind.get("minimum"), kind.get("maximum")] if kind.get("type") == "integer" else None}
        )
    return options


def _spoken(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = str(value).replace("_", " ")
    return text.capitalize() if text in ("italian", "french") else text


def in_words(message: str, game: Game) -> str:
    """`message`, with each "ties=all_lose" in it as the set-up shows that option."""
    labels = {option["name"]: option["label"] for option in options_of(game)}

    def shown(setting: re.Match[str]) -> str:
        values = [
            _spoken({"True": True, "False": False}.get(each, each)) for each in setting[2].split(" or ")
        ]
        return f'"{labels[setting[1]]}: {" or ".join(values)}"'

    value = r"(?:\[[^]]*]|[\w.]*\w)"
    return re.sub(rf"\b({'|'.join(map(re.escape, labels))})=({value}(?: or {value})*)", shown, message)


def rules_of(spec: Spec) -> list[str]:
    """Paragraphs: the aim, any house rules, the play, the cards' values, and each unusual option."""
    live = LiveTable(spec).reset(0)
    stage, king = stage_for(spec.game)(live, None), words.king_rank(spec)
    aim = f"The last player with {stage.unit} {'wins' if spec.game.last_wins else 'loses'}."
    values = f"The Asso counts 1, the Fante {king - 2}, the Cavallo {king - 1} and the Re {king}."
    if spec.rules.faces == "french":
        values = f"A counts 1, and J, Q and K count {king - 2}, {king - 1} and {king}."
    usual = stage.usual_rules(spec.players)
    changed = [
        f"{option['label']}: {_spoken(value)}. {option['about']}"
        for option in options_of(spec.game)
        if (name := option["name"]) != "faces" and name in spec.changed_rules
        if (value := spec.changed_rules[name]) != usual.get(name)
    ]
    house = [f"House rule: {text}" for text in spec.game.house_rules]
    if house and stage.how_to_play:
        house.append("Where a house rule differs from the usual rules, which follow, the house rule holds.")
    return [stage.retell(text) for text in (aim, *house, *stage.explain().splitlines(), values, *changed)]
