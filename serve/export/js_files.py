"""An agent as one JavaScript module, with its type declarations and a page to play it on."""

import base64
import html
import json
import re
from pathlib import Path

import numpy as np

import trevite
from trevite.agents.base import Agent
from trevite.agents.bot.token import MemoryToken, checksum
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.perceptron import Layer
from trevite.agents.reflexes.manaccia import READINESS, TurnedCard
from trevite.agents.wrappers import levels
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.engine.layout import Layout
from trevite.envs.spec import Spec
from trevite.serve.bots.openapi import Move, Reaction
from trevite.serve.bots.protocol import Choice
from trevite.serve.export.coverage import coverage
from trevite.serve.export.js_types import declarations
from trevite.serve.schemas import event_schemas, schema_of, view_schema

FORMAT = 1
SOURCES = Path(__file__).parent / "js"
SHARED = "checks", "luck", "seats", "network", "trackers", "memory"  # what every encoder builds on
# The games with an encoder there, and the sources that each needs besides its own.
ENCODED = {"stop-v0": [], "giardino_fiorito-v0": [], "manaccia-v0": ["reflex"]}
# The sources are modules that import each other. Joined in one scope, they need neither word.
MODULE_WORDS = re.compile(r"^import [^;]*;\n+|^export ", re.MULTILINE)


def js_files(agent: Agent, spec: Spec) -> tuple[dict[str, bytes | str], Json]:
    """Three files by name, and a report. They cover every table that `agent` does; `spec` is the default."""
    game = spec.game
    if game.id not in ENCODED:
        raise InputError(f"{game.title} has no JavaScript encoder; there is one for {', '.join(ENCODED)}")
    full, seated = agent.at_level(levels.FULL), agent.for_table(spec).for_views()
    if not isinstance(seated.at_level(levels.FULL), Network):
        raise InputError(
            f"{seated.name} is no perceptron or recurrent network of trevite's, so it has no JavaScript "
            "form. Export pretrained, a run folder or an agent file; trevite serve takes any agent"
        )
    if seated.observes == "recall":
        raise InputError(
            f"{seated.name} reads the recall observation, which the JavaScript module cannot write: "
            "export it as ONNX, or serve it with trevite serve"
        )
    about: Json = {"format": FORMAT, "agent": seated.name, "game": game.name, "version": game.version}
    about |= {"title": game.title, "players": spec.players, "rules": spec.options}
    about["level"] = agent.level if isinstance(agent, levels.Level) else levels.FULL
    schemas, reacts = _schemas(spec), "reflex" in ENCODED[game.id]
    data: Json = {"about": about} | _checks(spec, schemas) | _play(full, spec)
    module = (
        f"// A bot for {game.title}, exported by trevite {trevite.__version__} under the MIT licence.\n\n"
        f"const DATA = {json.dumps(data, separators=(',', ':'))};\n\n"
        + _joined(SOURCES, *SHARED, game.name, "bot", *ENCODED[game.id])
        + f"\nexport {{ InputError, about, move{', react' if reacts else ''} }};\n"
    )
    page = (SOURCES / "demo" / "page.html").read_text("utf-8")
    page = page.replace("@SCRIPT@", _joined(SOURCES / "demo", game.name, "table"))
    page = page.replace("@BOT@", base64.b64encode(module.encode()).decode())
    page = page.replace("@RULES@", "\n".join(f"<p>{html.escape(text)}</p>" for text in rules_of(spec)))
    if not reacts:
        del schemas["TurnedCard"], schemas["Reaction"]
    schemas["About"] = {"properties": {key: _kind(value) for key, value in about.items()}, "required": about}
    files: dict[str, bytes | str] = {"bot.mjs": module, "bot.d.mts": declarations(schemas), "demo.html": page}
    sizes = [players for variant in data["variants"] for players in variant["networks"]]
    return files, about | {"networks": len(data["networks"]), "most_players": max(sizes)}


def _joined(folder: Path, *names: str) -> str:
    return "\n".join(MODULE_WORDS.sub("", (folder / f"{name}.mjs").read_text("utf-8")) for name in names)


def _schemas(spec: Spec) -> dict[str, Json]:
    """By the name of its type in TypeScript."""
    options: Json = schema_of(Choice) | {"description": "How well to answer, by what luck, and knowing what."}
    del options["properties"]["agent"]
    options["properties"]["events"] |= {"anyOf": [{"items": {"type": "GameEvent"}}, {"type": "null"}]}
    view = view_schema(spec.game)
    view["properties"]["game"] = {"type": "string"}
    return {
        "View": view,
        "Options": options,
        "GameEvent": {"anyOf": list(event_schemas(spec.game).values())},
        "Move": schema_of(Move),
        "TurnedCard": schema_of(TurnedCard),
        "Reaction": schema_of(Reaction),
    }


def _kind(value: object) -> Json:
    return {"type": {str: "string", int: "integer", dict: "object"}[type(value)]}


def _checks(spec: Spec, schemas: dict[str, Json]) -> Json:
    """What the module refuses by."""
    choice = schema_of(Choice)
    return {
        "most_players": spec.game.most_players,
        "own_rules": spec.changed_rules,
        "view": schemas["View"],
        "card": schemas["TurnedCard"],
        "rules": schema_of(spec.game.rules),
        "choice": choice,
        "events": event_schemas(spec.game),
        "token": schema_of(MemoryToken),
    }


def _play(agent: Agent, spec: Spec) -> Json:
    networks, variants = coverage(agent, spec)
    return {
        "mistakes": levels.RANDOM_MOVES,
        "readiness": READINESS,
        "layouts": {each.observes: _offsets(spec.observed(each.observes).layout) for each in networks},
        "options_of_play": list(spec.rules.of_play()),
        "variants": variants,
        "networks": list(map(_network, networks)),
    }


def _offsets(layout: Layout) -> Json:
    parts = {"head": layout.head_features, "slot": layout.slot_features}
    offsets = {part: [(each.name, each.offset) for each in features] for part, features in parts.items()}
    return offsets | {"head_size": layout.head_size, "slot_size": layout.slot_size}


def _network(network: Network) -> Json:
    return {
        "checksum": checksum(network),
        "observes": network.observes,
        "slots": network.slots_read,
        "memory": network.seat_memory,
        "activation": network.activation,
        "gru": [_in_base64(layer) for layer in network.gru],
        "layers": [_in_base64(layer) for layer in network.layers],
    }


def _in_base64(layer: Layer) -> list[str]:
    return [base64.b64encode(np.asarray(values, "<f4").tobytes()).decode() for values in layer]
