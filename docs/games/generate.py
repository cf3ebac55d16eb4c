"""Rewrites the tables of each game's page from the game's own declarations.

Run `python docs/games/generate.py`. With `--pictures` it also draws the pages' pictures again.
"""

import inspect
import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from trevite.arena.recording import record_game
from trevite.common.compute.cache import names_in
from trevite.common.types import Json
from trevite.envs import engine
from trevite.envs.catalogue import describe
from trevite.envs.drawing.artists import scene_of
from trevite.envs.drawing.gif import write_gif
from trevite.envs.drawing.picture import draw_scene
from trevite.envs.drawing.words import listed
from trevite.envs.engine import lives
from trevite.envs.engine.game import Game
from trevite.envs.registry import find

FOLDER = Path(__file__).parent
MARK = "<!-- Below this line, generate.py writes the page from the code. -->\n"
SHIPPED = [find(page.stem) for page in sorted(FOLDER.glob("*.md")) if page.stem != "README"]

# For the keys whose declarations give no description.
MEANINGS = {
    "game": "The game's name.",
    "over": "Whether the game has ended.",
    "dealer": "The dealer's seat.",
    "lives": "Lives by seat.",
    "flower": "The flower in play.",
}

# By picture: the game, the players, the step and the seat that sees it.
PICTURES = {
    "stop": ("stop", 6, 15, 0),
    "giardino_fiorito": ("giardino_fiorito", 5, 14, None),
    "salta_cavallo": ("salta_cavallo", 7, 26, None),
    "manaccia": ("manaccia", 5, 150, None),
    "stop_30": ("stop", 30, 75, None),
}


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def keys(described: list[Json]) -> str:
    def default(key: Json) -> str:
        if key["required"]:
            return "required"
        return "" if key["default"] is None else f"`{json.dumps(key['default'])}`"

    rows = (
        [f"`{key['name']}`", key["values"], default(key), key["meaning"] or MEANINGS[key["name"]]]
        for key in described
    )
    return table(["key", "values", "default", "meaning"], rows)


def features(described: list[Json], first_column: str) -> str:
    def span(feature: Json) -> str:
        first = feature["offset"]
        last = feature["offset"] + feature["size"] - 1
        return f"{first}-{last}" if last > first else str(first)

    rows = (
        [
            span(feature),
            f"`{feature['name']}`",
            f"{feature['low']:g} to {feature['high']:g}",
            feature["meaning"],
        ]
        for feature in described
    )
    return table([first_column, "name", "bounds", "meaning"], rows)


def events(described: list[Json]) -> str:
    rows = (
        [
            f"`{event['type']}`",
            ", ".join(f"`{field}`" for field in event["fields"]),
            "that seat" if event["private"] else "all",
            event["meaning"],
        ]
        for event in described
    )
    return table(["type", "fields", "seen by", "meaning"], rows)


def further(title: str, use: str, layout: Json | None, summary: Json) -> list[str]:
    """A layout's section, which does not repeat the features that lie where the summary has them."""
    if layout is None:
        return []
    head, slot = (sum(feature["size"] for feature in layout[part]) for part in ("head", "slot"))
    parts = [f"## {title}", f"{use}: {head} + {slot} * `slots` values, with slot k at {head} + {slot} * k."]
    for part, column in ("head", "index"), ("slot", "offset"):
        added = [feature for feature in layout[part] if feature not in summary[part]]
        kept = [f"`{feature['name']}`" for feature in layout[part] if feature not in added]
        name = "The head" if part == "head" else "A slot"
        if len(kept) == len(summary[part]):
            parts.append(f"{name} is as in the observation{', and then:' if added else '.'}")
        else:
            parts.append(f"{name} has {f'{listed(kept)} as in the observation, and:' if kept else 'these:'}")
        if added:
            parts.append(features(added, column))
    return parts


