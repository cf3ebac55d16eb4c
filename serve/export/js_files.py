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
from trevite.envs.engine.game import Game
from trevite.envs.engine.layout import Layout
from trevite.envs.spec import Spec
from trevite.serve.bots.openapi import Move, Reaction
from trevite.serve.bots.protocol import Choice
from trevite.serve.export.bundle import Bundle
from trevite.serve.export.coverage import Coverage, coverage
from trevite.serve.export.js_types import declarations
from trevite.serve.schemas import event_schemas, schema_of, view_schema

FORMAT = 1
SOURCES = Path(__file__).parent / "js"
SHARED = "checks", "random", "seats", "network", "trackers", "memory"  # what every encoder builds on
# The games with an encoder there, and the sources that each needs besides its own.
ENCODED = {"stop-v0": [], "giardino_fiorito-v0": [], "manaccia-v0": ["reflex"]}
JSON_TYPES = {str: "string", int: "integer", dict: "object"}
# The sources are modules that import each other. Joined in one scope, they need neither word.
MODULE_WORDS = re.compile(r"^import [^;]*;\n+|^export ", re.MULTILINE)


def js_files(agent: Agent, spec: Spec) -> Bundle:
    """The module, its declarations and a demo. They cover every table that `agent` does.

    :param spec: the demo's table, and the module's default one
    """
    seated = _exportable(agent, spec)
    about: Json = {
        "format": FORMAT,
        "agent": seated.name,
        "game": spec.game.name,
        "version": spec.game.version,
        "title": spec.game.title,
        "players": spec.players,
        "rules": spec.options,
        "level": agent.level if isinstance(agent, levels.Level) else levels.FULL,
    }
    schemas = _schemas(spec)
    covered = coverage(agent.at_level(levels.FULL), spec)
    module = _module(spec.game, {"about": about} | _checks(spec, schemas) | _play(covered, spec))
    files: dict[str, bytes | str] = {
        "bot.mjs": module,
        "bot.d.mts": _declarations(spec.game, schemas, about),
        "demo.html": _demo_page(spec, module),
    }
    max_players = max(players for variant in covered.variants for players in variant.networks)
    return Bundle(files, about | {"networks": len(covered.networks), "most_players": max_players})


def _exportable(agent: Agent, spec: Spec) -> Agent:
    """The agent that answers views at `spec`, if the module can play for it."""
    if spec.game.id not in ENCODED:
        raise InputError(
            f"{spec.game.title} has no JavaScript encoder; there is one for {', '.join(ENCODED)}"
        )
    seated = agent.for_table(spec).for_views()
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
    return seated


def _reacts(game: Game) -> bool:
    return "reflex" in ENCODED[game.id]


def _module(game: Game, data: Json) -> str:
    exported = "InputError, about, move, react" if _reacts(game) else "InputError, about, move"
    return (
        f"// A bot for {game.title}, exported by trevite {trevite.__version__} under the MIT licence.\n\n"
        f"const DATA = {json.dumps(data, separators=(',', ':'))};\n\n"
        f"{_joined(SOURCES, *SHARED, game.name, 'bot', *ENCODED[game.id])}\n"
        f"export {{ {exported} }};\n"
    )


def _declarations(game: Game, schemas: dict[str, Json], about: Json) -> str:
    unused = () if _reacts(game) else ("TurnedCard", "Reaction")
    types = {name: schema for name, schema in schemas.items() if name not in unused}
    properties = {key: {"type": JSON_TYPES[type(value)]} for key, value in about.items()}
    return declarations(types | {"About": {"properties": properties, "required": list(about)}})


def _demo_page(spec: Spec, module: str) -> str:
    page = (SOURCES / "demo" / "page.html").read_text("utf-8")
    page = page.replace("@SCRIPT@", _joined(SOURCES / "demo", spec.game.name, "table"))
    page = page.replace("@BOT@", base64.b64encode(module.encode()).decode())
    return page.replace("@RULES@", "\n".join(f"<p>{html.escape(text)}</p>" for text in rules_of(spec)))


def _joined(folder: Path, *names: str) -> str:
    return "\n".join(MODULE_WORDS.sub("", (folder / f"{name}.mjs").read_text("utf-8")) for name in names)


def _schemas(spec: Spec) -> dict[str, Json]:
    """By the name of its type in TypeScript."""
    options: Json = schema_of(Choice) | {"description": "The level, the seed, and the seat's past."}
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


def _checks(spec: Spec, schemas: dict[str, Json]) -> Json:
    """What the module refuses by."""
    return {
        "most_players": spec.game.most_players,
        "own_rules": spec.changed_rules,
        "view": schemas["View"],
        "card": schemas["TurnedCard"],
        "rules": schema_of(spec.game.rules),
        "choice": schema_of(Choice),
        "events": event_schemas(spec.game),
        "token": schema_of(MemoryToken),
    }


def _play(covered: Coverage, spec: Spec) -> Json:
    """What the module plays by."""
    observations = dict.fromkeys(network.observes for network in covered.networks)
    return {
        "mistakes": levels.RANDOM_MOVES,
        "readiness": READINESS,
        "layouts": {name: _offsets(spec.observed(name).layout) for name in observations},
        "options_of_play": list(spec.rules.of_play()),
        "variants": [variant._asdict() for variant in covered.variants],
        "networks": [_network(network) for network in covered.networks],
    }


def _offsets(layout: Layout) -> Json:
    return {
        "head": [(feature.name, feature.offset) for feature in layout.head_features],
        "slot": [(feature.name, feature.offset) for feature in layout.slot_features],
        "head_size": layout.head_size,
        "slot_size": layout.slot_size,
    }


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
