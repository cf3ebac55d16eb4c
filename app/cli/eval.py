"""`trevite eval`."""

from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import AgentName, Extrapolate, Game, Players, Report, Rules, Seed, rules_from

Against = Annotated[
    list[str] | None,
    typer.Option(
        metavar="AGENT",
        help="Who sits in the other seats: one for all, or A,B,C in playing order. Default: expert.",
    ),
]
Games = Annotated[
    int | None,
    typer.Option(help="Default: 100,000, in Manaccia 20,000 / players, with search 2,000, with chat: 200."),
]
Paired = Annotated[
    bool, typer.Option("--paired", help="Play each deal again without the agent, for a narrower interval.")
]
Tables = Annotated[int | None, typer.Option(help="Games played at once. It never changes the result.")]
Threads = Annotated[
    int | None, typer.Option(help="Default: the machine's cores. It never changes the result.")
]
Out = Annotated[
    Path | None,
    typer.Option(help="A new folder for the result, and a language model's replies as they arrive."),
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on in --out, and ask for no reply that is there.")]


def command(
    agent: AgentName,
    against: Against = None,
    game: Game = None,
    players: Players = None,
    rules: Rules = None,
    games: Games = None,
    seed: Seed = 0,
    paired: Paired = False,
    extrapolate: Extrapolate = False,
    tables: Tables = None,
    threads: Threads = None,
    out: Out = None,
    resume: Resume = False,
) -> Report:
    """Measure one agent among copies of another: its win rate, a 95% interval and a verdict."""
    from trevite.arena import evaluate

    opponents = against or ["expert"]
    result = evaluate(
        agent,
        against=opponents if len(opponents) > 1 else opponents[0],
        game=game,
        players=players,
        rules=rules_from(rules),
        games=games,
        seed=seed,
        paired=paired,
        extrapolate=extrapolate,
        tables=tables,
        threads=threads,
        out=out,
        resume=resume,
        allow_code=True,
        progress=True,
    )
    yield from (result.to_json(), str(result))
