"""`trevite games`."""

import json
import textwrap
from typing import Annotated

import typer

from trevite.cli.options import Report

Name = Annotated[str | None, typer.Argument(metavar="[GAME]", help="Show this game alone, with its options.")]


def command(name: Name = None) -> Report:
    """List the games. With --json, also their options, actions, observations, views and events."""
    from trevite.envs.catalogue import describe
    from trevite.envs.registry import find, games

    described = [describe(game) for game in (games() if name is None else [find(name)])]
    yield {"games": described}
    for game in described:
        remarks = ""
        if game["simultaneous"]:
            remarks += ", all moving at once"
        if not game["has_decisions"]:
            remarks += ", no decisions"
        yield f"{game['name']}: {game['title']}, 2 to {game['players'][1]} players{remarks}"
        yield _indented(game["summary"])
        for option in game["options"] if name else []:
            default = json.dumps(option["default"]).strip('"')
            usual = "" if option["default"] is None else f"; default {default}"
            yield f"  --rule {option['name']}=  ({option['values']}{usual})"
            yield _indented(option["meaning"], 6)


def _indented(text: str, spaces: int = 2) -> str:
    return textwrap.indent(textwrap.fill(text, 96), " " * spaces)
