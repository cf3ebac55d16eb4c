"""`trevite train`."""

from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import AllowCode, Changes, Report, rules_from
from trevite.common.words import counted


def command(
    config: Annotated[
        str, typer.Argument(help="A YAML file, a run folder, or a shipped config's name, such as stop.")
    ],
    out: Annotated[Path | None, typer.Option(help="The run folder. Default: a new one under runs/.")] = None,
    changes: Changes = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")] = False,
    allow_code: AllowCode = False,
) -> Report:
    """Train an agent from a config, and evaluate it against the baselines."""
    from trevite.train import train

    run = train(config, out, overrides=rules_from(changes, "--set"), resume=resume, allow_code=allow_code)
    yield run.to_json()
    yield f"Trained on {run.steps:,} decisions, at {run.steps_per_second:,.0f} a second."
    if run.results:
        yield f"One seat at {run.agent.spec}, where the fair share is {run.agent.spec.fair_share:.4f}:"
    for name, result in run.results.items():
        low, high = result.ci95
        games = counted(result.games, "paired game" if result.paired else "game")
        interval = f"95% interval {low:.4f} to {high:.4f}, {games}"
        yield f"  against {name:<7} wins {result.win_rate:.4f} ({interval}): {result.verdict}"
        if result.games_needed:
            yield f"    If a gap of this size is real, about {result.games_needed:,} games would show it."
    yield f"The agent, its logs and its learning curve are in {run.folder}"
