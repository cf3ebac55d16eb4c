"""`trevite sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import AllowCode, Changes, Report, Scheduler, Workers, rules_from

Sweep = Annotated[
    str, typer.Argument(help="A YAML file, a sweep's folder, or a shipped sweep's name, such as stop_grid.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder under runs/.")]
Resume = Annotated[bool, typer.Option("--resume", help="Keep the finished trials, and run the rest.")]


def command(
    sweep: Sweep,
    out: Out = None,
    overrides: Changes = None,
    resume: Resume = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
) -> Report:
    """Train over seeds, a grid or an Optuna search, here or on a Dask cluster."""
    from trevite.train.sweep import run_sweep

    summary = run_sweep(
        sweep,
        out=out,
        overrides=rules_from(overrides, "--set"),
        resume=resume,
        workers=workers,
        scheduler=scheduler,
        allow_code=allow_code,
    )
    yield summary.to_json()
    yield str(summary)
