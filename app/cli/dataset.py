"""`trevite dataset`."""

import enum
from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import Extrapolate, Game, Players, Report, Rules, Seed, rules_from
from trevite.common.words import counted


class Split(enum.StrEnum):
    TRAIN = "train"
    TEST = "test"


Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A new JSON Lines file. Default: train.jsonl or test.jsonl."),
]
Positions = Annotated[int, typer.Option(help="The number of rows.")]
WhichSplit = Annotated[Split, typer.Option(help="The two splits share no game.")]
Player = Annotated[
    str | None,
    typer.Option("--agent", metavar="AGENT", help="Who plays to reach the positions. Default: as --against."),
]
Against = Annotated[
    str, typer.Option(metavar="AGENT", help="Who plays the other seats, in the games and for the values.")
]
MinGap = Annotated[
    float,
    typer.Option(help="Leave out positions whose moves differ by less than this win rate, such as 0.02."),
]
Brief = Annotated[bool, typer.Option("--brief", help="Write the brief form of the prompt.")]
Samples = Annotated[int | None, typer.Option(help="Deals for each position, where values are sampled.")]
Threads = Annotated[int | None, typer.Option(help="Default: the machine's cores. It changes no row.")]


def command(
    game: Game = None,
    players: Players = None,
    rules: Rules = None,
    positions: Positions = 1000,
    seed: Seed = 0,
    split: WhichSplit = Split.TRAIN,
    agent: Player = None,
    against: Against = "expert",
    min_gap: MinGap = 0.0,
    brief: Brief = False,
    samples: Samples = None,
    threads: Threads = None,
    out: Out = None,
    extrapolate: Extrapolate = False,
) -> Report:
    """Write positions for training a language model: each prompt, with the value of every legal move."""
    from trevite.train import llm

    out = out or Path(f"{split}.jsonl")
    rows = llm.dataset(
        game,
        players,
        rules_from(rules),
        positions=positions,
        seed=seed,
        split="test" if split is Split.TEST else "train",
        agent=agent,
        against=against,
        min_gap=min_gap,
        brief=brief,
        samples=samples,
        threads=threads,
        out=out,
        extrapolate=extrapolate,
        allow_code=True,
        progress=True,
    )
    games = len({row["game"] for row in rows})
    is_exact = rows[0]["exact"]
    yield {"out": str(out), "positions": len(rows), "games": games, "exact": is_exact}
    yield (
        f"Wrote {counted(len(rows), 'position')} from {counted(games, 'game')} to {out}, "
        f"with {'exact' if is_exact else 'sampled'} values against {rows[0]['against']}."
    )
