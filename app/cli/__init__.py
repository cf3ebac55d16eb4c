"""The `trevite` command. Each module here is one subcommand, and imports its heavy parts when it runs."""

import atexit
import contextlib
import functools
import gc
import importlib
import inspect
import json
import pkgutil
import sys
from collections.abc import Callable, Iterator
from typing import Any

from trevite.common.interrupts import INTERRUPTED, resending_lost_interrupts
from trevite.common.progress import doing

NOT_COMMANDS = {"options"}
NOT_IN_A_BOT = {"PIL", "jinja2", "matplotlib", "sb3_contrib", "scipy", "stable_baselines3", "torch"}
BAD_INPUT = 2  # an exit status
# What a command is reported to be doing, whenever none of its parts says something more exact.
ACTIVITIES = {
    "bench": "Timing the environments",
    "chart": "Drawing the chart",
    "dataset": "Making the data set",
    "eval": "Evaluating",
    "exploit": "Looking for a best response",
    "export": "Exporting the agent",
    "games": "Loading the games",
    "replay": "Preparing the replay",
    "review": "Reviewing",
    "solve": "Solving",
    "sweep": "Running the sweep",
    "tournament": "Running the tournament",
    "train": "Setting up the run",
}


def _with_reports(results: Iterator[object], activity: str) -> Iterator[object]:
    """Report `activity` during the wait for each result, and never while one is being printed."""
    while True:
        with doing(activity):
            try:
                result = next(results)
            except StopIteration:
                return
        yield result


def _reporting(command: Callable[..., Iterator[object]], activity: str) -> Callable[..., None]:
    """Prints what a command yields. Whatever a user's own code prints meanwhile goes to standard error."""
    from trevite.cli.options import AsJson, Report

    @functools.wraps(command)
    def run(as_json: bool = False, **arguments: Any) -> None:
        results = sys.stdout
        try:
            with contextlib.redirect_stdout(sys.stderr):
                for result in _with_reports(command(**arguments), activity):
                    if isinstance(result, dict) == as_json:
                        print(json.dumps(result) if as_json else result, file=results, flush=True)
        except KeyboardInterrupt as stop:
            if stop.args:  # the work was saved, and this says how to go on
                print(stop, file=sys.stderr)
            sys.exit(INTERRUPTED)

    if (own := inspect.signature(command)).return_annotation is Report:
        flag = inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=AsJson)
        vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), flag])
    return run


def build() -> Callable[..., object]:
    import typer  # here, so that `main` can catch a Ctrl-C that comes meanwhile

    from trevite.cli.options import use_config_numbers

    def show_version(wanted: bool) -> None:
        if wanted:
            print(importlib.import_module("trevite").__version__)
            raise typer.Exit

    def root(
        version: bool = typer.Option(False, "--version", help="Print the version.", callback=show_version),
    ) -> None:
        """Holds the options that come before a subcommand."""

    app = typer.Typer(
        help="Train, evaluate and serve agents for Stop, Giardino fiorito, Salta cavallo and Manaccia.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(root)
    for module in pkgutil.iter_modules(__path__):
        if module.name not in NOT_COMMANDS:
            command = importlib.import_module(f"{__name__}.{module.name}").command
            use_config_numbers(command)
            if inspect.isgeneratorfunction(command):
                command = _reporting(command, ACTIVITIES.get(module.name, f"Running {module.name}"))
            app.command(module.name)(command)
    return app


def main() -> None:
    atexit.register(gc.freeze)  # a last collection over torch's and Numba's objects would take over a second
    gc.set_threshold(100_000)  # and collecting after every 700 new ones would add a second to their imports
    try:
        with resending_lost_interrupts():
            build()(prog_name="trevite")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except ValueError as error:
        from trevite.common.errors import InputError

        if not isinstance(error, InputError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except ModuleNotFoundError as error:
        if (module := str(error.name).partition(".")[0]) not in NOT_IN_A_BOT:
            raise
        print(f"error: this needs {module}: in the trevite folder, run pip install .", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"error: cannot use {str(error.filename)[:200]}: {error.strerror}", file=sys.stderr)
        sys.exit(BAD_INPUT)
