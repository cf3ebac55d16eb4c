"""`trevite export`."""

import enum
from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import AgentName, Extrapolate, Game, Players, Report, Rules, rules_from


class Format(enum.StrEnum):
    ONNX = "onnx"
    JS = "js"


Out = Annotated[Path | None, typer.Option(help="A new or empty folder. Default: export, or runs/export-N.")]
Form = Annotated[Format, typer.Option("--format", help="js is one module that needs no runtime.")]
Vectors = Annotated[int | None, typer.Option(help="How many test vectors to write for ONNX. Default: 200.")]
Seed = Annotated[int | None, typer.Option(help="Of the games that the test vectors come from. Default: 0.")]


def command(
    agent: AgentName,
    out: Out = None,
    form: Form = Format.ONNX,
    game: Game = None,
    players: Players = None,
    rule: Rules = None,
    vectors: Vectors = None,
    seed: Seed = None,
    extrapolate: Extrapolate = False,
) -> Report:
    """Write a network as ONNX with test vectors, or as a JavaScript module with a demo page."""
    from trevite.agents.base import given
    from trevite.agents.loading import choose_table, open_agent
    from trevite.common.errors import InputError
    from trevite.serve.export.folder import export

    opened = open_agent(agent, allow_code=True, extrapolate=extrapolate)
    if game is None and opened.spec is None:
        raise InputError(f"name the game to export {opened.name} for, with --game")
    spec = choose_table([opened], game, players, rules_from(rule))
    result = export(opened, spec, out, form, **given(vectors=vectors, seed=seed))
    yield result
    wrote = f"Wrote {', '.join(result['files'])} to {result['folder']}, for {result['agent']}"
    if form is Format.JS:
        yield f"{wrote} at {spec.game.title}, up to {result['most_players']} players. Open demo.html to play."
    else:
        yield f"{wrote} at {spec}."
        yield f"On the test vectors, ONNX Runtime is within {result['difference']:.1e} of the agent."
