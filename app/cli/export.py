"""`trevite export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import AgentName, AsJson, Game, Players, Rules, Seed, rules_from


def command(
    agent: AgentName,
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder. Default: export, or runs/export-N.")
    ] = None,
    game: Game = None,
    players: Players = None,
    rule: Rules = None,
    vectors: Annotated[int, typer.Option(help="How many test vectors to write.")] = 200,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write a network as ONNX, with its view schema, observation layout and test vectors."""
    from trevite.common.errors import need_extra

    need_extra("onnx", "onnx", "onnxruntime")
    from trevite import agents
    from trevite.serve.export.folder import export

    loaded = agents.load(agent, game, players, rules_from(rule) if rule else None, allow_code=True)
    result = export(loaded, out, vectors, seed)
    if as_json:
        print(json.dumps(result))
    else:
        print(
            f"Wrote {', '.join(result['files'])} to {result['folder']}, for {loaded.name} at {loaded.spec}."
        )
        print(f"On the test vectors, ONNX Runtime is within {result['difference']:.1e} of the agent.")
