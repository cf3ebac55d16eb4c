"""`trevite tournament`."""

from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import (
    AGENTS,
    Extrapolate,
    Game,
    Players,
    Report,
    Rules,
    Scheduler,
    Seed,
    Workers,
    rules_from,
)

Agents = Annotated[list[str], typer.Argument(metavar="AGENT...", help=f"Two or more of: {AGENTS}.")]
Names = Annotated[
    list[str] | None, typer.Option("--name", help="What to call the agents: one each, in order.")
]
Games = Annotated[int | None, typer.Option(help="For each pairing. Default: as in eval.")]
Exploit = Annotated[
    bool | None, typer.Option(help="Work out exact best responses. Default: where that is quick.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder under runs/.")]
Resume = Annotated[
    bool,
    typer.Option(
        "--resume", help="Go on in --out, or in the newest folder, and ask for no reply that is there."
    ),
]


def command(
    agents: Agents,
    names: Names = None,
    game: Game = None,
    players: Players = None,
    rules: Rules = None,
    games: Games = None,
    seed: Seed = 0,
    exploit: Exploit = None,
    out: Out = None,
    resume: Resume = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    extrapolate: Extrapolate = False,
) -> Report:
    """Play agents against each other and at mixed tables, and write an HTML report and a CSV."""
    from trevite.arena.tournament import run_tournament
    from trevite.arena.tournament.report import REPORT, RESULTS

    standings = run_tournament(
        agents,
        names=names or None,
        game=game,
        players=players,
        rules=rules_from(rules),
        games=games,
        seed=seed,
        exploit=exploit,
        out=out or True,
        resume=resume,
        workers=workers,
        scheduler=scheduler,
        extrapolate=extrapolate,
        allow_code=True,
        progress=True,
    )
    folder = standings.folder
    assert folder is not None
    yield standings.to_json() | {"report": str(folder / REPORT), "csv": str(folder / RESULTS)}
    yield f"{standings}\nReport: {folder / REPORT}"
