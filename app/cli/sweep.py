"""`trevite sweep`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import INTERRUPTED, AsJson, Scheduler, Workers

Sweep = Annotated[str, typer.Argument(help="A YAML file, or a shipped sweep's name, such as stop_grid.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder under runs/.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the training config.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Keep the finished trials, and run the rest.")]


def command(
    sweep: Sweep,
    out: Out = None,
    changes: Changes = None,
    resume: Resume = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Train over seeds, a grid or an Optuna search, here or on a Dask cluster."""
    from trevite.train.config.document import read_assignments
    from trevite.train.runs.run import Interrupted
    from trevite.train.sweep import run_sweep

    overrides = read_assignments(changes or [], "--set")
    try:
        summary = run_sweep(
            sweep, out, overrides=overrides, resume=resume, workers=workers, scheduler=scheduler
        )
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    print(json.dumps(summary.to_json()) if as_json else summary)
