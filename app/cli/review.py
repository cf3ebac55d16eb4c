"""`trevite review`."""

from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.eval import Resume, Threads
from trevite.cli.options import AGENTS, Extrapolate, Game, Players, Report, Rules, rules_from

Reviewed = Annotated[
    str,
    typer.Argument(
        metavar="AGENT", help=f"One of: {AGENTS}. Or a saved replay, with --seat.", show_default=False
    ),
]
Against = Annotated[
    str | None,
    typer.Option(metavar="AGENT", help="Who sits in the other seats. Default: expert, or a replay's own."),
]
Games = Annotated[int | None, typer.Option(help="Default: 200.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result. Default: 0.")]
Seat = Annotated[int | None, typer.Option(help="In a replay, the seat to grade.")]
Exact = Annotated[
    bool | None,
    typer.Option(
        "--exact/--sampled", help="Insist on one kind of values. Default: exact where that is quick."
    ),
]
Samples = Annotated[
    int | None,
    typer.Option(
        help="Sample the values, on so many deals for each move. Default: 256, or 2048 for a replay."
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new folder for a report, and for every decision as JSON Lines."),
]


def command(
    agent: Reviewed,
    against: Against = None,
    game: Game = None,
    players: Players = None,
    rules: Rules = None,
    games: Games = None,
    seed: Seed = None,
    seat: Seat = None,
    exact: Exact = None,
    samples: Samples = None,
    threads: Threads = None,
    out: Out = None,
    resume: Resume = False,
    extrapolate: Extrapolate = False,
) -> Report:
    """Grade every move of an agent or a replay by its action values, and show where it loses most."""
    from trevite.arena import review
    from trevite.arena.reviews.folder import REPORT

    result = review(
        agent,
        against=against,
        game=game,
        players=players,
        rules=rules_from(rules),
        games=games,
        seed=seed,
        seat=seat,
        exact=exact,
        samples=samples,
        threads=threads,
        out=out,
        resume=resume,
        allow_code=True,
        extrapolate=extrapolate,
        progress=True,
    )
    yield result.to_json()
    yield str(result)
    if out:
        yield f"The report is {out / REPORT}"