def house_rules(game: Game) -> list[str]:
    """The rules that a variant may replace, and the imports with which to write them again."""
    module = inspect.getmodule(game.step)
    namespace = vars(module)
    rules = [value for value in namespace.values() if inspect.getmodule(value) is module and callable(value)]
    used = {name for rule in rules for name in names_in(rule.__code__) if name in namespace}
    used -= {"np", *(rule.__name__ for rule in rules)}
    constants = inspect.getmodule(game.table)
    imports = []
    for source, names in (engine, engine.__all__), (lives, lives.__all__), (constants, vars(constants)):
        imported = sorted(name for name in used if name in names and vars(source)[name] is namespace[name])
        used -= set(imported)
        if imported:
            imports.append([f"`{source.__name__}`", ", ".join(f"`{name}`" for name in imported)])
    assert not used, f"the rules of {game.title} use {used}, which no public module exports"
    if game.allowed not in rules:
        rules.append(game.allowed)
    rows = (
        [f"`{rule.__name__}({', '.join(inspect.signature(rule).parameters)})`", inspect.getdoc(rule)]
        for rule in rules
    )
    return [
        "## Replaceable rules",
        "[`envs.variant`](../new-game.md#house-rules) replaces these by name, and `observe`. They are in\n"
        f"[`{module.__name__}`](../../envs/{game.name}/rules.py), where a replacement may call them.",
        table(["rule", "what it does"], rows),
        "They are written with these names:",
        table(["module", "names"], imports),
    ]


def shared(part: str) -> list[Json]:
    """The options, keys of a view, or events that every game declares alike."""
    first, *others = (describe(game)[part] for game in SHIPPED)
    return [entry for entry in first if all(entry in entries for entries in others)]


def shared_reference() -> str:
    """The generated part of the games' common page."""
    parts = [
        "## Options",
        "An option is a keyword argument of an environment, or `--rule key=value` on the command line. "
        "Every game has these:",
        keys(shared("options")),
        "## View",
        "`env.unwrapped.view(agent)` writes every key of a view. One written by hand needs only the required "
        "keys. Every game has these:",
        keys(shared("view")),
        "## Events",
        "`env.unwrapped.events(agent)` lists what a player has seen. Every game has these:",
        events(shared("events")),
    ]
    return "\n" + "\n\n".join(parts) + "\n"


def reference(game: Game) -> str:
    """The generated part of a game's page, in the order that all the pages share."""
    described = describe(game)
    head = game.layout.head_size
    slot = game.layout.slot_size
    summary = described["observation"]

    def particular(part: str) -> list[Json]:
        common = shared(part)
        return [entry for entry in described[part] if entry not in common]

    parts = [
        "## Options",
        "Besides [those of every game](README.md#options):",
        keys(particular("options")),
        "## Actions",
        "Under the standard rules:",
        table(["action", "move"], enumerate(described["actions"])),
        "## Observation",
        f"A float32 vector of {head} + {slot} * `slots` values. The head comes first:",
        features(described["observation"]["head"], "index"),
        f"Slot k starts at {head} + {slot} * k. Slot 0 is the observer "
        "(or, once he is out, the next player), and\nthe other players in the game follow in playing order. "
        "Spare slots are zeros.",
        features(described["observation"]["slot"], "offset"),
        *further("Raw observation", 'With `observation="raw"`', described["raw_observation"], summary),
        *further(
            "Recall observation", 'With `observation="recall"`', described["recall_observation"], summary
        ),
        *further("State", "The whole table, from `Batch.state()`", described["state"], summary),
        "## Set-up",
        "The keys of `env.reset(options={...})`, which hold for that one game. What is left out is as usual.",
        keys(described["set_up"]),
        "## View",
        "Besides `game`, `seat` and [the other keys of every view](README.md#view):",
        keys(particular("view")),
        "## Events",
        "Besides [those of every game](README.md#events):",
        events(particular("events")),
        *house_rules(game),
    ]
    return "\n" + "\n\n".join(parts) + "\n"


def pages() -> dict[Path, str]:
    """Each page as it should be: its own prose, then the generated tables."""
    references = {"README": shared_reference()} | {game.name: reference(game) for game in SHIPPED}
    written = {}
    for name, tables in references.items():
        path = FOLDER / f"{name}.md"
        prose = path.read_text(encoding="utf-8").partition(MARK)[0]
        written[path] = prose + MARK + tables
    return written


def draw_pictures() -> None:
    for name, (game, players, step, seat) in PICTURES.items():
        live = next(itertools.islice(record_game(["expert"], game, players, seed=1).tables(), step, None))
        draw_scene(scene_of(live, seat)).quantize(128, method=2).save(FOLDER / f"{name}.png", optimize=True)
    write_gif(
        record_game(["expert"], "stop", 4, {"lives": 2}, seed=1), FOLDER / "stop.gif", milliseconds=1200
    )


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
    if "--pictures" in sys.argv:
        draw_pictures()
